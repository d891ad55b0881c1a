"""Speech to align, with its transcripts: a corpus's own, a table's, or those in files beside the audio."""

import os
from collections.abc import Sequence
from pathlib import Path

from sparsekit.corpora.clips import SHEET_SUFFIXES, read_clip_sheet
from sparsekit.corpora.corpus import Corpus
from sparsekit.corpora.inputs import list_audio
from sparsekit.corpora.layouts import read_corpus, recognise_layout
from sparsekit.data.datadir import DataDir, Segment, format_segment
from sparsekit.errors import SparsekitError
from sparsekit.io.labels import class_name
from sparsekit.io.manifest import Manifests
from sparsekit.io.streams import walk_files
from sparsekit.io.text import read_lines, read_map
from sparsekit.io.textgrid import Intervals, read_tiers

_TEXT_SUFFIXES, _GRID_SUFFIXES = (".lab", ".txt", ".LAB", ".TXT"), (".TextGrid", ".textgrid", ".TEXTGRID")
_LABELLERS = ("align-data", "find-units")


def read_transcribed(words: Sequence[str], text_path: str = "") -> Corpus:
    """Utterances with a `text`: that of `text_path`, the listing's own, or a `.lab`, `.txt` or TextGrid beside each."""
    root = Path(words[0])
    if len(words) == 1 and not text_path and root.exists():
        if root.suffix.lower() in SHEET_SUFFIXES:
            return Corpus(read_clip_sheet(root, texts=("text", "label")))
        if (root / "utt2spk").exists():
            return read_corpus(root)
        if root.is_dir() and (corpus := recognise_layout(root, walk_files(root))):
            return corpus
    data = list_audio(*words)
    if text_path:
        given = read_map(text_path)
        data.tables["text"] = {key: given.get(key, "") for key in data.utt2spk}
    elif "text" not in data.tables:
        data = _with_transcripts_beside(data)
    if not any(data.tables["text"].values()):
        raise SparsekitError(
            f"{data.path}: has no transcripts; put a .txt, .lab or TextGrid beside each file, or pass --text"
        )
    return Corpus(data)


def read_pretraining_speech(word: str) -> DataDir:
    """All the audio that a word names, with `text` where a corpus has it, and Common Voice's language."""
    data, root = list_audio(word), Path(word)
    if "text" not in data.tables and root.is_dir() and (corpus := recognise_layout(root, walk_files(root))):
        texts = {corpus.data.table("wav.scp")[key]: text for key, text in corpus.data.table("text").items()}
        data.tables["text"] = {key: texts.get(audio, "") for key, audio in data.table("wav.scp").items()}
        if corpus.data.notes["corpus"] == "common-voice":
            data.tables["utt2lang"] = {
                key: Path(audio).parent.parent.name for key, audio in data.table("wav.scp").items()
            }
    return data


def _beside(audio: str, suffixes: Sequence[str], manifests: Manifests) -> Path | None:
    """Times that we wrote there ourselves are no transcript."""
    files = filter(os.path.isfile, map(Path(audio).with_suffix, suffixes))
    return next((file for file in files if getattr(manifests.unchanged(file), "command", "") not in _LABELLERS), None)


def _speakers_tiers(grid: Path) -> list[tuple[str, Intervals]]:
    """All but `notes`, as for Montreal's aligner, and but the tiers of an earlier alignment."""
    tiers = read_tiers(grid)
    kinds = [name.casefold().rpartition(" - ")[2] for name, _ in tiers]
    others = ("notes", "words", "phones", "cv") if "phones" in kinds else ("notes",)
    return [tier for tier, kind in zip(tiers, kinds, strict=True) if kind not in others]


def _with_transcripts_beside(data: DataDir) -> DataDir:
    """A text file is one utterance. In a TextGrid each tier is a speaker, and each labelled interval an utterance."""
    waves, rows = data.table("wav.scp"), dict[str, tuple[Segment, str, str]]()
    made = Manifests()
    for recording, audio in waves.items():
        if (text := _beside(audio, _TEXT_SUFFIXES, made)) or not (grid := _beside(audio, _GRID_SUFFIXES, made)):
            said = " ".join(line.strip() for _, line in read_lines(text)) if text else ""
            rows[recording] = Segment(recording), recording, said
            continue
        tiers = _speakers_tiers(grid)
        found = [
            (class_name(name) or "speaker", *each) for name, intervals in tiers for each in intervals if each[2].strip()
        ]
        for number, (speaker, start, end, said) in enumerate(found, 1):
            rows[f"{recording}-{speaker}-{number:05}"] = Segment(recording, start, end), speaker, " ".join(said.split())
        if not found:
            rows[recording] = Segment(recording), recording, ""
    tables = {"wav.scp": waves, "utt2spk": {key: row[1] for key, row in rows.items()}}
    tables["text"] = {key: row[2] for key, row in rows.items()}
    if rows.keys() != waves.keys():
        tables["segments"] = {key: format_segment(row[0]) for key, row in rows.items()}
    return DataDir(tables, path=data.path)
