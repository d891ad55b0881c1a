"""What the binaries that take a speaker's recordings share."""

import logging
import os
from collections.abc import Iterable

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import MAX_SKIPPED_SHARE
from sparsekit.errors import SparsekitError, some_of
from sparsekit.io.outputs import guarded_by
from sparsekit.io.text import parse_number
from sparsekit.speaker.enrolment import Unsuited
from sparsekit.speaker.screening import Screening
from sparsekit.speaker.storage import enrolled_names

log = logging.getLogger(__name__)

MODEL_HELP = "'default', or a model from train-speaker-model"


def add_score_options(parser: Parser) -> None:
    parser.option("--threshold", "", "Add a column that says 'accept' from this score up, and 'reject' below")
    parser.option("--output", "-", "Where the scores go")


def threshold_of(args: Args) -> float | None:
    return parse_number(args.threshold, "--threshold") if args.threshold else None


def finish_scoring(screening: Screening, total: int) -> None:
    """Give the count, or fail if the model does not suit the audio. Call this before the output is closed."""
    unsuited = [key for key, reason in screening.refused.items() if isinstance(reason, Unsuited)]
    if len(unsuited) > MAX_SKIPPED_SHARE * total:
        raise SparsekitError(
            f"this model cannot judge {len(unsuited)} of {total} recordings ({some_of(unsuited)}), whose band is not "
            "its background's; enrol again with the model 'default'"
        )
    log.info("Scored %d recordings, of which %d had no speech to judge", total, len(screening.refused))


def check_none_lost(path: str, speakers: Iterable[str], remedy: str) -> None:
    """Refuse to replace a file of enrolled speakers by one that lacks some of them."""
    with guarded_by(None):
        lost = sorted(set(enrolled_names(path)) - set(speakers)) if holds_something(path) else []
    if lost:
        raise SparsekitError(f"{path}: exists already, and would lose {len(lost)} speakers ({some_of(lost)}); {remedy}")


def holds_something(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0
