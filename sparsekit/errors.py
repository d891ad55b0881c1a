"""The exception for faults that a user can mend."""

from types import TracebackType


class SparsekitError(ValueError):
    """Bad input. The message is one line that names the place, what was found and the way out."""


class located:
    """Context that puts a place (a file, a line, a key) in front of any SparsekitError raised inside it."""

    def __init__(self, place: object) -> None:
        self._place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if isinstance(error, SparsekitError):
            raise SparsekitError(f"{self._place}: {error}") from None
