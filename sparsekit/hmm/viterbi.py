"""The best path through a graph of states, for audio of any length."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from sparsekit.hmm.lattice import IMPOSSIBLE
from sparsekit.io.long_arrays import Rows
from sparsekit.linear.jit import cached_njit

START, JUNCTION = 0, -1  # the first node; and the column of a node that takes no frame
CHUNK_FRAMES = 1000

Arc = tuple[int, float]  # the node that it leaves, and its log weight
# From a chunk's first frame, and the best node before it, to the range of nodes that its path may visit.
Window = Callable[[int, int], tuple[int, int]]


class StateGraph:
    """A node holds for one frame or more, and scores a column of the emissions. A junction's sources precede it.

    Paths run from `START` to the last node. Add no node once a path has been asked for.
    """

    def __init__(self) -> None:
        self._columns: list[int] = [JUNCTION]
        self._arcs: list[list[Arc]] = [[]]

    def __len__(self) -> int:
        return len(self._columns)

    def add(self, column: int, arcs: Iterable[Arc]) -> int:
        self._columns.append(column)
        self._arcs.append(list(arcs))
        return len(self._columns) - 1

    def add_chain(self, columns: Iterable[int], arcs: Iterable[Arc]) -> int:
        """Add nodes that follow each other, with these arcs into the first. Return the last."""
        for column in columns:
            arcs = [(self.add(column, arcs), 0.0)]
        return len(self._columns) - 1

    def link(self, node: int, arcs: Iterable[Arc]) -> None:
        self._arcs[node].extend(arcs)

    @cached_property
    def columns(self) -> np.ndarray:
        return np.array(self._columns, np.int32)

    @cached_property
    def _packed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        arcs = np.array([arc for own in self._arcs for arc in own])
        firsts = np.cumsum([0, *map(len, self._arcs)], dtype=np.int32)
        return self.columns, firsts, arcs[:, 0].astype(np.int32), arcs[:, 1].astype(np.float32)

    def best_path(self, emissions: Rows, window: Window | None = None) -> np.ndarray:
        """The node of each frame of `emissions` (frames, columns), or nothing if no path fits.

        Only the scores at the start of each chunk are kept, and a chunk is computed again to trace it back. So with a
        `window`, time and memory grow as the audio does. If the last window ends early, so may the path.
        """
        packed, chunks, low, scores = self._packed, [], START, np.zeros(1)
        for start in range(0, len(emissions), CHUNK_FRAMES):
            first, stop = window(start, low + int(scores.argmax())) if window else (START, len(self))
            moved = np.full(stop - first, IMPOSSIBLE)
            kept = scores[max(first - low, 0) : max(stop - low, 0)]
            moved[max(low - first, 0) :][: len(kept)] = kept
            frames = np.ascontiguousarray(emissions[start : start + CHUNK_FRAMES], np.float32)
            if not start:  # one impossible frame takes the start through the junctions that follow it
                moved = _advance(moved, first, np.full_like(frames[:1], -np.inf), *packed, 0.0)[0]
            chunks.append((start, first, moved))
            (scores, came_by), low = _advance(moved, first, frames, *packed, IMPOSSIBLE), first
        node = len(self) - 1 if low + len(scores) == len(self) else low + int(scores.argmax())
        if not chunks or scores[node - low] < IMPOSSIBLE / 2:
            return np.zeros(0, int)
        path = np.empty(len(emissions), int)
        for start, low, scores in reversed(chunks):
            if start != chunks[-1][0]:
                frames = np.ascontiguousarray(emissions[start : start + CHUNK_FRAMES], np.float32)
                came_by = _advance(
                    scores[: node + 1 - low] if self._is_forward else scores, low, frames, *packed, IMPOSSIBLE
                )[1]
            node = _trace(came_by, low, node, *packed[:3], path[start : start + CHUNK_FRAMES])
        return path

    @cached_property
    def _is_forward(self) -> bool:
        """Whether no arc leads back, so that the nodes after a path's last need no scores."""
        _, firsts, sources, _ = self._packed
        return bool((sources < np.repeat(np.arange(len(self)), np.diff(firsts))).all())


@cached_njit(nogil=True)
def _advance(
    scores: np.ndarray,
    low: int,
    emissions: np.ndarray,
    columns: np.ndarray,
    firsts: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    start_score: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Take the scores of the nodes from `low` through the frames. Also gives each best arc, from 1; 0 is to stay."""
    count = len(scores)
    before, now = scores.copy(), np.empty(count)
    came_by = np.empty((len(emissions), count), np.uint16)
    for frame in range(len(emissions)):
        for place in range(count):
            node = low + place
            column = columns[node]
            if column == JUNCTION:
                best, read, heard = start_score if node == START else IMPOSSIBLE, now, 0.0
            else:
                best, read, heard = before[place], before, emissions[frame, column]
            slot = 0
            for arc in range(firsts[node], firsts[node + 1]):
                source = sources[arc] - low
                if 0 <= source < count and read[source] + weights[arc] > best:
                    best, slot = read[source] + weights[arc], arc - firsts[node] + 1
            now[place], came_by[frame, place] = max(best + heard, IMPOSSIBLE), slot
        for place in range(count):
            before[place] = now[place]
    return before, came_by


@cached_njit(nogil=True)
def _trace(
    came_by: np.ndarray,
    low: int,
    node: int,
    columns: np.ndarray,
    firsts: np.ndarray,
    sources: np.ndarray,
    path: np.ndarray,
) -> int:
    """Fill `path`, which ends in `node`, and return the node before it."""
    for frame in range(len(path) - 1, -1, -1):
        while columns[node] == JUNCTION:
            node = sources[firsts[node] + came_by[frame, node - low] - 1]
        path[frame] = node
        if came_by[frame, node - low]:
            node = sources[firsts[node] + came_by[frame, node - low] - 1]
    return node
