"""What the slow systems cost on a tree of full TIMIT's size, in seconds of one core.

All their work is done class by class, so a few classes, from rare to common, are timed and stand for the rest.
"""

import subprocess
import time
from collections.abc import Iterator

import numpy as np
from full_size import make_tree
from harness import EGS, Bench, Row, Timing

from sparsekit.io.models import nest
from sparsekit.units.archives import StoredFeatures
from sparsekit.units.dataset import Dataset
from sparsekit.units.plan import Plan
from sparsekit.units.settings import Settings
from sparsekit.units.systems.base import Model

SYSTEMS, TIMED_CLASSES = ["hmm_imk", "ksvd", "mod"], 4


def measure(bench: Bench) -> Iterator[Row]:
    if bench.threads > 1:
        return
    make_tree(bench.corpora / "timit_sample", bench.folder / "timit")
    options = ["--corpus", "timit", "--work", ".", "--systems", " ".join(SYSTEMS), "--stop-stage", "2", "--nj", "1"]
    subprocess.run([EGS / "timit/run.sh", *options], cwd=bench.folder, check=True, capture_output=True)
    datasets = (Dataset.read(bench.folder / "data/fold1" / side) for side in ("train", "test"))
    train, test = (StoredFeatures(dataset, [bench.folder / "exp/unit_feats/clean"]).units() for dataset in datasets)
    rng = np.random.default_rng(0)
    for name, system in Plan(SYSTEMS, [], Settings()).trained_systems.items():
        by_size = np.argsort(np.bincount(train.labels, train.ends - train.starts))
        labels = [int(group[len(group) // 2]) for group in np.array_split(by_size, TIMED_CLASSES)]
        for stream in system.streams:  # reading the features is done once, not for each class
            test.frames(stream), train.frames(stream)
        times = [time.process_time()]
        dictionaries = {label: system.fit_front_end(train, label, rng) for label in labels}
        times.append(time.process_time())
        parts = {str(n): system.train_part(train, dictionaries.get, label, rng) for n, label in enumerate(labels)}
        times.append(time.process_time())
        model = Model(list(dictionaries.values()).__getitem__, nest(parts), np.ones(TIMED_CLASSES))
        system.score(model, test)
        stages = np.diff([*times, time.process_time()]) * train.num_classes / TIMED_CLASSES
        shares = "stages 3, 4 and 5: " + ", ".join(f"{seconds / 60:.1f}" for seconds in stages) + " minutes"
        yield Row(f"`{name}` at full size", Timing(stages.sum()), agreement=shares)
