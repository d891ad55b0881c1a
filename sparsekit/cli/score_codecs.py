"""Score compressed copies of a data directory against it, utterance by utterance.

Each ROW/data.N gives the text tables ROW/ratio.N, mse.N, snr.N, pesq.N and stoi.N.

e.g.: sparsekit score-codecs --job=1 exp/codec/split/1 exp/cpi/clean exp/adaptive8/clean
"""

import logging
from collections.abc import Iterator
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.data.compressed_dir import RATIOS
from sparsekit.data.datadir import DataDir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.recordings import channel_blocks, open_recording, segment_bounds
from sparsekit.errors import SparsekitError, located
from sparsekit.io.blocks import cut_spans
from sparsekit.io.text import write_map
from sparsekit.report.quality import METRICS, Quality, QualityMeter, is_available

log = logging.getLogger(__name__)

INTERNAL = True


def add_arguments(parser: Parser) -> None:
    parser.option("--job", 1, "The number N of this part", minimum=1)
    parser.positional("reference-dir", "The original data directory")
    parser.positional("rows", "Folders that hold a compressed copy, data.N", nargs="+")


def _score_utterances(meter: QualityMeter, reference: DataDir, copy: DataDir) -> Iterator[tuple[str, Quality]]:
    """Whole recordings are scored on all their channels, and segments on their own."""
    groups: dict[tuple[str, int | None], list[str]] = {}
    segments = reference.segments
    for key in sorted(segments, key=lambda key: segments[key].start):
        groups.setdefault((segments[key].recording, segments[key].channel), []).append(key)
    for (recording, channel), keys in groups.items():
        with located(f"{copy.path}: {recording}"):
            if recording not in copy.table("wav.scp"):
                raise SparsekitError(f"is missing; compress {reference.path} again")
            pair = [open_recording(data.table("wav.scp")[recording]) for data in (reference, copy)]
            if "segments" not in reference.tables:
                yield recording, meter.score_audio(*pair)
                continue
            rate = pair[0].rate
            spans = [segment_bounds(segments[key], pair[0].length, rate) for key in keys]
            cuts = (cut_spans(channel_blocks(audio, rate, channel or 0), spans) for audio in pair)
            for key, clean, other in zip(keys, *cuts, strict=True):
                yield key, meter.score(clean, other, rate)


def run(args: Args) -> None:
    reference = load_data_dir(args.reference_dir)
    segments = reference.segments
    with QualityMeter([metric for metric in METRICS if is_available(metric)]) as meter:
        for row in map(Path, args.rows):
            copy = load_data_dir(row / f"data.{args.job}")
            tables: dict[str, dict[str, object]] = {metric: {} for metric in ("ratio", *meter.metrics)}
            for key, quality in _score_utterances(meter, reference, copy):
                tables["ratio"][key] = copy.table(RATIOS)[segments[key].recording]
                for metric, score in quality.scores.items():
                    tables[metric][key] = f"{score:.7g}"
                for metric, reason in quality.unscored.items():
                    log.warning("%s: %s: no %s, as %s", row, key, metric.upper(), reason)
            for metric, table in tables.items():
                write_map(row / f"{metric}.{args.job}", table)
            log.info("%s: scored %d utterances", row, len(segments))
