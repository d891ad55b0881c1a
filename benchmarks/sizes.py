"""AN4 at the four sizes at which everything is timed, each as a folder of the same files.

`whole/` is a data directory with one entry a recording, and `cut/` has one entry an utterance. They differ only for the
long recording, which is AN4's utterances end to end. `words.ctm` and `phones.ctm` go by utterance, and `words` lists
the words as segments of the recordings. Repeated audio gets new speakers' names, so results mean nothing here.
"""

import itertools
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import soundfile
from harness import AN4, LONG, ONE_FILE, SIZES, TENFOLD, Bench, write_distinct_copy

RATE, LONG_SECONDS = 16000, 7200
TABLES = ("wav.scp", "text", "utt2spk", "utt2name")


def _write(path: Path, rows: Iterable[Iterable[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))


def _rows(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text().splitlines()]


def _utterances(files: dict[str, str], size: str) -> Iterator[tuple[str, str, float]]:
    """Each utterance's new name, its name in AN4, and its start in its recording."""
    names = ((f"{copy}{key}", key) for copy in range(10) for key in files)
    if size != LONG:
        count = {ONE_FILE: 1, AN4: len(files), TENFOLD: None}[size]
        yield from ((name, key, 0.0) for name, key in itertools.islice(names, count))
        return
    start = 0.0
    for name, key in names:
        yield name, key, start
        if (start := start + soundfile.info(files[key]).duration) >= LONG_SECONDS:
            return


def _make_size(an4: Path, prepared: Path, size: str, folder: Path) -> None:
    """`prepared` is what prepare-data made of AN4."""
    tables = {name: {key: rest for key, *rest in _rows(prepared / name)} for name in TABLES}
    files = {key: " ".join(value) for key, value in tables["wav.scp"].items()}
    utterances = list(_utterances(files, size))
    cut, whole = folder / "cut", folder / "whole"
    _write(cut / "text", ((name, *tables["text"][key]) for name, key, _ in utterances))
    _write(cut / "utt2spk", ((name, name[0] + tables["utt2spk"][key][0]) for name, key, _ in utterances))
    _write(folder / "lexicon.txt", _rows(prepared / "lexicon.txt"))
    if size == LONG:
        with soundfile.SoundFile(folder / "long.wav", "w", RATE, 1) as joined:
            for _, key, _ in utterances:
                joined.write(soundfile.read(files[key], dtype="int16")[0])
        ends = [start for _, _, start in utterances[1:]] + [-1]
        _write(cut / "segments", ((n, "long", start, end) for (n, _, start), end in zip(utterances, ends, strict=True)))
        for each in (cut, whole):
            _write(each / "wav.scp", [("long", folder / "long.wav")])
        _write(whole / "utt2spk", [("long", "long")])
        _write(whole / "text", [("long", *(word for _, key, _ in utterances for word in tables["text"][key]))])
    else:
        for name, key, _ in utterances:
            write_distinct_copy(files[key], folder / f"{name}.wav", int(name[0]))
        _write(cut / "wav.scp", ((name, folder / f"{name}.wav") for name, _, _ in utterances))
        whole.symlink_to(cut)
    for ctm in ("phones.ctm", "words.ctm"):
        timed = defaultdict(list)
        for name, *rest in _rows(an4 / ctm):
            timed[name].append(rest)
        units = [(name, start, row) for name, key, start in utterances for row in timed[tables["utt2name"][key][0]]]
        _write(folder / ctm, ((name, *row) for name, _, row in units))
    _write(
        folder / "words",
        (
            (f"w{n:06d}", "long" if size == LONG else name, at + float(row[1]), at + float(row[1]) + float(row[2]))
            for n, (name, at, row) in enumerate(units)
        ),
    )
    for each in {cut, whole.resolve()}:
        subprocess.run(["sparsekit", "fix-data-dir", each], check=True, capture_output=True)


def make_sizes(bench: Bench) -> dict[str, Path]:
    """The folder of each size that is asked for. AN4 is always among them, since its models serve the others."""
    an4, prepared = bench.corpora / "an4", bench.folder / "prepared"
    subprocess.run(["sparsekit", "prepare-data", an4, prepared], check=True, capture_output=True)
    folders = {size: bench.folder / size for size in SIZES if size in (AN4, *bench.sizes)}
    for size, folder in folders.items():
        if not folder.exists():
            _make_size(an4, prepared, size, folder)
    return folders
