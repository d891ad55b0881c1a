"""The exception for faults that a user can mend."""

import itertools
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from types import TracebackType


class SparsekitError(ValueError):
    """Bad input. The message is one line that names the place, what was found and the way out."""


def missing_extra(library: str | None, extra: str) -> SparsekitError:
    return SparsekitError(f"{library} is not installed; from sparsekit's source folder, run: pip install '.[{extra}]'")


def some_of(names: Collection[object]) -> str:
    """The first few, for a message."""
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(map(str, itertools.islice(names, 5))) + more


class located:
    """Context that puts a place (a file, a line, a key) in front of any SparsekitError raised inside it."""

    def __init__(self, place: object) -> None:
        self._place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if isinstance(error, SparsekitError):
            raise SparsekitError(f"{self._place}: {error}") from None


@contextmanager
def naming_parameters() -> Iterator[None]:
    """A decorator for estimators' methods, in whose errors an option such as `--num-states` becomes `num_states`."""
    try:
        yield
    except SparsekitError as error:
        message = re.sub(r"(?<!\S)--([a-z][a-z-]*)", lambda option: option[1].replace("-", "_"), str(error))
        raise SparsekitError(message) from None
