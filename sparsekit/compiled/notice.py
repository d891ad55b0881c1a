"""Telling the user, once, why a first run is slow."""

import logging
import threading
import time
from typing import Any

from numba.core import event

from sparsekit.compiled.machine_code import can_cache

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 2.0


class _Notice(event.Listener):
    """Adds up the time spent in compiling, and speaks while the wait lasts. numba's lock keeps the calls in order."""

    def __init__(self) -> None:
        self._depth, self._seconds, self._is_given = 0, 0.0, False

    def __enter__(self) -> None:
        self._depth += 1
        if self._depth == 1:
            self._started, self._timer = time.monotonic(), threading.Timer(PATIENCE_SECONDS - self._seconds, self._give)
            self._timer.start()

    def __exit__(self, *exception: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._timer.cancel()
            self._timer.join()
            self._seconds += time.monotonic() - self._started

    def _give(self) -> None:
        if not self._is_given:
            self._is_given = True
            outlook = "later runs reuse the result" if can_cache() else "set NUMBA_CACHE_DIR to a folder to keep it in"
            log.warning("Compiling code for this processor, which takes some seconds; %s", outlook)

    def on_start(self, compilation: Any) -> None:
        if _is_ours(compilation):
            self.__enter__()

    def on_end(self, compilation: Any) -> None:
        if _is_ours(compilation):
            self.__exit__()


def _is_ours(compilation: Any) -> bool:
    return str(compilation.data["dispatcher"].py_func.__module__).startswith("sparsekit.")


compiling = _Notice()
event.register("numba:compile", compiling)  # which a function that numba finds in its cache does not raise
