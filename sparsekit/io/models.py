"""Model files: a NumPy `.npz` of plain arrays and one JSON header, with a kind and a version. Nothing is pickled."""

import json
import math
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError, located
from sparsekit.io.streams import PathLike, atomic_file, open_file, read_exactly

_HEADER = "header.json"


class Arrays(dict[str, np.ndarray]):
    """Named arrays, where a missing name is a damaged model rather than a bug."""

    def __missing__(self, name: str) -> np.ndarray:
        raise SparsekitError(f"the model lacks the array '{name}'; train it again")

    def under(self, prefix: str) -> Arrays:
        """The arrays named `prefix/...`, without the prefix."""
        start = f"{prefix}/"
        return Arrays({name.removeprefix(start): array for name, array in self.items() if name.startswith(start)})


def nest(groups: Mapping[str, Mapping[str, np.ndarray]]) -> Arrays:
    """Join groups of arrays under their names: the inverse of `Arrays.under`."""
    return Arrays({f"{prefix}/{name}": array for prefix, group in groups.items() for name, array in group.items()})


class StoredModel(NamedTuple):
    version: int
    settings: dict[str, Any]
    arrays: Arrays


def write_model(
    path: PathLike, kind: str, version: int, settings: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Store arrays and JSON settings. The same model always gives the same bytes."""
    header = {"format": "sparsekit", "kind": kind, "version": version, "settings": settings}
    with atomic_file(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, ensure_ascii=False, default=_plain))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, order="C"), (1, 0), allow_pickle=False)


def _plain(setting: Any) -> Any:
    """JSON's form of a NumPy scalar, such as a grid search gives, or of a path."""
    return setting.item() if isinstance(setting, np.generic) else os.fspath(setting)


def read_model(path: PathLike, kind: str, version: int) -> StoredModel:
    """Read a model of this kind, of this version or an earlier one."""
    with _opened(path) as (archive, header):
        if header["kind"] != kind:
            raise SparsekitError(f"is a model of kind '{header['kind']}', not '{kind}'; check the path")
        if header["version"] > version:
            raise SparsekitError(f"has version {header['version']}, past {version}; upgrade sparsekit")
        names = [name for name in archive.namelist() if name != _HEADER]
        arrays = Arrays({name.removesuffix(".npy"): _read_member(archive, name) for name in names})
        return StoredModel(header["version"], dict(header["settings"]), arrays)


def stored_kind(path: PathLike) -> str:
    with _opened(path) as (_, header):
        return header["kind"]


@contextmanager
def _opened(path: PathLike) -> Iterator[tuple[zipfile.ZipFile, Any]]:
    """A model's zip and its header."""
    with open_file(path) as stream, located(path):
        try:
            with zipfile.ZipFile(stream) as archive:
                if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                    raise SparsekitError("is not a sparsekit model, which is never compressed; check the path")
                yield archive, json.loads(archive.read(_HEADER))
        except SparsekitError, MemoryError:
            raise
        except Exception as error:  # zipfile and NumPy raise a dozen types on damaged bytes
            raise SparsekitError(f"is not a sparsekit model, or is damaged ({error}); train it again") from None


def _read_member(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if dtype.kind not in "biuf":
            raise SparsekitError(f"{name} holds {dtype}, and only numbers are read; train the model again")
        data = read_exactly(member, math.prod(shape) * dtype.itemsize)  # type: ignore[arg-type]
        if member.read(1):  # reaching the end also verifies the checksum
            raise SparsekitError(f"{name} is longer than its shape; train the model again")
    return np.frombuffer(data if isinstance(data, bytearray) else bytearray(data), dtype).reshape(shape)
