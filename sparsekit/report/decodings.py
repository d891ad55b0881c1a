"""The Kaldi recipe's decodings: their word errors over speaker folds, and the report on them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.text import read_map, write_map
from sparsekit.report.page import Page
from sparsekit.report.results import Result, format_table, publish, results_table
from sparsekit.report.word_errors import choose_on_other_folds, percent_of, word_errors

_BASELINE = "mfcc"
_PAIRED_HEADER = ["system", "against", "WER saved, points", "errors saved, %"]


class Transcripts(NamedTuple):
    """What each utterance says, each speaker's utterances, and the fold that tests each utterance."""

    text: dict[str, str]
    spk2utt: dict[str, list[str]]
    folds: dict[str, int]

    @property
    def words(self) -> np.ndarray:
        """Each speaker's number of words."""
        return np.array([sum(len(self.text[key].split()) for key in keys) for keys in self.spk2utt.values()])


class _Scored(NamedTuple):
    errors: np.ndarray  # of each speaker, at their fold's weight
    errors_by_weight: dict[int, int]
    fold_weights: list[int]


def _read_hypotheses(row: Path, weight: int, folds: dict[str, int]) -> dict[str, str]:
    hypotheses: dict[str, str] = {}
    for fold in sorted(set(folds.values())):
        path = row / f"fold{fold}" / "decode" / f"{weight}.txt"
        found = read_map(path)
        if odd := found.keys() ^ {key for key in folds if folds[key] == fold}:
            raise SparsekitError(f"{path}: it and fold {fold} differ in {min(odd)} ({len(odd)} in all); decode again")
        hypotheses |= found
    return hypotheses


def _score(transcripts: Transcripts, row: Path) -> _Scored:
    text, folds, speakers = transcripts.text, transcripts.folds, list(transcripts.spk2utt.values())
    weights = sorted(int(path.stem) for path in row.glob("fold1/decode/*.txt") if path.stem.isdecimal())
    if not weights:
        raise SparsekitError(f"{row}/fold1/decode: holds no decodings; run the recipe's decoding stage")
    decoded = [_read_hypotheses(row, weight, folds) for weight in weights]
    errors = np.array(
        [
            [sum(word_errors(text[key].split(), heard[key].split()) for key in keys) for keys in speakers]
            for heard in decoded
        ]
    )
    fold_of = np.array([folds[keys[0]] for keys in speakers])
    chosen = choose_on_other_folds(errors, fold_of)
    write_map(
        row / "hypotheses", {key: decoded[at][key] for at, keys in zip(chosen, speakers, strict=True) for key in keys}
    )
    return _Scored(
        errors[chosen, np.arange(len(speakers))],
        dict(zip(weights, errors.sum(axis=1), strict=True)),
        [weights[chosen[speaker]] for speaker in np.unique(fold_of, return_index=True)[1]],
    )


def _paired_rows(scored: dict[tuple[str, str], _Scored], words: np.ndarray, seed: int) -> list[list[str]]:
    """Each system against the baseline in its own condition, and against the baseline's best one."""
    baselines = [row for row in scored if row[0] == _BASELINE]
    best = sorted(baselines, key=lambda row: scored[row].errors.sum())[:1]
    rows = []
    for row in (row for row in scored if row not in baselines):
        for other in (other for other in baselines if other[1] == row[1] or other in best):
            saved = scored[other].errors - scored[row].errors
            wholes = words, scored[other].errors
            shown = ["{:.2f} +- {:.2f}".format(*percent_of(saved, each, seed)) if each.any() else "" for each in wholes]
            rows.append([" ".join(row), " ".join(other), *shown])
    return rows


def summarise_decodings(
    transcripts: Transcripts, exp: Path, rows: list[tuple[str, str]], *, corpus: str, seed: int = 0
) -> str:
    """Score exp/SYSTEM/CONDITION/foldN/decode/WEIGHT.txt for each (system, condition), and publish the results.

    Returns the tables for the terminal.
    """
    words = transcripts.words
    scored = {row: _score(transcripts, exp.joinpath(*row)) for row in rows}
    results = [Result(*row, "wer", *percent_of(scored[row].errors, words, seed), words.sum()) for row in rows]
    paired = _paired_rows(scored, words, seed)

    page = Page("Sparse features in Kaldi", corpus)
    page.paragraph(f"Word error rates in percent, over {words.sum()} words. The 95% intervals resample speakers.")
    page.table(*results_table(results))
    if paired:
        page.heading("Paired differences")
        page.table(_PAIRED_HEADER, paired)
    page.heading("Language weights")
    page.paragraph("Each fold takes the weight with the fewest errors on the other folds' speakers.")
    weights = sorted({weight for each in scored.values() for weight in each.errors_by_weight})
    page.table(
        ["system", "each fold's weight", *(f"errors at {weight}" for weight in weights)],
        [
            [
                " ".join(row),
                " ".join(map(str, each.fold_weights)),
                *(each.errors_by_weight.get(at, "") for at in weights),
            ]
            for row, each in scored.items()
        ],
    )
    publish(exp, "kaldi", results, page)
    tables = [results_table(results), *([(_PAIRED_HEADER, paired)] if paired else [])]
    return "\n\n".join(format_table(*table) for table in tables)
