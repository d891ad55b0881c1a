"""Mozilla Common Voice, of any release: its read sentences, or its spontaneous speech."""

import re
from pathlib import Path

from sparsekit.corpora.corpus import Corpus, Utterance, data_from
from sparsekit.corpora.transcripts import words_of
from sparsekit.data.datadir_checks import speaker_id
from sparsekit.errors import SparsekitError
from sparsekit.io.spreadsheets import read_tsv

_EVENT = re.compile(r"\[[^]]*\]")  # such as [disfluency] and [noise]
_SPEAKER_CHARACTERS = 16  # of a client's 128


def read_common_voice(root: Path, files: list[Path]) -> Corpus | None:
    lists = [file for file in files if file.name.lower() == "validated.tsv"]
    lists = lists or [file for file in files if file.name.lower() in ("train.tsv", "dev.tsv", "test.tsv")]
    return _read(root, lists, ("client_id", "path", "sentence"), "clips")


def read_spontaneous_speech(root: Path, files: list[Path]) -> Corpus | None:
    """Many of its clips have no transcription yet, and so an empty text."""
    lists = [file for file in files if file.match("ss-corpus-*.tsv", case_sensitive=False)]
    return _read(root, lists, ("client_id", "audio_file", "transcription"), "audios")


def _read(root: Path, lists: list[Path], columns: tuple[str, str, str], clips: str) -> Corpus | None:
    if not lists:
        return None
    if len(languages := sorted({str(file.parent) for file in lists})) > 1:
        raise SparsekitError(f"{root}: holds {len(languages)} languages; pass one's folder, such as {languages[0]}")
    rows = [row for file in lists for row in read_tsv(file, columns)]
    clients = {client for _, (client, _, _) in rows}
    width = _SPEAKER_CHARACTERS if len({client[:_SPEAKER_CHARACTERS] for client in clients}) == len(clients) else None
    utterances = []
    for place, (client, name, sentence) in rows:
        if not (client and name):
            raise SparsekitError(f"{place}: its client_id or {columns[1]} is empty; fill it in or remove the row")
        clip = lists[0].parent / clips / (name if Path(name).suffix else f"{name}.mp3")
        speaker, name = speaker_id(client[:width]), "_".join(clip.stem.split())
        words = words_of(_EVENT.sub(" ", sentence) if "transcription" in columns else sentence)
        utterances.append(Utterance(f"{speaker}-{name}", name, clip, speaker, " ".join(words)))
    return Corpus(data_from("common-voice", root, utterances))
