"""PESQ in a child process, since the library can crash and prints to stdout. Run as a module, this is the child."""

import math
import os
import struct
import subprocess
import sys
from contextlib import suppress
from typing import IO, cast

import numpy as np
lazy from pesq import PesqError, pesq

_REQUEST = struct.Struct("<II")  # rate and length; two float32 signals follow
_REPLY = struct.Struct("<d")


class PesqCrashed(Exception):
    """The child died on this pair of signals. The next pair starts a new one."""


class PesqProcess:
    """The child ends when its input closes, so it never outlives this process."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None

    def score(self, reference: np.ndarray, degraded: np.ndarray, rate: int) -> float:
        """Wide-band PESQ at 16 kHz, narrow-band at 8 kHz; NaN if the library finds too little speech."""
        if self._child is None:
            command = [sys.executable, "-P", "-m", __name__]
            self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        requests, replies = cast(IO[bytes], self._child.stdin), cast(IO[bytes], self._child.stdout)
        try:
            requests.write(_REQUEST.pack(rate, len(reference)) + np.array([reference, degraded], "<f4").tobytes())
            requests.flush()
            return _REPLY.unpack(replies.read(_REPLY.size))[0]
        except BrokenPipeError, struct.error:
            self.close()
            raise PesqCrashed from None

    def close(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            with suppress(BrokenPipeError), child:
                child.kill()


def _serve() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    while header := sys.stdin.buffer.read(_REQUEST.size):
        rate, length = _REQUEST.unpack(header)
        reference, degraded = np.frombuffer(sys.stdin.buffer.read(8 * length), "<f4").reshape(2, length)
        try:
            score = pesq(rate, reference, degraded, "wb" if rate == 16000 else "nb")
        except PesqError, ValueError:
            score = math.nan
        replies.write(_REPLY.pack(score))


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):
        _serve()
