"""Plots for the report on unit classification."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from sparsekit.report.results import Result


def accuracy_bars(results: Sequence[Result]) -> Figure:
    systems, conditions = (list(dict.fromkeys(getattr(r, name) for r in results)) for name in ("system", "condition"))
    figure = Figure((8, 1 + 0.26 * len(results) + 0.08 * len(systems)), layout="constrained")
    axes, height = figure.subplots(), 0.8 / len(conditions)
    for number, condition in enumerate(conditions):
        rows = [result for result in results if result.condition == condition]
        places = [systems.index(row.system) + height * (number + 0.5) - 0.4 for row in rows]
        bars = axes.barh(places, [row.value for row in rows], height, xerr=[row.ci95 for row in rows], label=condition)
        axes.bar_label(bars, fmt="%.1f", padding=3, fontsize=9)
    axes.set_yticks(range(len(systems)), systems)
    axes.set(xlabel="Accuracy (%)", xlim=(0, 108), ylim=(len(systems) - 0.5, -0.5))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(conditions), frameon=False)
    return figure


def atom_gallery(atoms: np.ndarray) -> Figure:
    """Atoms of shape (n, samples) are drawn as curves, and those of shape (n, frames, bands) as patches."""
    columns = 6 if atoms.ndim == 2 else 12
    rows = -(-len(atoms) // columns)
    figure = Figure((9, 1.1 * rows))
    for number, atom in enumerate(atoms):
        row, column = divmod(number, columns)
        axes = figure.add_axes(((column + 0.05) / columns, 1 - (row + 0.95) / rows, 0.9 / columns, 0.9 / rows))
        axes.set_axis_off()
        if atom.ndim == 1:
            axes.plot(atom, linewidth=0.7)
        else:
            peak = np.abs(atom).max()
            axes.imshow(atom.T, origin="lower", aspect="auto", cmap="RdBu_r", vmin=-peak, vmax=peak)
    return figure


def frames_and_codes(frames: np.ndarray, codes: np.ndarray, frames_title: str) -> Figure:
    figure = Figure((9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.imshow(frames.T, origin="lower", aspect="auto", cmap="magma")
    left.set(title=frames_title, xlabel="Frame")
    right.imshow(np.sqrt(np.abs(codes)).T, origin="lower", aspect="auto", cmap="Greys", interpolation="nearest")
    right.set(title=f"Codes ({np.mean(codes == 0):.0%} zeros)", xlabel="Frame", ylabel="Atom")
    return figure
