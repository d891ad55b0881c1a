"""What the slow systems cost on a tree of full TIMIT's size, in seconds of one core.

All their work is done class by class, so a few classes, from rare to common, are timed and stand for the rest.
"""

import subprocess
import time
from collections.abc import Iterator

import numpy as np
from full_size import make_tree
from harness import EGS, Bench, Row, Timing

from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.io.models import nest
from sparsekit.units.dataset import Dataset
from sparsekit.units.experiment import Experiment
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
    dataset, plan = Dataset(load_data_dir(bench.folder / "data/all")), Plan(SYSTEMS, [], Settings())
    experiment, rng = Experiment(dataset, plan, bench.folder / "exp"), np.random.default_rng(0)
    for run in experiment.runs():
        system, train = plan.trained_systems[run.system], experiment.training_units(run)
        by_size = np.argsort(np.bincount(train.labels, train.ends - train.starts))
        labels = [int(group[len(group) // 2]) for group in np.array_split(by_size, TIMED_CLASSES)]
        for stream in system.streams:  # reading the features is done once, not for each class
            experiment.test_units(run.fold, "clean").frames(stream), train.frames(stream)
        times = [time.process_time()]
        dictionaries = {label: system.learn_dictionary(train, label, rng) for label in labels}
        times.append(time.process_time())
        parts = {str(n): system.train_part(train, dictionaries.get, label, rng) for n, label in enumerate(labels)}
        times.append(time.process_time())
        model = Model(list(dictionaries.values()).__getitem__, nest(parts), np.ones(TIMED_CLASSES))
        system.score(model, experiment.test_units(run.fold, "clean"))
        stages = np.diff([*times, time.process_time()]) * train.num_classes / TIMED_CLASSES
        shares = "stages 3, 4 and 5: " + ", ".join(f"{seconds / 60:.1f}" for seconds in stages) + " minutes"
        yield Row(f"`{run.system}` at full size", Timing(stages.sum()), agreement=shares)
