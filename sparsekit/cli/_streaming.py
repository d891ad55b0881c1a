"""What binaries that stream entries share: counting, progress, and the rule for too many skips."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator

lazy from tqdm import tqdm

from sparsekit.errors import SparsekitError, located
from sparsekit.io.long_arrays import Rows
from sparsekit.io.objects import read_features
from sparsekit.io.tables import read_table
from sparsekit.io.writer import TableWriter

log = logging.getLogger(__name__)

MAX_SKIPPED_SHARE = 0.05


class Tally:
    """Counts entries that were written, and valid ones that could not be used."""

    def __init__(self) -> None:
        self.written = self.skipped = 0
        self.dim = 0  # of the frames, where the summary should give it

    def skip(self, key: str, reason: str) -> None:
        log.warning("%s: %s; skipped", key, reason)
        self.skipped += 1

    def check(self, source: str, *, any_share: bool = False) -> None:
        """Call this before the output is closed, so that a failure leaves none.

        With `any_share`, one entry written is enough.
        """
        total = self.written + self.skipped
        if not total:
            raise SparsekitError(f"{source}: has no entries; check what made it")
        if self.skipped > MAX_SKIPPED_SHARE * total and not (any_share and self.written):
            raise SparsekitError(
                f"{source}: {self.skipped} of {total} entries were skipped, over {MAX_SKIPPED_SHARE:.0%}; "
                "mend or remove those named above"
            )
        dim = f"; a frame has {self.dim} values" if self.dim else ""
        log.info("Wrote %d entries, skipped %d%s", self.written, self.skipped, dim)


def progress[T](items: Iterable[T], total: int | None = None, unit: str = "utt") -> Iterator[T]:
    """Show a progress bar, on a terminal only."""
    if not sys.stderr.isatty():
        return iter(items)
    return iter(tqdm(items, total=total, unit=unit, delay=1, leave=False))


def map_features(rspecifier: str, wspecifier: str, transform: Callable[[str, Rows], Rows | None]) -> None:
    """Write `transform(key, features)` for each entry of a table that has frames, unless it is None."""
    tally = Tally()
    with TableWriter(wspecifier) as writer:
        for key, features in progress(read_table(rspecifier, read_features)):
            if not len(features):
                tally.skip(key, "has no frames")
                continue
            with located(f"{rspecifier}: {key}"):
                result = transform(key, features)
            if result is not None:
                writer[key] = result
                tally.written += 1
        tally.check(rspecifier)
