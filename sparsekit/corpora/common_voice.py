"""Mozilla Common Voice, of any release."""

from pathlib import Path

from sparsekit.corpora.corpus import Corpus, Utterance, data_from
from sparsekit.corpora.transcripts import words_of
from sparsekit.data.datadir_checks import speaker_id
from sparsekit.errors import SparsekitError
from sparsekit.io.spreadsheets import read_tsv

_SPEAKER_CHARACTERS = 16  # of a client's 128


def read_common_voice(root: Path, files: list[Path]) -> Corpus | None:
    lists = [file for file in files if file.name.lower() == "validated.tsv"]
    lists = lists or [file for file in files if file.name.lower() in ("train.tsv", "dev.tsv", "test.tsv")]
    if not lists:
        return None
    if len(languages := sorted({str(file.parent) for file in lists})) > 1:
        raise SparsekitError(f"{root}: holds {len(languages)} languages; pass one's folder, such as {languages[0]}")
    rows = [row for file in lists for row in read_tsv(file, ("client_id", "path", "sentence"))]
    clients = {client for _, (client, _, _) in rows}
    width = _SPEAKER_CHARACTERS if len({client[:_SPEAKER_CHARACTERS] for client in clients}) == len(clients) else None
    utterances = []
    for place, (client, name, sentence) in rows:
        if not (client and name):
            raise SparsekitError(f"{place}: its client_id or path is empty; fill it in or remove the row")
        clip = lists[0].parent / "clips" / (name if Path(name).suffix else f"{name}.mp3")
        speaker, name = speaker_id(client[:width]), "_".join(clip.stem.split())
        utterances.append(Utterance(f"{speaker}-{name}", name, clip, speaker, " ".join(words_of(sentence))))
    return Corpus(data_from("common-voice", root, utterances))
