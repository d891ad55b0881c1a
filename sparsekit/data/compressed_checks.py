"""Checking compressed audio for damage, and mending the tables that point to it."""

import logging
import mmap
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sparsekit.codec.stream import DecodedAudio
from sparsekit.data.compressed_dir import duration_tables, nameable_folder
from sparsekit.data.datadir import DataDir
from sparsekit.data.datadir_checks import fix_hint
from sparsekit.data.decode_pipe import installed_command, is_compressed, parse_pipe, read_stored
from sparsekit.data.moved_archives import INDEX, ArchiveFinder
from sparsekit.errors import SparsekitError
from sparsekit.io.compressed_audio import MAGIC, REPLACED, CompressedAudio, declared_checksum
from sparsekit.io.streams import open_file, split_offset
from sparsekit.io.tables import MAX_KEY_BYTES
from sparsekit.io.text import read_map

log = logging.getLogger(__name__)

Verdict = tuple[str, str | None]  # a key, and its fault if it has one

_KEY_AT_END = re.compile(rb"[^\0- ]*\Z")


def fault_of(value: str, *, decode: bool = True) -> str | None:
    """What is wrong with the compressed audio that an scp value names, if anything."""
    try:
        stored = read_stored(value)
        for _ in DecodedAudio(stored).exact_blocks() if decode else ():
            pass
    except SparsekitError as error:
        return str(error)
    return None


def verify_directory(data: DataDir) -> Iterator[Verdict]:
    """Check each compressed recording of `wav.scp`, and any other that the directory's own archive holds."""
    index = own_index(data.path)
    keys = {place: key for key, place in index.items()}
    for key, value in sorted(data.table("wav.scp").items()):
        if is_compressed(value):
            place = pipe.place if (pipe := parse_pipe(value)) else value
            stored_key = keys.pop(place, None)
            yield key, fault_of(value) or (_key_fault(stored_key, place) if stored_key else None)
    for place, key in keys.items():
        yield key, fault_of(place) or _key_fault(key, place)


def _key_fault(key: str, place: str) -> str | None:
    """No checksum covers the key before a recording."""
    (archive, offset), expected = split_offset(place), f"{key} ".encode()
    with open_file(archive) as stream:
        stream.seek(max((offset or 0) - len(expected), 0))
        if stream.read(len(expected)) == expected:
            return None
    return f"{place}: the audio is whole, but the key before it is damaged; restore the archive, or compress it again"


def verify_file(path: str) -> Iterator[Verdict]:
    """Check a `.drt` file, or an archive with no index. After damage, go on from the next recording that is found."""
    with open_file(path) as stream:
        if not os.fstat(stream.fileno()).st_size or stream.read(len(MAGIC)) == MAGIC:
            yield path, fault_of(path)
            return
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
            position, is_in_step = 0, True
            while position < len(content):
                space = content.find(b" " + MAGIC, position)
                before = content[max(position, space - MAX_KEY_BYTES) : max(space, 0)]
                key = _KEY_AT_END.findall(before)[0]
                if is_in_step and position + len(key) != space:
                    name = content[position : position + 80].partition(b" ")[0].decode(errors="replace")
                    remedy = "it is damaged, cut short or not an archive of compressed audio"
                    fault = f"{path}: no recording begins after byte {position}; {remedy}"
                    yield name if name and name.isprintable() else f"{path}:{position}", fault
                if space < 0:
                    return
                fault_found = fault_of(f"{path}:{space + 1}")
                # After damage, where a key begins is a guess, so the place stands for it.
                yield key.decode(errors="replace") if is_in_step else f"{path}:{space + 1}", fault_found
                position, is_in_step = _end_of(content, space + 1, is_whole=not fault_found)


def _end_of(content: mmap.mmap, offset: int, *, is_whole: bool) -> tuple[int, bool]:
    """Where to look for the next key, and whether it should begin just there."""
    end = offset + CompressedAudio.declared_bytes(content[offset : offset + 64])
    if is_whole or end == len(content) or re.match(rb"[^\0- ]+ " + MAGIC, content[end : end + MAX_KEY_BYTES]):
        return end, True
    return offset, False


def own_index(folder: Path) -> dict[str, str]:
    """Where each recording of the directory's own archive begins, at the archive's present path."""
    finder = ArchiveFinder(folder)
    return {key: finder(place) for key, place in read_map(folder / INDEX).items()} if (folder / INDEX).is_file() else {}


def check_pipes(data: DataDir) -> Iterator[str]:
    """Raise if Kaldi, which takes `wav.scp` as it is written, would not get the recordings. Yield lesser doubts."""
    script, mend = data.path / "wav.scp", fix_hint(data.path)
    written = read_map(script) if "wav.scp" in data.tables else {}
    copied, commands = None, set[str]()
    for key, value in sorted(written.items()):
        if not ((pipe := parse_pipe(value)) and (actual := parse_pipe(data.tables["wav.scp"][key]))):
            continue
        commands.add(pipe.command)
        archive, found = split_offset(pipe.place)[0], _checksum_at(pipe.place)
        if pipe != actual:
            if found != _checksum_at(actual.place):
                raise SparsekitError(f"{script}: {key}: names {archive}, but the archive has moved; {mend}")
            copied = archive
        if pipe.checksum and found != pipe.checksum and os.path.exists(archive):
            raise SparsekitError(f"{script}: {key}: {pipe.place} is not this recording; {REPLACED}")
    if copied:
        yield f"{script}: Kaldi would read {copied}, and not the copy of it that is here; {mend}"
    for command in filter(_is_gone, sorted(commands)):
        raise SparsekitError(f"{script}: runs {command}, which is not on this machine; {mend}")


def mend_pipes(data: DataDir) -> DataDir:
    """The data with a decoder that is on this machine. A directory of version 0.1 also gets checksums and durations."""
    pipes = {key: pipe for key, value in data.tables.get("wav.scp", {}).items() if (pipe := parse_pipe(value))}
    if not pipes:
        return data
    nameable_folder(data.path)
    own, gone = set(own_index(data.path).values()), set(filter(_is_gone, {pipe.command for pipe in pipes.values()}))
    values, seconds = dict(data.tables["wav.scp"]), {}
    for key, pipe in pipes.items():
        mended = pipe._replace(command=installed_command()) if pipe.command in gone else pipe
        if pipe.place in own and not pipe.checksum:
            try:
                stored = read_stored(pipe.place)
                mended, seconds[key] = mended._replace(checksum=stored.checksum), stored.length / stored.rate
            except SparsekitError as error:
                log.warning("%s: %s", key, error)
        if mended != pipe:
            values[key] = str(mended)
    durations = duration_tables(data, seconds) if len(seconds) == len(values) else {}
    return replace(data, tables=durations | data.tables | {"wav.scp": values})


def _checksum_at(place: str) -> str | None:
    archive, offset = split_offset(place)
    return declared_checksum(archive, offset or 0)


def _is_gone(command: str) -> bool:
    return os.path.isabs(command) and not os.access(command, os.X_OK)
