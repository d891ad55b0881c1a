"""What the binaries that score audio against a reference share."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import progress
from sparsekit.data.recordings import open_recording, read_waves, recording_opener
from sparsekit.errors import SparsekitError, located
from sparsekit.io.audio import Audio, read_wave
from sparsekit.io.objects import write_word
from sparsekit.io.specifiers import is_table
from sparsekit.io.tables import RandomAccessTable
from sparsekit.io.writer import TableWriter
from sparsekit.report.quality import QualityMeter, finite_scores

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.positional("reference", "The original audio: a wav-rspecifier, or one file")
    parser.positional("degraded", "The audio to score, likewise; it needs every key of the reference")
    parser.positional("scores-wspecifier", "Where each recording's score goes, as in ark,t:scores", nargs="?")


def print_mean(args: Args, metric: str) -> None:
    """Print the mean over recordings, on standard output unless the scores go there."""
    scores, unscored = [], 0
    with ExitStack() as stack:
        meter = stack.enter_context(QualityMeter([metric]))
        wspecifier = args.scores_wspecifier
        writer = stack.enter_context(TableWriter(wspecifier, write_word)) if wspecifier else None
        for key, reference, degraded in progress(_pairs(args.reference, args.degraded)):
            with located(f"{args.degraded}: {key}"):
                quality = meter.score_audio(reference, degraded)
            if quality.unscored:
                log.warning("%s: %s; not scored", key, quality.unscored[metric])
                unscored += 1
                continue
            scores.append(quality.scores[metric])
            if writer is not None:
                writer[key] = scores[-1]
        if not scores:
            raise SparsekitError(f"{args.reference}: none of its {unscored} recordings could be scored; check them")
    counted = finite_scores(np.array(scores))
    mean = np.mean(scores, where=counted)
    exact = "" if counted.all() else f"; {(~counted).sum()} exact copies left out"
    log.info("Mean %s %.6g over %d recordings; %d not scored%s", metric.upper(), mean, counted.sum(), unscored, exact)
    if not (wspecifier or "").endswith(":-"):
        print(f"{mean:.6g}")


def _pairs(references: str, others: str) -> Iterator[tuple[str, Audio, Audio]]:
    if not is_table(references) and not is_table(others):
        yield "recording", open_recording(references), open_recording(others)
        return
    table = RandomAccessTable(others, read_wave, load=recording_opener(others))
    for key, reference in read_waves(references):
        yield key, reference, table[key]
    table.finish()
