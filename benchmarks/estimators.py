"""Each estimator's fitting and use, at each size. Run as a script, it times one of them in a process of its own.

Memory is the whole process's, with the input. Each is fitted on AN4 to be used at the other sizes.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import AN4, ONE_FILE, Bench, Growth, time_call, time_commands
from sizes import RATE, make_sizes

import sparsekit
from sparsekit.corpora.frames import read_frames
from sparsekit.corpora.recordings import read_utterances
from sparsekit.features.frontends import Mfcc
from sparsekit.features.transforms import add_deltas
from sparsekit.io.audio import to_pcm16
from sparsekit.io.datadir_checks import load_data_dir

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
    matrices = [add_deltas(each) for _, each in read_frames(load_data_dir(folder / "whole"), Mfcc())]
    return np.concatenate(matrices), list(map(len, matrices))


# For each estimator: its input, its settings, and the method that uses it.
ESTIMATORS: dict[str, tuple[Callable[[Path], Input], dict[str, Any], str]] = {
    "UnitClassifier": (clips, {"calibrate": False}, "predict"),
    "PooledCodes": (clips, {}, "transform"),
    "SparseFrameFeatures": (recordings, {"epochs": 1}, "transform"),
    "DictionaryCoder": (frames, {"n_atoms": 128, "sparsity": 8}, "transform"),
    "LeftToRightHMM": (frames, {}, "score"),
}


def time_here(name: str, method: str, folder: Path) -> float:
    read, settings, _ = ESTIMATORS[name]
    estimator, (samples, labels) = getattr(sparsekit, name)(**settings), read(folder)
    if method != "fit":  # a few samples make a model that costs as much to use
        few, their_labels = read(folder.with_name(AN4))
        short = {"settings": {"max_updates": 5}} if read is clips else {}
        estimator.set_params(**short).fit(
            few if read is frames else few[:90], their_labels[: None if read is frames else 90]
        )
    arguments = (samples, labels) if method in ("fit", "score") else (samples,)
    return time_call(lambda: getattr(estimator, method)(*arguments), repeats=1).seconds


def measure(bench: Bench) -> Iterator[Growth]:
    folders = make_sizes(bench)
    for name, (_, _, use) in ESTIMATORS.items():
        for method in filter(lambda method: bench.wants(f"{name}.{method}"), ("fit", use)):
            timings = {}
            for size, folder in folders.items():
                if (size, method) != (ONE_FILE, "fit"):
                    command = f"'{sys.executable}' '{Path(__file__).resolve()}' {name} {method} >seconds"
                    timing = time_commands(command, cwd=folder, repeats=1)
                    timings[size] = timing._replace(seconds=float((folder / "seconds").read_text()))
            yield Growth(f"`{name}.{method}`", timings)


if __name__ == "__main__":
    print(time_here(sys.argv[1], sys.argv[2], Path.cwd()))
