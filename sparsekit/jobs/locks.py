"""Locks between processes. The file must be open for writing, or NFS refuses."""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from sparsekit.io.streams import PathLike

log = logging.getLogger(__name__)


def lock(stream: IO[Any], name: PathLike, *, wait: bool) -> bool:
    """False if another process holds the lock. A file system with no locks gives a warning."""
    try:
        fcntl.flock(stream, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    except OSError as error:
        log.warning("%s: cannot be locked (%s); do not start a second run on it", name, error.strerror)
    return True


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Take turns at a file that is read and then replaced, through a lock file beside it."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    lock_file = target.with_name(f".{target.name}.lock")
    while True:
        with open(lock_file, "ab") as stream:
            lock(stream, path, wait=True)
            try:
                is_current = os.path.samestat(os.fstat(stream.fileno()), lock_file.stat())
            except FileNotFoundError:  # the last holder has removed it
                continue
            if is_current:
                try:
                    yield
                finally:
                    lock_file.unlink(missing_ok=True)
                return
