"""The codec recipes' report, from the tables that score-codecs wrote for each job."""

import logging
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np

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


def _example(data: DataDir) -> Example:
    """The paper's steps on the start of the first utterance."""
    key, segment = next(iter(data.segments.items()))
    audio = open_recording(data.table("wav.scp")[segment.recording])
    start, end = segment_bounds(segment, audio.length, audio.rate)
    span = start, min(end, start + _EXAMPLE_LENGTH)
    samples = to_pcm16(next(cut_spans(channel_blocks(audio, audio.rate, segment.channel or 0), [span])))
    decoded = decompress(compress(samples, audio.rate, "cpi_mid"))[0][:, 0]
    return Example(key, samples, drt(whole_blocks(samples))[0], [0, MIDDLE], decoded)


def _gather(row: Path, metric: str, utt2spk: dict[str, str]) -> dict[str, float]:
    """Join the jobs' tables of one metric, in byte order."""
    table = {key: value for part in row.glob(f"{metric}.[0-9]*") for key, value in read_map(part).items()}
    write_map(row / metric, table)
    with suppress(ValueError):
        if table.keys() <= utt2spk.keys():
            return {key: float(table[key]) for key in sorted(table)}
    raise SparsekitError(f"{row / metric}: does not hold scores of this data; run score-codecs again")


def report_codecs(split: Path, exp: Path, rows: list[tuple[str, str]], *, seed: int) -> str:
    """Write the results and each row's joined tables, and return the table for the terminal."""
    parts = [load_data_dir(split / str(job + 1)) for job in range(max(len(list(split.glob("[0-9]*"))), 1))]
    utt2spk = {key: speaker for part in parts for key, speaker in part.utt2spk.items()}
    absent = [name for name in ("pesq", "stoi") if not any(exp.joinpath(*row, f"{name}.1").exists() for row in rows)]
    notes = [f"No {' or '.join(map(str.upper, absent))} was measured; {INSTALL_HINT}"] if absent else []
    results, gaps = [], defaultdict(list)
    for system, condition in rows:
        for metric in ("ratio", *METRICS):
            if metric in absent or (system, metric) == (UNCODED, "ratio"):
                continue
            scores = _gather(exp / system / condition, metric, utt2spk)
            if missing := tuple(sorted(utt2spk.keys() - scores.keys())):
                gaps[metric, missing].append(f"{system}/{condition}")
            if scores:
                speakers = [utt2spk[key] for key in scores]
                results.append(mean_result(system, condition, metric, np.array([*scores.values()]), speakers, seed))
    for (metric, missing), places in gaps.items():
        named = " ".join(missing[:5]) + " ..." * (len(missing) > 5)
        where = "every row" if len(places) == len(rows) else " ".join(places)
        notes.append(
            f"No {metric.upper()} for {len(missing)} of {len(utt2spk)} utterances ({named}) in {where}; "
            "log/score_codecs.*.log has each reason"
        )
    corpus = parts[0].notes.get("corpus", "custom")
    publish(exp, "codec", results, codec_page(corpus, results, notes, _example(parts[0])))
    for note in notes:
        log.warning("%s", note)
    return format_table(*results_table(results))
