"""Writing timed labels for people and programs: one CTM, or a TextGrid or Audacity file for each recording."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sparsekit.errors import SparsekitError, located
from sparsekit.io.labels import TimedLabel, ctm_line
from sparsekit.io.streams import open_output
from sparsekit.io.textgrid import CONFIDENCE_TIER, format_textgrid

FORMATS = {"ctm": ".ctm", "textgrid": ".TextGrid", "audacity": ".txt"}


class Annotation(NamedTuple):
    """The labels of one recording of `seconds`, in named tiers. Within a tier they do not overlap."""

    recording: str
    seconds: float
    tiers: dict[str, list[TimedLabel]]

    @property
    def labels(self) -> list[TimedLabel]:
        return [unit for tier in self.tiers.values() for unit in tier]


def format_for(target: str) -> str:
    """The format of an output for which none is named."""
    return "textgrid" if target.lower().endswith((".textgrid", "/")) or Path(target).is_dir() else "ctm"


def write_annotations(target: str, annotations: Iterable[Annotation], form: str) -> None:
    """Stream recordings to `target`: a file, `-`, or for the formats that hold one recording a file, a folder."""
    if form == "ctm":
        with open_output(target) as stream:
            for annotation in annotations:
                stream.writelines(f"{ctm_line(unit)}\n".encode() for unit in annotation.labels)
        return
    if target == "-" or Path(target).suffix.lower() == FORMATS[form].lower():
        found = list(itertools.islice(annotations, 2))
        if not found:
            raise SparsekitError(f"{target}: is not written, as every recording was skipped; mend those")
        if len(found) > 1:
            raise SparsekitError(f"{target}: holds one recording, but {found[1].recording} is a second; name a folder")
        files = {target: _text(found[0], form)}
    else:  # nothing is written until all have been made, and their names have been checked
        files = {}
        for annotation in annotations:
            name = str(Path(target, annotation.recording.replace("/", "_").lstrip(".") + FORMATS[form]))
            if name in files:
                raise SparsekitError(f"{name}: would hold two recordings; rename {annotation.recording}")
            files[name] = _text(annotation, form)
    for name, text in files.items():
        with open_output(name) as stream:
            stream.write(text.encode())


def _text(annotation: Annotation, form: str) -> str:
    if form == "audacity":
        return "".join(_audacity_lines(sorted(annotation.labels, key=lambda unit: unit.start)))
    tiers = {name: [unit[1:4] for unit in tier] for name, tier in annotation.tiers.items()}
    for name, tier in annotation.tiers.items():
        if sure := [(*unit[1:3], f"{unit.confidence:.2f}") for unit in tier if unit.confidence is not None]:
            tiers[CONFIDENCE_TIER if len(annotation.tiers) == 1 else f"{name} {CONFIDENCE_TIER}"] = sure
    with located(annotation.recording):
        return format_textgrid(tiers, annotation.seconds)


def _audacity_lines(labels: Iterable[TimedLabel]) -> Iterator[str]:
    for unit in labels:
        confidence = "" if unit.confidence is None else f" ({unit.confidence:.2f})"
        yield f"{unit.start:.6f}\t{unit.end:.6f}\t{unit.label}{confidence}\n"
