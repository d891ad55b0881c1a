"""Keeping compiled kernels on disk as object files, and loading them with llvmlite, numba's code generator.

They are kept where numba keeps its own cache. A file that is damaged, or from other sources, is compiled again.
"""

import functools
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import llvmlite
import llvmlite.binding as llvm

_SOURCES = os.path.dirname(__file__)


def symbol(name: str) -> str:
    return f"sparsekit_{name}"


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(*_processor(), opt=3, jit=True)


def load(name: str, code: bytes) -> int:
    """Link an object file into this process, and return its kernel's address."""
    _engine().add_object_file(llvm.ObjectFileRef.from_data(code))
    _engine().finalize_object()
    return _engine().get_function_address(symbol(name))


def read_cache(name: str) -> bytes | None:
    for path in _cache_paths(name):
        with suppress(OSError), open(path, "rb") as file:
            stamp, code = file.read(4), file.read()
            if stamp == _stamp(code):
                return code
    return None


def write_cache(name: str, code: bytes) -> None:
    for path in _cache_paths(name):
        partial = f"{path}.{os.urandom(6).hex()}"  # jobs on several machines may be compiling at once
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(partial, "wb") as file:
                file.write(_stamp(code) + code)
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


def _cache_paths(name: str) -> Iterator[str]:
    """Installations and kinds of processor that share a folder each have their own file."""
    owner = zlib.crc32(os.fsencode(" ".join([_SOURCES, llvmlite.__version__, *_processor()])))
    return (os.path.join(folder, f"{name}.{owner:08x}.o") for folder in _cache_folders())


def _stamp(code: bytes) -> bytes:
    return zlib.crc32(code, _source_checksum()).to_bytes(4, "little")


@functools.cache
def _source_checksum() -> int:
    """Of this whole package and the old formats' kernels, since a kernel takes in other modules' helpers."""
    checksum = 0
    for folder in (_SOURCES, os.path.join(_SOURCES, os.pardir, "stored")):
        for name in sorted(name for name in os.listdir(folder) if name.endswith(".py")):
            with open(os.path.join(folder, name), "rb") as file:
                checksum = zlib.crc32(file.read(), checksum)
    return checksum


@functools.cache
def _processor() -> tuple[str, str]:
    try:
        return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # on some platforms LLVM cannot list the features
        return llvm.get_host_cpu_name(), ""


@functools.cache
def _engine() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
