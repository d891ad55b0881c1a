"""Coding chunks in several processes, with the same bytes as in one."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from sparsekit.codec.stream import ChunkJob
from sparsekit.errors import SparsekitError
from sparsekit.io.compressed_audio import Chunk

_QUEUED_PER_PROCESS = 8  # enough to keep it busy behind one long chunk, and a bound on memory


def run_jobs[T](jobs: Iterable[tuple[T, ChunkJob | None]], processes: int) -> Iterator[tuple[T, Chunk | None]]:
    """Yield each job's tag with its chunk, in order. A job that is None gives None."""
    if processes == 1:
        yield from ((tag, job and job.run()) for tag, job in jobs)
        return
    # Spawned, since a forked worker would hold our output pipes open.
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start_worker)
    queued: deque[tuple[T, Future[Chunk] | None]] = deque()

    def finished(keep: int) -> Iterator[tuple[T, Chunk | None]]:
        while len(queued) > keep:
            tag, future = queued.popleft()
            yield tag, None if future is None else future.result()

    try:
        for tag, job in jobs:
            queued.append((tag, job and pool.submit(job.run)))
            yield from finished(_QUEUED_PER_PROCESS * processes)
        yield from finished(0)
    except BrokenProcessPool:
        raise SparsekitError("a worker process was killed, perhaps for lack of memory; lower --nj") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    """Leave interrupts to the parent, and end when it does, however that happens."""

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
