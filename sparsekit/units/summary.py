"""The last stage of a unit recipe: accuracies, paired tests and the report."""

import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sparsekit.corpora.hindi import is_devanagari, romanised
from sparsekit.data.splits import NEVER_TESTED, names_no_speakers, read_folds
from sparsekit.errors import located
from sparsekit.io.labels import read_predictions
from sparsekit.report.accuracy import check_same_keys, confusion_counts, mcnemar_p, wilson_half_width
from sparsekit.report.page import Page
from sparsekit.report.results import Result, format_table, publish
from sparsekit.report.unit_plots import accuracy_bars, atom_gallery, frames_and_codes
from sparsekit.units import paper
from sparsekit.units.classifier import Classifier
from sparsekit.units.dataset import Dataset
from sparsekit.units.systems.registry import BASELINE

_MAX_GRID_CLASSES = 200


class Experiment(NamedTuple):
    """`rows` are systems with conditions. `shots` is 0 if all units trained. `noise` describes noisy conditions."""

    dataset: Dataset
    exp: Path
    rows: list[tuple[str, str]]
    trials: int
    shots: int
    noise: str


class Row(NamedTuple):
    """`decisions` are the first trial's; `spread` is the deviation of the trials' accuracies."""

    result: Result
    decisions: np.ndarray
    spread: float


def summarise(experiment: Experiment, task: str) -> str:
    """Write the results and the report, and return the table for the terminal."""
    dataset, given = experiment.dataset, read_folds(experiment.dataset.data)
    folds = np.array([given[key] for key in dataset.keys])
    tested = folds != NEVER_TESTED
    truth, keys, rows = dataset.labels[tested], list(itertools.compress(dataset.keys, tested)), {}
    for system, condition in experiment.rows:
        folder = experiment.exp / system / condition / "labels"
        trials = np.array([_decisions(folder, trial + 1, keys, dataset.classes) for trial in range(experiment.trials)])
        shares = (trials == truth).mean(axis=1)
        interval = wilson_half_width(shares.mean(), len(truth))
        result = Result(system, condition, "accuracy", 100 * shares.mean(), 100 * interval, len(truth))
        rows[system, condition] = Row(result, trials[0], 100 * shares.std(ddof=len(shares) > 1))
    header, table = _main_table(rows, truth, experiment.trials)
    page = Page("Unit classification", dataset.data.notes["corpus"])
    _describe(page, experiment, folds)
    page.table(header, table)
    page.figure(accuracy_bars([row.result for row in rows.values()]), "Accuracy, with 95% intervals.")
    shown = [f"{label} {romanised(label)}" if is_devanagari(label) else label for label in dataset.classes]
    _class_tables(page, shown, truth, rows)
    _pictures(page, experiment, folds)
    if task in paper.TASKS:
        _paper_tables(page, task, rows)
    publish(experiment.exp, "units", [row.result for row in rows.values()], page)
    return format_table(header, table)


def _decisions(folder: Path, trial: int, keys: list[str], classes: list[str]) -> np.ndarray:
    """The number of the class that one trial chose for each key, or -1 for a label that is none, such as <unknown>."""
    labels = {key: label for file in folder.glob(f"trial{trial}_*") for key, label in read_predictions(file).items()}
    with located(f"{folder}/trial{trial}_*"):
        check_same_keys(dict.fromkeys(keys), labels)
    numbers = {label: number for number, label in enumerate(classes)}
    return np.array([numbers.get(labels[key], -1) for key in keys])


def _main_table(rows: dict[tuple[str, str], Row], truth: np.ndarray, trials: int) -> tuple[list[str], list[list[str]]]:
    header = ["system", "condition", "accuracy %", "trials", f"errors vs {BASELINE}", "paired p", "note"]
    table = []
    for (system, condition), row in rows.items():
        baseline, change, chance = rows.get((BASELINE, condition)), "", ""
        if baseline is not None and system != BASELINE:
            errors, baseline_errors = 100 - row.result.value, 100 - baseline.result.value
            change = f"{errors / baseline_errors - 1:+.0%}" if baseline_errors else ""
            probability = mcnemar_p(row.decisions == truth, baseline.decisions == truth)
            chance = f"{probability:.2g}" if probability > 1e-300 else "<1e-300"
        repeats = f"{trials} (sd {row.spread:.2f})" if trials > 1 else "1"
        note = "reconstruction" if system in paper.RECONSTRUCTIONS else ""
        table.append([system, condition, row.result.shown, repeats, change, chance, note])
    return header, table


def _describe(page: Page, experiment: Experiment, folds: np.ndarray) -> None:
    dataset, numbers = experiment.dataset, np.setdiff1d(folds, NEVER_TESTED)
    if any(np.isin(dataset.speakers[folds == fold], dataset.speakers[folds != fold]).any() for fold in numbers):
        page.warning("Training and test share speakers, so these figures flatter what new speakers would get.")
    elif names_no_speakers(dataset.data):
        page.warning("No speakers are named, so training and test may share voices, which would flatter these figures.")
    counts = np.bincount(dataset.labels[folds != NEVER_TESTED])
    page.paragraph(
        f"{counts.sum():,} test units in {len(dataset.classes)} classes; speakers: {dataset.speakers.max() + 1}; "
        f"folds: {len(numbers)}. The commonest class has {counts.max() / counts.sum():.1%}. "
        + (f"Each model was trained on {experiment.shots} units a class. " if experiment.shots else "")
        + f"Intervals are Wilson's 95% over units. The paired p is McNemar's exact test against {BASELINE} in the "
        "first trial, where that row was run. A reconstruction is our reading of a method that the paper only cites."
        + (f" The noise is {experiment.noise}." if any(name != "clean" for _, name in experiment.rows) else "")
    )


def _paper_tables(page: Page, task: str, rows: dict[tuple[str, str], Row]) -> None:
    page.heading("The figures that Sharma et al. print")
    page.paragraph(
        f"This run stands for the paper's column on {paper.TASKS[task]}. That is its own copy of the data, so compare "
        "patterns, not values. Name a system in --systems to fill in its cell. All figures are accuracies in percent."
    )
    for (title, condition), printed in paper.TABLES.items():
        table = []
        for system in sorted(printed, key=lambda system: (system, condition) not in rows):
            ours = rows[system, condition].result.shown if (system, condition) in rows else ""
            name = system + " (reconstruction)" * (system in paper.RECONSTRUCTIONS)
            table.append([name, ours, *(figure or "" for figure in printed[system])])
        page.table([title, "This run", *(f"Printed: {name}" for name in paper.TASKS.values())], table)


def _class_tables(page: Page, classes: list[str], truth: np.ndarray, rows: dict[tuple[str, str], Row]) -> None:
    names = [f"{system}, {condition}" for system, condition in rows]
    totals = np.bincount(truth, minlength=len(classes))
    rights = [np.bincount(truth, row.decisions == truth, len(classes)) for row in rows.values()]
    page.heading("Accuracy by class, in the first trial")
    cells = (
        [classes[c], totals[c], *(f"{100 * right[c] / totals[c]:.0f}" for right in rights)]
        for c in np.flatnonzero(totals)
    )
    page.table(["Class", "Units", *names], cells)
    page.heading("Confusions")
    page.paragraph(
        f"Rows are true classes and columns are decisions. They are shown for up to {_MAX_GRID_CLASSES} classes."
    )
    for name, row in zip(names, rows.values() if len(classes) <= _MAX_GRID_CLASSES else (), strict=False):
        page.count_grid(name, classes, confusion_counts(truth, row.decisions, len(classes)), is_open=len(rows) <= 5)


def _pictures(page: Page, experiment: Experiment, folds: np.ndarray) -> None:
    """Show the first fold's front ends at work on a training unit of the first class."""
    fold, shown = np.setdiff1d(folds, NEVER_TESTED)[0], set()
    units = experiment.dataset.units()[folds != fold]
    units = units.of_class(units.labels.min())
    unit = units[[np.argsort(units.ends - units.starts)[len(units) // 2]]]
    models = dict.fromkeys(experiment.exp / name / f"fold{fold}" / "model.npz" for name, _ in experiment.rows)
    for path in filter(Path.exists, models):
        for name, (system, _, front_ends, _) in Classifier.read(path).trained.items():
            if name not in shown and (picture := system.picture(front_ends.__getitem__, unit)):
                shown.add(name)
                page.heading(f"Sparse codes: {name}")
                if picture.atoms is not None:
                    page.figure(atom_gallery(picture.atoms), picture.about_atoms)
                figure = frames_and_codes(picture.frames, picture.codes, picture.about_frames)
                page.figure(figure, "One training unit, and its codes.")
