"""List the public sets that the shipped encoder learned from, as docs/encoder.md names them.

Writes the data directories `train` and `held_out`, with no speaker ids, and `noises.scp` and `rooms.scp`.
Each option is the folder of one set; those left out are not used.
"""

import argparse
import zlib
from collections.abc import Iterator
from pathlib import Path

from sparsekit.data.datadir import DataDir
from sparsekit.io.spreadsheets import read_tsv
from sparsekit.io.text import read_map, write_map

TEST_LANGUAGES = ("hi",)
HELD_OUT_LANGUAGES = ("eu", "id", "pl", "tr")
HELD_OUT_ONE_IN = 25  # of the English utterances with a transcript
SHARE_ALIKE_NOISES = ("white-noise", "pink-noise")
Entry = tuple[Path, str, str]  # audio, language and transcript


def common_voice(folder: Path, language: str) -> Iterator[Entry]:
    """Unchecked and rejected readings keep their sentences too, since labelling drops the words that do not fit."""
    sheets = (folder / f"{name}.tsv" for name in ("validated", "other", "invalidated"))
    texts = dict(row for sheet in sheets if sheet.exists() for _, row in read_tsv(sheet, ("path", "sentence")))
    return ((clip, language, texts.get(clip.name, "")) for clip in (folder / "clips").glob("*.mp3"))


def librispeech(folder: Path) -> Iterator[Entry]:
    texts = {key: text for file in folder.rglob("*.trans.txt") for key, text in read_map(file).items()}
    return ((file, "en", texts.get(file.stem, "")) for file in folder.rglob("*.flac"))


def entries(args: argparse.Namespace) -> Iterator[Entry]:
    for folder, language in ((args.english, "en"), (args.persian, "fa")):
        yield from common_voice(folder, language) if folder else ()
    for sheet in args.languages.glob("*/validated.tsv") if args.languages else ():
        if sheet.parent.name not in TEST_LANGUAGES:
            yield from common_voice(sheet.parent, sheet.parent.name)
    for folder in args.librispeech:
        yield from librispeech(folder)
    yield from ((file, "en", "") for file in (args.commands.rglob("*.wav") if args.commands else ()))


def is_held_out(audio: Path, language: str, text: str) -> bool:
    is_drawn = zlib.crc32(audio.stem.encode()) % HELD_OUT_ONE_IN == 0
    return language in HELD_OUT_LANGUAGES or (language == "en" and bool(text) and is_drawn)


def write_data(folder: Path, chosen: list[Entry]) -> None:
    found = {f"{language}-{audio.stem}": (str(audio.absolute()), language, text) for audio, language, text in chosen}
    names = ("wav.scp", "utt2lang", "text")
    tables = {name: {key: entry[at] for key, entry in found.items()} for at, name in enumerate(names)}
    DataDir(tables | {"utt2spk": {key: key for key in found}}).write(folder)


def write_sounds(path: Path, files: list[Path]) -> None:
    write_map(path, {f"{path.stem}{number:03}": str(file.absolute()) for number, file in enumerate(sorted(files))})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--english", type=Path, help="Common Voice English, with its clips/")
    parser.add_argument("--persian", type=Path, help="Common Voice Persian, with its clips/")
    parser.add_argument("--languages", type=Path, help="Common Voice, with a folder for each language")
    parser.add_argument("--librispeech", type=Path, nargs="*", default=[], help="Parts of LibriSpeech, not dev-clean")
    parser.add_argument("--commands", type=Path, help="The speech of Picovoice's speech-to-intent benchmark")
    parser.add_argument("--noises", type=Path, help="Blanket's sounds")
    parser.add_argument("--rooms", type=Path, help="IR-Library's residential rooms")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    found = sorted(entries(args))
    args.out.mkdir(parents=True, exist_ok=True)
    write_data(args.out / "train", [entry for entry in found if not is_held_out(*entry)])
    write_data(args.out / "held_out", [entry for entry in found if is_held_out(*entry)])
    if args.noises:
        noises = [file for file in args.noises.glob("*.ogg") if file.stem not in SHARE_ALIKE_NOISES]
        write_sounds(args.out / "noises.scp", noises)
    if args.rooms:
        write_sounds(args.out / "rooms.scp", list(args.rooms.rglob("*.wav")))


if __name__ == "__main__":
    main()
