"""The training and classifying stages of an experiment, as lists of tasks that jobs share out."""

import functools
import itertools
import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.models import Arrays, read_model, write_model
from sparsekit.io.objects import read_vector
from sparsekit.io.tables import read_table
from sparsekit.io.writer import TableWriter
from sparsekit.units.archives import StoredFeatures
from sparsekit.units.data import Units
from sparsekit.units.dataset import Dataset
from sparsekit.units.plan import CONDITIONS, Plan
from sparsekit.units.systems.base import DICTIONARY_STEP, TRAINING_STEP, Model, Parts, part_rng

log = logging.getLogger(__name__)

KIND, VERSION = "unit-part", 1
_TEST_SHARD_SECONDS = 200


class Run(NamedTuple):
    """One model of the experiment."""

    system: str
    training: str
    trial: int
    fold: int


class Task(NamedTuple):
    run: Run
    name: str
    do: Callable[[], None]


class Experiment:
    def __init__(self, dataset: Dataset, plan: Plan, exp: Path) -> None:
        self.dataset, self.plan, self.exp = dataset, plan, exp
        self._features = StoredFeatures(dataset, exp)
        self.model = functools.lru_cache(1)(self._model)
        for system in plan.trained_systems.values():
            system.check(dataset.rate)

    def runs(self) -> Iterator[Run]:
        trials = range(1, self.plan.trials + 1)
        cases = itertools.product(self.plan.trained_systems, self.plan.trainings, trials, self.dataset.fold_numbers)
        return itertools.starmap(Run, cases)

    def _noisy(self, units: Units) -> Units:
        return replace(units, recordings=units.recordings + len(self.dataset.sources))

    def _known_classes(self, fold: int) -> np.ndarray:
        return np.unique(self.dataset.labels[self.dataset.folds != fold])

    def training_units(self, run: Run) -> Units:
        """Labels count only the classes that have training units."""
        units = self._features.units(run.fold)[self.dataset.folds != run.fold]
        known = self._known_classes(run.fold)
        if len(known) < 2:
            raise SparsekitError(f"fold {run.fold} would train on one class; add speakers, or use --split stratified")
        units = replace(units, labels=np.searchsorted(known, units.labels))
        if run.training == "multi":
            units = units[np.repeat(np.arange(len(units)), 2)]
            units.recordings[1::2] += len(self.dataset.sources)
        return units

    def test_units(self, fold: int, condition: str) -> Units:
        """Without their labels, which no system may see."""
        units = self._features.units(fold)[self.dataset.folds == fold]
        units = replace(units, labels=np.zeros_like(units.labels))
        return self._noisy(units) if CONDITIONS[condition].is_noisy else units

    def _path(self, run: Run, name: str) -> Path:
        return self.exp / run.system / "models" / run.training / f"trial{run.trial}_fold{run.fold}" / f"{name}.npz"

    def _read(self, run: Run, name: str) -> Arrays:
        return read_model(self._path(run, name), KIND, VERSION).arrays

    def _stored(self, run: Run, stem: str) -> Parts:
        return lambda part: self._read(run, f"{stem}.{part + 1}")

    def _task(self, run: Run, name: str, compute: Callable[..., Arrays], *arguments: object) -> Task:
        return Task(
            run, name, lambda: write_model(self._path(run, name), KIND, VERSION, run._asdict(), compute(*arguments))
        )

    def dictionary_tasks(self) -> Iterator[Task]:
        for run in self.runs():
            system, train = self.plan.trained_systems[run.system], self.training_units(run)
            for part in range(system.count_dictionaries(train)):
                rng = part_rng(self.plan.seed, run.trial, run.fold, DICTIONARY_STEP, part)
                yield self._task(run, f"dictionary.{part + 1}", system.learn_dictionary, train, part, rng)

    def part_tasks(self) -> Iterator[Task]:
        for run in self.runs():
            system, train = self.plan.trained_systems[run.system], self.training_units(run)
            dictionaries = functools.lru_cache(1)(self._stored(run, "dictionary"))
            for part in range(system.count_parts(train)):
                rng = part_rng(self.plan.seed, run.trial, run.fold, TRAINING_STEP, part)
                yield self._task(run, f"part.{part + 1}", system.train_part, train, dictionaries, part, rng)

    def model_tasks(self) -> Iterator[Task]:
        for run in self.runs():
            yield self._task(run, "final", self._combine, run)

    def _combine(self, run: Run) -> Arrays:
        arrays = self.plan.trained_systems[run.system].combine(self.training_units(run), self._stored(run, "part"))
        for part in self._path(run, "final").parent.glob("part.*.npz"):
            part.unlink()  # summed statistics are large
        return arrays

    def _model(self, run: Run) -> Model:
        counts = np.bincount(self.training_units(run).labels)
        return Model(functools.cache(self._stored(run, "dictionary")), self._read(run, "final"), counts)

    def _score_path(self, system: str, condition: str, trial: int, fold: int, shard: int) -> Path:
        return self.exp / system / condition / "class_scores" / f"trial{trial}_fold{fold}.{shard + 1}.ark"

    def scoring_tasks(self) -> Iterator[Task]:
        for run, condition in itertools.product(self.runs(), self.plan.conditions):
            if CONDITIONS[condition].training == run.training:
                for shard, positions in enumerate(self.test_units(run.fold, condition).shards(_TEST_SHARD_SECONDS)):
                    yield Task(
                        run,
                        f"{condition}.{shard + 1}",
                        functools.partial(self._score, run, condition, shard, positions),
                    )

    def _score(self, run: Run, condition: str, shard: int, positions: np.ndarray) -> None:
        """Write a vector a unit, with a score for every class; one that was never trained gets minus infinity."""
        units = self.test_units(run.fold, condition)[positions]
        found = self.plan.trained_systems[run.system].score(self.model(run), units)
        if not np.isfinite(found).all():
            raise SparsekitError(f"{run.system} gave scores that are not finite in fold {run.fold}; check the features")
        scores = np.full((len(units), len(self.dataset.classes)), -np.inf)
        scores[:, self._known_classes(run.fold)] = found
        with TableWriter(f"ark:{self._score_path(run.system, condition, run.trial, run.fold, shard)}") as writer:
            for unit, row in zip(np.flatnonzero(self.dataset.folds == run.fold)[positions], scores, strict=True):
                writer[self.dataset.keys[unit]] = row

    def decisions(self, name: str, condition: str, trial: int) -> np.ndarray:
        """The class chosen for each unit that is tested, in the units' order."""
        chosen = np.zeros(len(self.dataset.keys), int)
        for fold in self.dataset.fold_numbers:
            units, evidence = self.test_units(fold, condition), []
            shards = range(len(units.shards(_TEST_SHARD_SECONDS)))
            for part, (system, weight) in self.plan.components(name).items():
                paths = (self._score_path(part, condition, trial, fold, shard) for shard in shards)
                scores = np.array([row for path in paths for _, row in read_table(f"ark:{path}", read_vector)])
                if scores.shape != (len(units), len(self.dataset.classes)):
                    raise SparsekitError(
                        f"{self.exp / part / condition}: lacks scores of fold {fold}; rerun with --stage 5"
                    )
                evidence.append(weight * system.evidence(scores, units))
            chosen[self.dataset.folds == fold] = np.sum(evidence, axis=0).argmax(axis=1)
        return chosen[self.dataset.folds > 0]


def run_share(tasks: Iterator[Task], job: int, num_jobs: int) -> None:
    """Do one task of every `num_jobs`. The turn moves on each round, so no job always gets the heavy part."""
    for position, task in enumerate(tasks):
        if (position + position // num_jobs) % num_jobs == job - 1:
            log.info("%s, %s, trial %d, fold %d: %s", *task.run, task.name)
            task.do()
