"""The last stage of an experiment: predictions, accuracies, paired tests and the report."""

import itertools
from typing import NamedTuple

import numpy as np

from sparsekit.corpora.hindi import is_devanagari, romanised
from sparsekit.io.text import write_lines
from sparsekit.report.accuracy import confusion_counts, mcnemar_p, wilson_half_width
from sparsekit.report.page import Page
from sparsekit.report.results import Result, format_table, publish
from sparsekit.report.unit_plots import accuracy_bars, atom_gallery, frames_and_codes
from sparsekit.units import paper
from sparsekit.units.experiment import Experiment
from sparsekit.units.systems.registry import BASELINE

_MAX_GRID_CLASSES = 200


class Row(NamedTuple):
    """`decisions` are the first trial's; `spread` is the deviation of the trials' accuracies."""

    result: Result
    decisions: np.ndarray
    spread: float


def summarise(experiment: Experiment, task: str, noise: str) -> str:
    """Write the outputs, and return the table for the terminal. `noise` describes the noisy conditions."""
    dataset, plan = experiment.dataset, experiment.plan
    tested = dataset.folds > 0
    truth, keys, rows = dataset.labels[tested], list(itertools.compress(dataset.keys, tested)), {}
    for condition, system in itertools.product(plan.conditions, plan.systems):
        trials = np.array([experiment.decisions(system, condition, trial + 1) for trial in range(plan.trials)])
        shares = (trials == truth).mean(axis=1)
        interval = wilson_half_width(shares.mean(), len(truth))
        result = Result(system, condition, "accuracy", 100 * shares.mean(), 100 * interval, len(truth))
        rows[system, condition] = Row(result, trials[0], 100 * shares.std(ddof=len(shares) > 1))
    header, table = _main_table(rows, truth, plan.trials)
    page = Page("Unit classification", dataset.data.notes["corpus"])
    _describe(page, experiment, noise)
    page.table(header, table)
    page.figure(accuracy_bars([row.result for row in rows.values()]), "Accuracy, with 95% intervals.")
    if task in paper.TASKS:
        _paper_tables(page, task, rows)
    shown = [f"{label} {romanised(label)}" if is_devanagari(label) else label for label in dataset.classes]
    _class_tables(page, shown, truth, rows)
    _pictures(page, experiment)
    for (system, condition), row in rows.items():
        lines = (f"{key} {dataset.classes[label]}" for key, label in zip(keys, row.decisions, strict=True))
        write_lines(experiment.exp / system / condition / "predictions", lines)
    publish(experiment.exp, "units", [row.result for row in rows.values()], page)
    return format_table(header, table)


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


def _describe(page: Page, experiment: Experiment, noise: str) -> None:
    dataset, plan = experiment.dataset, experiment.plan
    sides = ((dataset.speakers[dataset.folds == f], dataset.speakers[dataset.folds != f]) for f in dataset.fold_numbers)
    if any(np.isin(test, train).any() for test, train in sides):
        page.warning("Training and test share speakers, so these figures flatter what new speakers would get.")
    counts = np.bincount(dataset.labels[dataset.folds > 0])
    page.paragraph(
        f"{counts.sum():,} test units in {len(dataset.classes)} classes; speakers: {dataset.speakers.max() + 1}; "
        f"folds: {len(dataset.fold_numbers)}. The commonest class has {counts.max() / counts.sum():.1%}. "
        f"Intervals are Wilson's 95% over units. The paired p is McNemar's exact test against {BASELINE} in the first "
        "trial, where that row was run. A reconstruction is our reading of a method that the paper only cites."
        + (f" The noise is {noise}." if plan.noisy_sides() else "")
    )


def _paper_tables(page: Page, task: str, rows: dict[tuple[str, str], Row]) -> None:
    page.heading("Beside Sharma et al.")
    page.paragraph(f"The paper's figures are on its own copy of {paper.TASKS[task]}, so compare patterns, not values.")
    for (title, condition), figures in paper.printed_tables(task).items():
        table = []
        for system, figure in figures.items():
            ours = rows[system, condition].result.shown if (system, condition) in rows else "not run"
            table.append([system + " (reconstruction)" * (system in paper.RECONSTRUCTIONS), ours, figure])
        page.table([title, "Ours, %", "Printed, %"], table)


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


def _pictures(page: Page, experiment: Experiment) -> None:
    first_runs = {run.system: run for run in reversed(list(experiment.runs()))}
    for name, system in experiment.plan.trained_systems.items():
        run = first_runs[name]
        units = experiment.training_units(run).of_class(0)
        unit = units[[np.argsort(units.ends - units.starts)[len(units) // 2]]]
        if picture := system.picture(experiment.model(run).dictionaries, unit):
            page.heading(f"Atoms and codes: {name}")
            page.figure(atom_gallery(picture.atoms), picture.about_atoms)
            page.figure(
                frames_and_codes(picture.frames, picture.codes, picture.about_frames),
                "One training unit, and its codes.",
            )
