"""The training and test sides of each fold, as data directories."""

from contextlib import ExitStack
from pathlib import Path

from sparsekit.data.datadir import DataDir, replace_data_dir
from sparsekit.data.splits import NEVER_TESTED, read_folds
from sparsekit.errors import SparsekitError
from sparsekit.io.manifest import WHOLE, Manifests
from sparsekit.io.outputs import prune
from sparsekit.io.streams import PathLike


def write_fold_dirs(units: DataDir, folder: PathLike) -> list[int]:
    """Write foldN/train, test and talkers by `utt2fold`, and return the numbers. Our folds of an earlier split go."""
    folds, segments, labels = read_folds(units), units.segments, units.table("text")
    targets = {number: Path(folder, f"fold{number}") for number in sorted(set(folds.values()) - {NEVER_TESTED})}
    stale = {old for old in Path(folder).glob("fold[0-9]*/") if WHOLE in Manifests().of(old)} - set(targets.values())
    with ExitStack() as directories:  # all are checked before any is replaced
        for target in stale:
            directories.enter_context(replace_data_dir(target, sources=[units.path]))
        for number, target in targets.items():
            new = directories.enter_context(replace_data_dir(target, sources=[units.path]))
            train, test = ([key for key in folds if (folds[key] == number) == is_test] for is_test in (False, True))
            if len({labels[key] for key in train}) < 2:
                raise SparsekitError(f"fold {number} would train on one class; add speakers, or use --split stratified")
            tested = {(segments[key].recording, segments[key].channel) for key in test}
            talkers = [key for key in train if (segments[key].recording, segments[key].channel) not in tested]
            for name, keys in {"train": train, "test": test, "talkers": talkers}.items():
                if keys:
                    units.subset(keys).write(new / name)
    for target in stale:
        prune(target)
    return list(targets)
