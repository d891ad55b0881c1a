"""Score the Kaldi recipe's decodings, and write results.tsv and report.html.

Reads SYSTEM/CONDITION/foldN/decode/WEIGHT.txt under the experiment folder. Each fold takes the language weight
that makes the fewest errors on the other folds' speakers; its words go to SYSTEM/CONDITION/hypotheses.

e.g.: sparsekit report-word-errors --systems="mfcc sparse" --conditions="mono tri" data/all exp
"""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.data.datadir import DataDir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.splits import speaker_folds
from sparsekit.errors import SparsekitError
from sparsekit.io.text import read_map, write_map
from sparsekit.report.page import Page
from sparsekit.report.results import Result, format_table, publish, results_table
from sparsekit.report.word_errors import choose_on_other_folds, percent_of, word_errors

log = logging.getLogger(__name__)

_BASELINE = "mfcc"
_PAIRED_HEADER = ["system", "against", "WER saved, points", "errors saved, %"]


class _Scored(NamedTuple):
    errors: np.ndarray  # of each speaker, at their fold's weight
    errors_by_weight: dict[int, int]
    fold_weights: list[int]


def add_arguments(parser: Parser) -> None:
    parser.option("--systems", "mfcc sparse", "Systems to score")
    parser.option("--conditions", "mono tri lda sat", "Conditions to score")
    parser.option("--seed", 0, "Seed of the resampling", minimum=0)
    parser.positional("data-dir", "All utterances, with their transcripts")
    parser.positional("exp-dir", "The experiment folder")


def _read_hypotheses(row: Path, weight: int, folds: dict[str, int]) -> dict[str, str]:
    hypotheses: dict[str, str] = {}
    for fold in sorted(set(folds.values())):
        path = row / f"fold{fold}" / "decode" / f"{weight}.txt"
        found = read_map(path)
        if odd := found.keys() ^ {key for key in folds if folds[key] == fold}:
            raise SparsekitError(f"{path}: it and fold {fold} differ in {min(odd)} ({len(odd)} in all); decode again")
        hypotheses |= found
    return hypotheses


def _score(data: DataDir, row: Path) -> _Scored:
    text, folds, speakers = data.table("text"), speaker_folds(data), list(data.spk2utt.values())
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


def run(args: Args) -> None:
    data, exp = load_data_dir(args.data_dir), Path(args.exp_dir)
    words = np.array([sum(len(data.table("text")[key].split()) for key in keys) for keys in data.spk2utt.values()])
    rows = [(system, condition) for system in args.systems.split() for condition in args.conditions.split()]
    if not (rows and words.any()):
        raise SparsekitError(f"nothing to score; check --systems, --conditions and {data.path}/text")
    scored = {row: _score(data, exp.joinpath(*row)) for row in rows}
    results = [Result(*row, "wer", *percent_of(scored[row].errors, words, args.seed), words.sum()) for row in rows]
    paired = _paired_rows(scored, words, args.seed)

    page = Page("Sparse features in Kaldi", data.notes.get("corpus", data.path.name))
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
    print(format_table(*results_table(results)))
    if paired:
        print(f"\n{format_table(_PAIRED_HEADER, paired)}")
