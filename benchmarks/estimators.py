"""Each estimator's fitting and use, at each size. Run as a script, it times one of them in a process of its own.

Memory is the whole process's, with the input.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from harness import AN4, ONE_FILE, Bench, Growth, time_call, time_commands
from sizes import RATE, make_sizes

import sparsekit
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.frames import read_frames
from sparsekit.data.recordings import read_utterances
from sparsekit.features.frontends import Mfcc
from sparsekit.features.transforms import add_deltas
from sparsekit.io.audio import to_pcm16

_FEW = 200
Input = tuple[Any, Any]


def recordings(folder: Path) -> Input:
    """Whole recordings, with a made-up label for each 100 ms."""
    utterances = read_utterances(load_data_dir(folder / "whole"), RATE)
    waves = [np.concatenate(list(map(to_pcm16, blocks))) for _, blocks in utterances]
    return waves, [np.arange(Mfcc().whole_frames(len(wave))) // 10 % 100 for wave in waves]


def clips(folder: Path) -> Input:
    """Half a second of each utterance, in nine made-up classes."""
    utterances = read_utterances(load_data_dir(folder / "cut"), RATE)
    waves = [to_pcm16(next(blocks)[: RATE // 2]) for _, blocks in utterances]
    return waves, np.arange(len(waves)) % 9


def frames(folder: Path) -> Input:
    """MFCCs with deltas, and each recording's number of them."""
    matrices = [add_deltas(each[:]) for _, each in read_frames(load_data_dir(folder / "whole"), Mfcc())]
    return np.concatenate(matrices), list(map(len, matrices))


class Case(NamedTuple):
    read: Callable[[Path], Input]
    settings: dict[str, Any]
    use: str


CASES = {
    "UnitClassifier": Case(clips, {"calibrate": False}, "predict"),
    "EncoderCodes": Case(clips, {}, "transform"),
    "PooledCodes": Case(clips, {}, "transform"),
    "SparseFrameFeatures": Case(recordings, {"epochs": 1}, "transform"),
    "DictionaryCoder": Case(frames, {"n_atoms": 64, "sparsity": 8}, "transform"),
    "LeftToRightHMM": Case(frames, {}, "score"),
}


def time_here(name: str, method: str) -> float:
    """Time a method on the size whose folder this is."""
    case = CASES[name]
    estimator = getattr(sparsekit, name)(**case.settings)
    if method != "fit":  # a model of a few samples costs as much to use as any
        samples, labels = case.read(Path("..", AN4))
        estimator.fit(samples[:_FEW], None if case.read is frames else labels[:_FEW])
    arguments = case.read(Path())[: 2 if method in ("fit", "score") else 1]
    return time_call(lambda: getattr(estimator, method)(*arguments), repeats=1).seconds


def measure(bench: Bench) -> Iterator[Growth]:
    folders = make_sizes(bench)
    for name, method in ((name, method) for name, case in CASES.items() for method in ("fit", case.use)):
        if bench.wants(job := f"`{name}.{method}`"):
            command, timings = f"'{sys.executable}' '{Path(__file__).resolve()}' {name} {method} >seconds", {}
            for size in folders.keys() - ({ONE_FILE} if method == "fit" else set()):
                timing = time_commands(command, cwd=folders[size], repeats=1)
                timings[size] = timing._replace(seconds=float((folders[size] / "seconds").read_text()))
            yield Growth(job, timings)


if __name__ == "__main__":
    print(time_here(sys.argv[1], sys.argv[2]))
