"""A speaker model, and the speakers enrolled with it, as versioned model files.

Version 1 holds the mixture systems, and version 2 holds `fused`. A change to a front end, a scorer or a system's
parts changes what stored arrays mean, and needs a new version.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np

from sparsekit.errors import SparsekitError, located
from sparsekit.gmm.diag import DiagGmm
from sparsekit.io.models import Arrays, nest, read_model, write_model
from sparsekit.io.outputs import guarded_by
from sparsekit.io.streams import PathLike
from sparsekit.speaker.embedding_model import EmbeddingModel
from sparsekit.speaker.enrolment import Enrolment, SpeakerModel
from sparsekit.speaker.mixture_model import MixtureModel, TrainedPart

MODEL_KIND, ENROLMENT_KIND = "speaker-model", "enrolled-speakers"
MIXTURE_VERSION, VERSION = 1, 2
DEFAULT = "default"
SHIPPED = Path(__file__).with_name("default.npz")


class ShippedModel(EmbeddingModel):
    """What `default` is, or once was. A file of its speakers holds a copy of it, and so outlives a new release."""


def _part_arrays(part: TrainedPart) -> dict[str, np.ndarray]:
    impostors = {f"impostors/{number}": description for number, description in enumerate(part.impostors)}
    return {"cohort": part.cohort} | {name: getattr(part.scorer, name) for name in part.scorer.learned} | impostors


def save_model(path: PathLike, model: SpeakerModel) -> None:
    settings = {"system": model.name, "fingerprint": model.fingerprint}
    if isinstance(model, EmbeddingModel):
        write_model(path, MODEL_KIND, VERSION, settings, model.arrays)
        return
    assert isinstance(model, MixtureModel)
    groups = {f"ubm/{name}": asdict(ubm) for name, ubm in model.ubms.items()}
    groups |= {f"part{number}": _part_arrays(part) for number, part in enumerate(model.parts)}
    write_model(path, MODEL_KIND, MIXTURE_VERSION, settings | {"ubms": list(model.ubms)}, nest(groups))


@contextmanager
def _unpacking(path: PathLike) -> Iterator[None]:
    with located(path):
        try:
            yield
        except SparsekitError:
            raise
        except (KeyError, TypeError, IndexError, ValueError) as error:
            raise SparsekitError(f"lacks a part or has a wrong one ({error}); make it again") from None


def load_model(path: PathLike, speakers: PathLike | None = None) -> SpeakerModel:
    """Read a model. `default` is the shipped one, or the one that was shipped when these `speakers` were enrolled."""
    if path == DEFAULT:
        if speakers is not None:
            with guarded_by(None):  # the same file may be the output
                copy = read_model(speakers, ENROLMENT_KIND, VERSION).arrays.under("model")
            if copy:
                with _unpacking(speakers):
                    return ShippedModel(copy)
        return ShippedModel(read_model(SHIPPED, MODEL_KIND, VERSION).arrays)
    version, settings, arrays = read_model(path, MODEL_KIND, VERSION)
    with _unpacking(path):
        return _mixture_model(settings, arrays) if version == MIXTURE_VERSION else EmbeddingModel(arrays)


def _mixture_model(settings: dict, arrays: Arrays) -> MixtureModel:
    ubms = {name: DiagGmm(**arrays.under(f"ubm/{name}")) for name in settings["ubms"]}
    model = MixtureModel(settings["system"], ubms)
    model.fingerprint = settings["fingerprint"]
    for number, part in enumerate(model.parts):
        own = arrays.under(f"part{number}")
        part.cohort, part.impostors = own["cohort"], list(own.under("impostors").values())
        for name in part.scorer.learned:
            setattr(part.scorer, name, own[name])
    return model


def save_enrolment(path: PathLike, enrolment: Enrolment, model: SpeakerModel) -> None:
    parts = zip(enrolment.models, enrolment.references, strict=True)
    groups = {f"part{number}": {"models": part[0], "references": part[1]} for number, part in enumerate(parts)}
    if isinstance(model, ShippedModel):
        groups["model"] = model.arrays
    settings = {"fingerprint": enrolment.fingerprint, "speakers": enrolment.speakers}
    version = VERSION if isinstance(model, EmbeddingModel) else MIXTURE_VERSION
    write_model(path, ENROLMENT_KIND, version, settings, nest(groups))


def enrolled_names(path: PathLike) -> list[str]:
    """The speakers in a file, whichever model they were enrolled with."""
    settings = read_model(path, ENROLMENT_KIND, VERSION).settings
    with _unpacking(path):
        return list(settings["speakers"])


def load_enrolment(path: PathLike, model: SpeakerModel) -> Enrolment:
    """Read speakers who were enrolled with this very model."""
    _, settings, arrays = read_model(path, ENROLMENT_KIND, VERSION)
    with _unpacking(path):
        model.check(settings["fingerprint"])
        parts = [arrays.under(f"part{number}") for number in range(model.num_parts)]
        models, references = ([part[name] for part in parts] for name in ("models", "references"))
        if any(len(rows) != len(settings["speakers"]) for rows in (*models, *references)):
            raise SparsekitError("names more or fewer speakers than it holds; enrol them again")
        return Enrolment(model.fingerprint, list(settings["speakers"]), models, references)
