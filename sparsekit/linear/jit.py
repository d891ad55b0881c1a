"""Compiling with numba, whose cache needs a folder that can be written."""

from collections.abc import Callable
from typing import Any, cast

import numba

import sparsekit.compiled.notice  # noqa: F401 (it listens to numba)


def cached_njit[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """`numba.njit` with its cache. In a read-only install with no home, each process compiles for itself."""

    def compiled(function: F) -> F:
        try:
            return cast(F, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # "no locator available"
            return cast(F, numba.njit(**options)(function))

    return compiled
