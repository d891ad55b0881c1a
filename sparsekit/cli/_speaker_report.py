"""The speaker recipes' report: each row's scores measured on the trials, with DET plots."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sparsekit.data.datadir import DataDir
from sparsekit.errors import located
from sparsekit.io.trials import Pair, read_trial_scores, read_trials
from sparsekit.report.detection import DetCurve, DetectionCost, RankedTrials
from sparsekit.report.results import Result, format_table, publish, results_table
from sparsekit.speaker.embedding_model import NAME
from sparsekit.speaker.evaluate import evaluate
from sparsekit.speaker.report import speaker_page
from sparsekit.speaker.storage import DEFAULT


def _counted(trials: Mapping[Pair, bool]) -> str:
    return f"{sum(trials.values())} target and {len(trials) - sum(trials.values())} nontarget trials"


def report_speakers(
    sets: Path, trials_path: str, exp: Path, rows: list[tuple[str, str]], *, repeats: int, seed: int
) -> str:
    """Write the results, and return their table. The condition `same` has tests and trials of its own."""
    cost, data, usual = DetectionCost(), DataDir.read(sets / "test"), read_trials(trials_path)
    own = {condition: read_trials(str(sets / "trials_same")) for _, condition in rows if condition == "same"}
    names = ["scores", *(f"scores.{repeat}" for repeat in range(2, repeats + 1))]
    results: list[Result] = []
    curves: dict[str, dict[str, DetCurve]] = defaultdict(dict)
    for system, condition in rows:
        trials = own.get(condition, usual)
        scores = [read_trial_scores(str(exp / system / condition / name), trials) for name in names]
        with located(trials_path):
            curves[condition][system] = RankedTrials(scores[0], np.fromiter(trials.values(), bool)).curve()
        figures = evaluate(trials, scores, cost, seed, calibrated=system in (NAME, DEFAULT))
        results += [Result(system, condition, metric, *figure) for metric, figure in figures.items()]
    others = "".join(f" ({condition}: {_counted(trials)})" for condition, trials in own.items())
    summary = f"{len({speaker for speaker, _ in usual})} speakers, {_counted(usual)}{others}; the DCFs have {cost}."
    page = speaker_page(data.notes.get("corpus", "custom"), summary, results, curves)
    publish(exp, "speaker", results, page)
    return f"{summary}\n{format_table(*results_table(results))}"
