"""Speaker trials in Kaldi's layout (`a b target|nontarget`) or VoxCeleb's (`1|0 a b`), and scores (`a b score`).

`a` is an enrolled speaker or an utterance, and `b` is an utterance.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.streams import open_input, open_output
from sparsekit.io.text import decode_lines, parse_number

Pair = tuple[str, str]
_LABELS = {"target": True, "nontarget": False}
_VOXCELEB_LABELS = {"1": "target", "0": "nontarget"}


def _read_rows(rxfilename: str, layout: str, widths: Sequence[int]) -> Iterator[tuple[str, list[str]]]:
    with open_input(rxfilename) as stream:
        for place, line in decode_lines(stream, rxfilename):
            fields = line.split()
            if len(fields) not in widths:
                raise SparsekitError(f"{place}: expected '{layout}', separated by spaces, found '{line[:80]}'")
            yield place, fields


def _parse_label(word: str, place: str) -> bool:
    if word.lower() not in _LABELS:
        raise SparsekitError(f"{place}: expected 'target' or 'nontarget', found '{word}'")
    return _LABELS[word.lower()]


def _by_pair(rows: Iterable[tuple[str, list[str], float]]) -> dict[Pair, float]:
    """A pair may repeat only with the same value, and then counts once."""
    table: dict[Pair, float] = {}
    for place, (speaker, utterance, _), value in rows:
        if table.setdefault((speaker, utterance), value) != value:
            raise SparsekitError(f"{place}: '{speaker} {utterance}' is listed twice, with two values; keep one line")
    return table


def _trial_rows(rxfilename: str, layout: str, widths: Sequence[int]) -> list[tuple[str, list[str]]]:
    """Rows in Kaldi's order. A speaker may be called 0 or 1, so only the whole file tells the layout."""
    rows = list(_read_rows(rxfilename, f"{layout}' or '1|0 utterance utterance", widths))
    if any(len(fields) != 3 or fields[2].lower() in _LABELS for _, fields in rows):
        return rows
    if rows and rows[0][1][0] not in _VOXCELEB_LABELS:
        return rows
    for place, (label, _, _) in rows:
        if label not in _VOXCELEB_LABELS:
            raise SparsekitError(f"{place}: expected 1 or 0 first, as on the lines before, found '{label}'")
    return [(place, [*fields[1:], _VOXCELEB_LABELS[fields[0]]]) for place, fields in rows]


def read_trials(rxfilename: str) -> dict[Pair, bool]:
    """Map each pair to whether its two sides are one speaker."""
    rows = _trial_rows(rxfilename, "speaker utterance target|nontarget", [3])
    table = _by_pair((place, fields, _parse_label(fields[2], place)) for place, fields in rows)
    return {pair: bool(label) for pair, label in table.items()}


def read_trial_pairs(rxfilename: str) -> list[Pair]:
    """The distinct pairs of a trials file, whose labels may be left out and are never looked at."""
    rows = _trial_rows(rxfilename, "speaker utterance [target|nontarget]", [2, 3])
    return list(dict.fromkeys((fields[0], fields[1]) for _, fields in rows))


def read_trial_scores(rxfilename: str, trials: Mapping[Pair, bool]) -> np.ndarray:
    """The score of each trial, in the trials' order. A trial with no score is an error."""
    rows = _read_rows(rxfilename, "speaker utterance score", [3])
    scores = _by_pair((place, fields, parse_number(fields[2], place)) for place, fields in rows)
    if missing := [pair for pair in trials if pair not in scores]:
        raise SparsekitError(
            f"{rxfilename}: {len(missing)} of {len(trials)} trials have no score, the first being "
            f"'{' '.join(missing[0])}'; score them, since leaving trials out changes the error rates"
        )
    return np.array([scores[pair] for pair in trials])


def read_labelled_scores(rxfilename: str) -> tuple[np.ndarray, np.ndarray]:
    """Read the input of Kaldi's `compute-eer`, `score target|nontarget`, as scores and labels."""
    rows = _read_rows(rxfilename, "score target|nontarget", [2])
    values = [(parse_number(score, place), _parse_label(label, place)) for place, (score, label) in rows]
    scores, labels = np.reshape(values, (-1, 2)).T
    return scores, labels.astype(bool)


def write_trials(wxfilename: str, trials: Mapping[Pair, bool]) -> None:
    with open_output(wxfilename) as stream:
        for (speaker, utterance), is_target in trials.items():
            stream.write(f"{speaker} {utterance} {'target' if is_target else 'nontarget'}\n".encode())


def as_printed(score: float) -> float:
    """Decisions are made on this, so that a threshold read from a file of scores means the same here."""
    return float(f"{score:.7g}")


def write_scores(wxfilename: str, scores: Iterable[tuple[Pair, float]], threshold: float | None = None) -> None:
    """Write scores; with a threshold, a fourth column says `accept` or `reject`."""
    with open_output(wxfilename) as stream:
        for (speaker, utterance), score in scores:
            decision = "" if threshold is None else " accept" if as_printed(score) >= threshold else " reject"
            stream.write(f"{speaker} {utterance} {score:.7g}{decision}\n".encode())
