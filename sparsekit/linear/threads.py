"""BLAS keeps to one thread, and ours share out whole blocks of work.

BLAS's own threads spin while they wait for each other. On a busy machine that costs many times the work itself.
"""

import functools
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController


@functools.lru_cache(1)
def _libraries(num_modules: int) -> ThreadpoolController:
    """Finding them takes longer than scoring an utterance, so it is done again only after an import."""
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """A context, or a decorator for an estimator's methods, in which BLAS and OpenMP have one thread."""
    with _libraries(len(sys.modules)).limit(limits=1):
        yield


@contextmanager
def block_threads(count: int = 0) -> Iterator[Callable[..., Iterator[Any]]]:
    """Yield a `map` over threads. By default there are as many as BLAS has, or had before a binary took them."""
    blas = ThreadpoolController().select(user_api="blas")
    taken = os.environ.get("SPARSEKIT_NUM_THREADS", "")
    count = count or (int(taken) if taken.isdecimal() else 0)
    count = count or min((library["num_threads"] for library in blas.info()), default=1)
    with blas.limit(limits=1), ThreadPoolExecutor(count) as pool:
        yield pool.map if count > 1 else map
