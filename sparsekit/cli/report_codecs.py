"""Gather what score-codecs wrote into results.tsv and report.html. The codec recipes call this.

Each ROW is named SYSTEM/CONDITION, and gets the joined tables ROW/ratio, mse, snr, pesq and stoi.

e.g.: sparsekit report-codecs exp/codec/split exp exp/cpi/clean exp/adaptive8/clean
"""

import logging
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.codec.drt import drt
from sparsekit.codec.fixed import MIDDLE, whole_blocks
from sparsekit.codec.stream import compress, decompress
from sparsekit.data.datadir import DataDir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.recordings import channel_blocks, open_recording, segment_bounds
from sparsekit.errors import SparsekitError
from sparsekit.io.audio import to_pcm16
from sparsekit.io.blocks import cut_spans
from sparsekit.io.text import read_map, write_map
from sparsekit.report.codec_page import UNCODED, codec_page, mean_result
from sparsekit.report.codec_plots import Example
from sparsekit.report.quality import INSTALL_HINT, METRICS
from sparsekit.report.results import format_table, publish, results_table

log = logging.getLogger(__name__)

_EXAMPLE_LENGTH = 48128  # as in the paper


def add_arguments(parser: Parser) -> None:
    parser.option("--seed", 0, "Seed of the resampling behind the intervals", minimum=0)
    parser.positional("split-dir", "The folder of the original parts, 1 to N")
    parser.positional("exp-dir", "Where the results go")
    parser.positional("rows", "The scored folders", nargs="+")


def _example(data: DataDir) -> Example:
    """The paper's steps on the start of the first utterance."""
    key, segment = next(iter(data.segments.items()))
    audio = open_recording(data.table("wav.scp")[segment.recording])
    start, end = segment_bounds(segment, audio.length, audio.rate)
    span = start, min(end, start + _EXAMPLE_LENGTH)
    samples = to_pcm16(next(cut_spans(channel_blocks(audio, audio.rate, segment.channel or 0), [span])))
    decoded = decompress(compress(samples, audio.rate, "cpi_mid"))[0][:, 0]
    return Example(key, samples, drt(whole_blocks(samples))[0], [0, MIDDLE], decoded)


def _gather(row: Path, metric: str, jobs: int, utt2spk: dict[str, str]) -> dict[str, float]:
    """Join the jobs' tables of one metric, in byte order."""
    table = {key: value for job in range(jobs) for key, value in read_map(row / f"{metric}.{job + 1}").items()}
    write_map(row / metric, table)
    with suppress(ValueError):
        if table.keys() <= utt2spk.keys():
            return {key: float(table[key]) for key in sorted(table)}
    raise SparsekitError(f"{row / metric}: does not hold scores of this data; run score-codecs again")


def run(args: Args) -> None:
    jobs = max(len(list(Path(args.split_dir).glob("[0-9]*"))), 1)
    parts = [load_data_dir(Path(args.split_dir, str(job + 1))) for job in range(jobs)]
    utt2spk = {key: speaker for part in parts for key, speaker in part.utt2spk.items()}
    rows = [Path(row) for row in args.rows]
    absent = [metric for metric in ("pesq", "stoi") if not (rows[0] / f"{metric}.1").exists()]
    notes = [f"No {' or '.join(map(str.upper, absent))} was measured; {INSTALL_HINT}"] if absent else []
    results, gaps = [], defaultdict(list)
    for row in rows:
        system, condition = row.parent.name, row.name
        for metric in ("ratio", *METRICS):
            if metric in absent or (system, metric) == (UNCODED, "ratio"):
                continue
            scores = _gather(row, metric, jobs, utt2spk)
            if missing := tuple(sorted(utt2spk.keys() - scores.keys())):
                gaps[metric, missing].append(f"{system}/{condition}")
            if scores:
                speakers = [utt2spk[key] for key in scores]
                results.append(
                    mean_result(system, condition, metric, np.array([*scores.values()]), speakers, args.seed)
                )
    for (metric, missing), places in gaps.items():
        named = " ".join(missing[:5]) + " ..." * (len(missing) > 5)
        where = "every row" if len(places) == len(rows) else " ".join(places)
        notes.append(
            f"No {metric.upper()} for {len(missing)} of {len(utt2spk)} utterances ({named}) in {where}; "
            "log/score_codecs.*.log has each reason"
        )
    corpus = parts[0].notes.get("corpus", "custom")
    publish(Path(args.exp_dir), "codec", results, codec_page(corpus, results, notes, _example(parts[0])))
    print(format_table(*results_table(results)))
    for note in notes:
        log.warning("%s", note)
    log.info("The report is %s", Path(args.exp_dir, "report.html"))
