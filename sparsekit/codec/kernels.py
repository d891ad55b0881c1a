"""Sample-by-sample loops that are interpreted for short jobs and compiled for long ones.

Loading numba takes longer than interpreting one utterance, and a decode pipe starts once an utterance.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

# Interpreting this many samples costs about as much as loading numba and its cache.
INTERPRETED_SAMPLES = 200_000


class Kernel:
    """A loop over flat integer arrays and integers. Its first argument has one value a sample."""

    compiled_in_use = False

    def __init__(self, function: Callable[..., int], helpers: tuple[Callable[..., Any], ...]) -> None:
        self._function = function
        self._helpers = helpers
        self._samples = 0

    def __call__(self, *arguments: Any) -> int:
        self._samples += len(arguments[0])
        if Kernel.compiled_in_use or self._samples > INTERPRETED_SAMPLES:
            Kernel.compiled_in_use = True
            return self._compiled(*arguments)
        # Memory views give Python integers, which are several times faster than NumPy's scalars.
        return self._function(*(value.data if isinstance(value, np.ndarray) else value for value in arguments))

    @functools.cached_property
    def _compiled(self) -> Callable[..., int]:
        from sparsekit.linear.jit import cached_njit

        for helper in self._helpers:
            _make_compilable(helper)
        return cached_njit(nogil=True)(self._function)


def kernel(*helpers: Callable[..., Any]) -> Callable[[Callable[..., int]], Kernel]:
    """Make a `Kernel` of a function that calls only `helpers`."""
    return lambda function: Kernel(function, helpers)


def expect_long_job() -> None:
    """Compile from the start, rather than first spend time on interpreting."""
    Kernel.compiled_in_use = True


@functools.cache
def _make_compilable(helper: Callable[..., Any]) -> None:
    from numba.extending import register_jitable

    register_jitable(helper)
