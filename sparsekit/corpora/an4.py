"""CMU's AN4: its layout, and its download."""

import hashlib
import http.client
import shutil
import tarfile
import tempfile
import urllib.request
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from sparsekit.corpora.corpus import Corpus, Utterance, data_from, gender_of
from sparsekit.data.datadir_checks import speaker_id
from sparsekit.errors import SparsekitError
from sparsekit.io.labels import read_lexicon
from sparsekit.io.streams import atomic_directory
from sparsekit.io.text import read_lines

COMMIT = "b567d132f43304e70a2b2eca6077f22255311812"
URL = f"https://github.com/cmusphinx/an4/archive/{COMMIT}.tar.gz"
# Of the files that we read, not of the archive, whose bytes the host does not keep stable.
DIGEST = "0b891fad0c04b85943ee790e800bdbbb27b42f85f45dbaf5bacef609ad15bbd6"
_MAX_BYTES = 1 << 29
_NEEDED = ("etc/an4.dic", "etc/an4_train.transcription", "etc/an4_test.transcription")


def read_an4(root: Path, files: list[Path]) -> Corpus | None:
    transcripts = [file for file in files if file.suffix.lower() == ".transcription"]
    if not transcripts:
        return None
    audio = {file.stem.lower(): file for file in files if file.suffix.lower() in (".wav", ".sph", ".flac")}
    utterances = [utterance for transcript in transcripts for utterance in _read_transcript(transcript, audio)]
    lexicons = [file for file in files if file.suffix.lower() == ".dic"]
    return Corpus(data_from("an4", root, utterances), lexicon=read_lexicon(lexicons[0]) if lexicons else {})


def _read_transcript(path: Path, audio: dict[str, Path]) -> Iterator[Utterance]:
    for place, line in read_lines(path):
        *words, name = line.split()
        name = name.strip("()")
        if name.lower() not in audio:
            raise SparsekitError(f"{place}: there is no audio file named {name}; copy the corpus again")
        speaker = speaker_id(audio[name.lower()].parent.name.lower())
        text = " ".join(word for word in words if word.lower() not in ("<s>", "</s>", "<sil>"))
        yield Utterance(f"{speaker}-{name}", name, audio[name.lower()], speaker, text, gender=gender_of(speaker))


def _is_needed(name: str) -> bool:
    return name in _NEEDED or (name.startswith("wav/") and name.endswith(".wav"))


def content_digest(root: Path) -> str:
    digest = hashlib.sha256()
    for name in sorted(filter(_is_needed, (file.relative_to(root).as_posix() for file in root.rglob("*")))):
        digest.update(name.encode() + hashlib.sha256((root / name).read_bytes()).digest())
    return digest.hexdigest()


def download_an4(target: Path, url: str = URL, digest: str = DIGEST) -> None:
    """Fetch the corpus into `target`, unless it is there and whole."""
    if target.is_dir() and any(target.iterdir()):
        if content_digest(target) != digest:
            raise SparsekitError(f"{target}: holds something other than AN4; remove it, or name another folder")
        return
    try:
        with urllib.request.urlopen(url, timeout=30) as response, tempfile.TemporaryFile() as download:
            while download.tell() <= _MAX_BYTES and (chunk := response.read(1 << 20)):
                download.write(chunk)
            download.seek(0)
            with tarfile.open(fileobj=download) as archive, atomic_directory(target) as folder:
                _unpack(archive, folder)
                if content_digest(folder) != digest:
                    raise tarfile.ReadError("its content is not the expected one")
    except (OSError, EOFError, tarfile.TarError, http.client.HTTPException) as error:
        raise SparsekitError(
            f"cannot get AN4 from {url} ({error}); unpack a copy yourself and pass its folder: --corpus /path/to/an4"
        ) from None


def _unpack(archive: tarfile.TarFile, folder: Path) -> None:
    total = 0
    for member in archive:
        parts = PurePosixPath(member.name).parts[1:]
        name, total = "/".join(parts), total + member.size
        if total > _MAX_BYTES:
            raise tarfile.ReadError(f"it unpacks to over {_MAX_BYTES >> 20} MB")
        source = archive.extractfile(member) if member.isfile() and ".." not in parts else None
        if source and (_is_needed(name) or name == "LICENSE"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with open(folder / name, "wb") as copy:
                shutil.copyfileobj(source, copy)
