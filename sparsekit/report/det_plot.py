"""DET plots: misses against false alarms, both on the normal-deviate scale."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from sparsekit.report.detection import DetCurve

TICKS = np.array([0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 40])
LIMITS = np.array([0.05, 50])


def det_points(curve: DetCurve) -> tuple[np.ndarray, np.ndarray]:
    """False alarms and misses as normal deviates. Rates of 0 and 1 have none, and are left out."""
    rates = np.array([curve.false_alarms, curve.misses])
    across, up = ndtri(rates[:, ((rates > 0) & (rates < 1)).all(axis=0)])
    return across, up


def det_figure(curves: Mapping[str, DetCurve], title: str) -> Figure:
    figure = Figure(figsize=(7.4, 5.6), layout="constrained")
    axes = figure.subplots()
    limits, ticks, labels = ndtri(LIMITS / 100), ndtri(TICKS / 100), [f"{tick:g}" for tick in TICKS]
    axes.plot(limits, limits, ":", color="grey", linewidth=1)
    for name, curve in curves.items():
        axes.plot(*det_points(curve), label=f"{name}: EER {100 * curve.eer():.2f}%")
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    axes.set(xlim=limits, ylim=limits, xlabel="False alarms, %", ylabel="Misses, %", title=title, aspect="equal")
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1))  # inside, it would hide the worst curves
    return figure
