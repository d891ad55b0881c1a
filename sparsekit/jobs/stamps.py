"""A finished stage's stamp: its settings, a fingerprint of its inputs, and the files that it made."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from sparsekit.io.streams import files_named, walk_files
from sparsekit.io.text import read_map, write_lines


def _fingerprint(path: Path, work: Path) -> str:
    """Content for a file or a data directory's tables; sizes and times for what an scp names, and for other folders."""
    hashed, listed = [path] if path.is_file() else [], []
    if (path / "utt2spk").is_file():
        hashed = sorted(file for file in path.iterdir() if file.is_file())
    elif path.is_dir():
        ours = () if path.is_relative_to(work) and path != work else (f"{work}/data/", f"{work}/exp/")
        listed = [name for name in map(str, walk_files(path)) if not name.startswith(ours)]
    digest = hashlib.sha256()
    for file in hashed:
        with file.open("rb") as stream:
            digest.update(os.fsencode(file.name) + hashlib.file_digest(stream, "sha256").digest())
        if file.suffix == ".scp":
            listed += sorted(files_named(read_map(file).values()))
    for name in filter(os.path.exists, listed):
        status = os.stat(name)
        digest.update(os.fsencode(f"{name} {status.st_size} {status.st_mtime_ns}\n"))
    return digest.hexdigest()


def _describe(terms: Iterable[str], work: Path) -> dict[str, str]:
    described = {}
    for term in terms:
        if not term.startswith("@"):
            name, _, value = term.partition("=")
            described[name] = value
        elif term != "@":
            path = Path(term[1:]).resolve()
            described[f"@{path}"] = _fingerprint(path, work.resolve())
    return described


def write_stamp(stamp: Path, work: Path, terms: Sequence[str], outputs: Sequence[str]) -> None:
    """A term is `name=value`, `name+=words` (of which a later run may need fewer) or `@input`."""
    files = [file for output in map(Path, outputs) for file in (walk_files(output) if output.is_dir() else [output])]
    made = [os.path.relpath(file, work) for file in files]
    others = [other for other in stamp.parent.glob("*.*") if other.stem != stamp.stem and other.suffix[1:].isdecimal()]
    for other in others:  # another pipeline's stage whose files this one has just replaced is finished no more
        with suppress(ValueError):
            if set(json.loads(other.read_bytes())["made"]) & set(made):
                other.unlink()
    write_lines(stamp, [json.dumps({"terms": _describe(terms, work), "made": made}, indent=0)])


def stamped_files(folder: Path) -> list[str] | None:
    """What the finished stages of all pipelines made, or None if there are none."""
    made = []
    for stamp in folder.glob("*.[0-9]*"):
        with suppress(ValueError, KeyError, TypeError):
            made.append(json.loads(stamp.read_bytes())["made"])
    return [name for names in made for name in names] if made else None


def stamp_fault(stamp: Path, work: Path, terms: Sequence[str]) -> str | None:
    """Why a stage's output cannot be used with these terms, if it cannot."""
    try:
        recorded = json.loads(stamp.read_bytes())
    except FileNotFoundError, ValueError:
        return f"has not finished in {work}, or another recipe has replaced its output"
    for name, value in _describe(terms, work).items():
        earlier = recorded["terms"].get(name, "")
        if name.endswith("+"):
            if missing := set(value.split()) - set(earlier.split()):
                return f"was run without the {name[:-1]} '{' '.join(sorted(missing))}'"
        elif earlier != value:
            is_input = name.startswith("@")
            return (
                f"is older than a change to {name[1:]}"
                if is_input
                else f"was run with {name} '{earlier}', not '{value}'"
            )
    lost = (work / name for name in recorded["made"] if not (work / name).exists())
    return next((f"made {file}, which is missing" for file in lost), None)
