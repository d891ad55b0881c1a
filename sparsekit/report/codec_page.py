"""The codec experiment's results, and its page: our figures beside those that Singh et al. print for TIMIT."""

import math
from collections.abc import Sequence

import numpy as np

from sparsekit.report.codec_plots import Example, paper_figures, quality_against_size
from sparsekit.report.detection import speaker_interval
from sparsekit.report.page import Page
from sparsekit.report.quality import finite_scores
from sparsekit.report.results import Result, results_table

UNCODED = "original"
Rows = dict[str, dict[str, float]]

_TRANSFORMS = ("DRT", "DFT", "DCT", "Haar DWT")
_TABLE_ROWS = {
    "first (CPI)": ("cpi", "dft_first", "dct_first", "dwt_first"),
    "first and middle": ("cpi_mid", "dft", "dct", "dwt"),
    "two lowest (not in the paper)": ("cpi_mid", "dft_low", "dct_low", "dwt_low"),
}
_PRINTED = {
    "mse": [(0.0019, 0.0369, 0.0143, 0.0154), (0.000647, 0.0347, 0.0122, 0.0115)],
    "snr": [(25.47, 10.9125, 15.03, 14.7028), (27.39, 11.7032, 17.97, 15.9656)],
}
_PRINTED_PESQ = 3.2331


def mean_result(
    system: str, condition: str, metric: str, scores: np.ndarray, speakers: Sequence[str], seed: int
) -> Result:
    """The mean over utterances. Its interval resamples speakers, or utterances if there is only one speaker."""
    counted = finite_scores(scores)
    scores, groups = scores[counted], np.unique(np.array(speakers)[counted], return_inverse=True)[1]
    if math.isinf(scores[0]):
        return Result(system, condition, metric, math.inf, 0, len(scores))
    groups = groups if groups.any() else np.arange(len(scores))
    sums, counts = np.bincount(groups, scores), np.bincount(groups)
    interval = speaker_interval(lambda draws: np.asarray(draws @ sums / (draws @ counts)), len(sums), seed)
    return Result(system, condition, metric, float(scores.mean()), float(interval), len(scores))


def codec_page(corpus: str, results: Sequence[Result], notes: Sequence[str], example: Example) -> Page:
    page = Page("Compression", corpus)
    for note in notes:
        page.warning(note)
    page.heading("Results")
    page.paragraph(
        "Means over utterances, with 95% intervals that resample speakers. The ratio is 16-bit PCM bytes over stored "
        "bytes, keys and headers included. MSE is on the scale of +-1, and SNR in dB."
    )
    page.table(*results_table(results))
    conditions: dict[str, Rows] = {}
    for result in results:
        conditions.setdefault(result.condition, {}).setdefault(result.system, {})[result.metric] = result.value
    if clean := conditions.pop("clean", None):
        metrics = [metric for metric in ("snr", "pesq") if any(metric in row for row in clean.values())]
        if metrics:
            page.figure(quality_against_size(clean, metrics), "Quality against size. An infinite SNR is not drawn.")
        _add_paper_tables(page, clean)
    if conditions:
        _add_enhancement(page, conditions)
    page.heading("The paper's figures, drawn from this corpus")
    for figure, caption in paper_figures(example):
        page.figure(figure, caption)
    return page


def _add_paper_tables(page: Page, rows: Rows) -> None:
    for metric, title in (("mse", "Table 1: MSE"), ("snr", "Table 2: SNR, dB")):
        lines = []
        for number, (kept, systems) in enumerate(_TABLE_ROWS.items()):
            lines.append([kept, "ours", *(_shown(rows.get(system, {}).get(metric)) for system in systems)])
            lines += [["", "paper, on TIMIT", *map(str, line)] for line in _PRINTED[metric][number : number + 1]]
        page.heading(title)
        page.table(["values kept of 8", "", *_TRANSFORMS], lines)
    page.paragraph(
        "The first value of all four transforms is the block's sum, so with one value they are the same codec. The "
        "DRT's middle value is the Haar transform's second, the difference between the halves of the block. "
        f"For cpi_mid the paper prints a PESQ of {_PRINTED_PESQ}; ours: {_shown(rows.get('cpi_mid', {}).get('pesq'))}."
    )


def _add_enhancement(page: Page, conditions: dict[str, Rows]) -> None:
    page.heading("Does coding enhance noisy speech?")
    page.paragraph(
        "The paper says that its codec does. Here noise was added before coding, and each figure is the change from "
        "the uncoded noisy audio, both scored against the clean audio. Enhancement would raise all three."
    )
    metrics = ("snr", "pesq", "stoi")
    lines = [
        [system, condition, *(f"{row[m] - noisy[m]:+.3f}" if m in row and m in noisy else "" for m in metrics)]
        for condition, rows in conditions.items()
        for noisy in [rows.get(UNCODED, {})]
        for system, row in rows.items()
        if system != UNCODED
    ]
    page.table(["system", "condition", "SNR, dB", "PESQ", "STOI"], lines)


def _shown(value: float | None) -> str:
    return "not run" if value is None else f"{value:.3g}"
