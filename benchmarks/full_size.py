"""The TIMIT recipes on a tree of full TIMIT's size and layout, made by repeating the sample. For timing only."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from harness import EGS, Bench, Row, time_commands, write_distinct_copy

from sparsekit.corpora.timit import CORE_TEST_SPEAKERS

TRAINING_SPEAKERS, SPEAKERS = 462, 630


def make_tree(sample: Path, tree: Path) -> None:
    made_up = (f"{'mf'[number // 8 % 2]}x{number:03d}" for number in range(SPEAKERS - len(CORE_TEST_SPEAKERS)))
    sources = itertools.cycle(sorted(sample.glob("dr*")))
    for number, speaker in enumerate([*made_up, *sorted(CORE_TEST_SPEAKERS)]):
        folder = tree / ("train" if number < TRAINING_SPEAKERS else "test") / f"dr{number % 8 + 1}" / speaker
        folder.mkdir(parents=True)
        for file in next(sources).iterdir():
            if file.suffix.lower() == ".wav":
                write_distinct_copy(file, folder / file.name, number)
            else:
                (folder / file.name).symlink_to(file)


def measure(bench: Bench) -> Iterator[Row]:
    make_tree(bench.corpora / "timit_sample", bench.folder / "timit")
    for script in ("run.sh", "run_speaker.sh"):
        command = f"'{EGS}/timit/{script}' --corpus timit --work {script}.work --nj {bench.threads}"
        yield Row(f"egs/timit/{script} at full size", time_commands(command, cwd=bench.folder, repeats=1))
