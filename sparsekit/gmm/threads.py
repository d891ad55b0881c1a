"""Giving BLAS's threads whole blocks of work. Between its products, an E-step would leave all but one of them idle."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController


@contextmanager
def block_threads() -> Iterator[Callable[..., Iterator[Any]]]:
    """Yield a `map` over as many threads as BLAS has now. Meanwhile BLAS keeps to one."""
    blas = ThreadpoolController().select(user_api="blas")
    count = min((library["num_threads"] for library in blas.info()), default=1)
    with blas.limit(limits=1), ThreadPoolExecutor(count) as pool:
        yield pool.map if count > 1 else map
