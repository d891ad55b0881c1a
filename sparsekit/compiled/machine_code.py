"""Keeping compiled kernels on disk as object files, and loading them with llvmlite, numba's code generator.

They are kept where numba keeps its own cache. A file that is damaged, or from other sources, is compiled again.
"""

import functools
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import llvmlite
import llvmlite.binding as llvm

_SOURCES = os.path.dirname(__file__)


def symbol(function: Callable[..., int]) -> str:
    return f"{function.__module__}.{function.__name__}"


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(*_processor(), opt=3, jit=True)


def load(function: Callable[..., int], code: bytes) -> int:
    """Link an object file into this process, and return its kernel's address."""
    _engine().add_object_file(llvm.ObjectFileRef.from_data(code))
    _engine().finalize_object()
    return _engine().get_function_address(symbol(function))


def read_cache(function: Callable[..., int]) -> bytes | None:
    for path in _cache_paths(function):
        with suppress(OSError), open(path, "rb") as file:
            stamp, code = file.read(4), file.read()
            if stamp == _stamp(function, code):
                return code
    return None


def write_cache(function: Callable[..., int], code: bytes) -> None:
    for path in _cache_paths(function):
        partial = f"{path}.{os.urandom(6).hex()}"  # jobs on several machines may be compiling at once
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(partial, "wb") as file:
                file.write(_stamp(function, code) + code)
            os.replace(partial, path)
            return
        except OSError:
            with suppress(OSError):
                os.unlink(partial)


def can_cache() -> bool:
    for folder in _cache_folders():
        with suppress(OSError):
            os.makedirs(folder, exist_ok=True)
            if os.access(folder, os.W_OK):
                return True
    return False


def _cache_folders() -> Iterator[str]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield os.path.join(chosen, "sparsekit")
    yield os.path.join(_SOURCES, "__pycache__")
    yield os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "sparsekit")


def _cache_paths(function: Callable[..., int]) -> Iterator[str]:
    """Installations and kinds of processor that share a folder each have their own file."""
    owner = zlib.crc32(os.fsencode(" ".join([_SOURCES, llvmlite.__version__, *_processor()])))
    return (os.path.join(folder, f"{symbol(function)}.{owner:08x}.o") for folder in _cache_folders())


def _stamp(function: Callable[..., int], code: bytes) -> bytes:
    return zlib.crc32(code, _source_checksum(os.path.dirname(function.__code__.co_filename))).to_bytes(4, "little")


@functools.cache
def _source_checksum(home: str) -> int:
    """Of this package and the kernel's own, from which it may take helpers and constants."""
    checksum = 0
    for folder in (_SOURCES, home):
        for name in sorted(name for name in os.listdir(folder) if name.endswith(".py")):
            with open(os.path.join(folder, name), "rb") as file:
                checksum = zlib.crc32(file.read(), checksum)
    return checksum


@functools.cache
def _processor() -> tuple[str, str]:
    """Its name and features. As for numba, the environment may name another."""
    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    features = ""
    if name != "generic":
        with suppress(RuntimeError):  # on some platforms LLVM cannot list them
            features = llvm.get_host_cpu_features().flatten()
    return name, os.environ.get("NUMBA_CPU_FEATURES", features)


@functools.cache
def _engine() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
