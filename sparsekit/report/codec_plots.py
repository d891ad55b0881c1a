"""Figures 1 to 3 of Singh et al., and quality against size."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from sparsekit.io.audio import FULL_SCALE

_SHOWN_BLOCKS = 8


class Example(NamedTuple):
    """One utterance through the paper's codec: `spectra` has a block a row, of which the columns `kept` are stored."""

    key: str
    samples: np.ndarray
    spectra: np.ndarray
    kept: list[int]
    decoded: np.ndarray


def paper_figures(example: Example) -> list[tuple[Figure, str]]:
    """Each figure with its caption. The 64 samples shown are the loudest."""
    size = example.spectra.shape[1]
    energy = np.convolve(np.square(example.spectra, dtype=float).sum(axis=1), np.ones(_SHOWN_BLOCKS), "full")
    first = max(int(energy[: len(example.spectra)].argmax()) + 1 - _SHOWN_BLOCKS, 0)
    shown = slice(first * size, (first + _SHOWN_BLOCKS) * size)
    samples, decoded = example.samples / FULL_SCALE, example.decoded / FULL_SCALE
    spectra = example.spectra[first : first + _SHOWN_BLOCKS] / FULL_SCALE
    sparse = spectra * np.isin(np.arange(size), example.kept)

    both = Figure(figsize=(10, 3), layout="constrained")
    for axes, part, title in zip(both.subplots(1, 2), (shown, slice(None)), ("(a) 64 samples", "(b) all"), strict=True):
        axes.plot(samples[part], linewidth=1, label="original")
        axes.plot(decoded[part], linewidth=1, label="decoded", alpha=0.8)
        axes.set(title=title, xlabel="sample")
    both.axes[0].legend()
    return [
        (
            _stems({"(a) samples d(u)": samples[shown], "(b) spectrum D(r)": spectra}),
            f"Figure 1. The loudest 64 samples of {example.key}, and their DRT in blocks of 8.",
        ),
        (
            _stems({"(a) first and middle values": sparse, "(b) as stored": spectra[:, example.kept]}),
            "Figure 2. The spectrum with all but each block's first (CPI) and middle values set to zero, and packed.",
        ),
        (both, "Figure 3. The original and what the inverse DRT gives: the mean of each half block."),
    ]


def quality_against_size(rows: Mapping[str, Mapping[str, float]], metrics: list[str]) -> Figure:
    """One panel a metric, and one point a system."""
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    for axes, metric in zip(figure.subplots(1, len(metrics), squeeze=False)[0], metrics, strict=True):
        for number, (system, row) in enumerate(rows.items()):
            style = {"marker": "osD^v"[number // 10 % 5], "color": f"C{number % 10}", "linestyle": "", "alpha": 0.8}
            axes.plot(row["ratio"], row.get(metric, np.nan), label=system, **style)
        axes.set(xlabel="PCM bytes over stored bytes", ylabel={"snr": "SNR, dB"}.get(metric, metric.upper()))
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right upper", fontsize="small")
    return figure


def _stems(panels: Mapping[str, np.ndarray]) -> Figure:
    figure = Figure(figsize=(10, 3), layout="constrained")
    for axes, (title, values) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        if values.size:
            axes.stem(np.arange(1, values.size + 1), values.ravel(), basefmt="k-", markerfmt=".")
        axes.set_title(title)
    return figure
