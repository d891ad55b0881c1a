"""TIMIT in either letter case, its Kaggle copy and its sample; and its phone sets."""

import re
from pathlib import Path

from sparsekit.corpora.corpus import Corpus, Utterance, data_from, gender_of
from sparsekit.data.datadir_checks import speaker_id
from sparsekit.errors import SparsekitError
from sparsekit.io.labels import TimedLabel, read_timit_labels
from sparsekit.io.text import read_lines

CORE_TEST_SPEAKERS = frozenset(
    "mdab0 mwbt0 felc0 mtas1 mwew0 fpas0 mjmp0 mlnt0 fpkt0 mlll0 mtls0 fjlm0 "  # noqa: SIM905
    "mbpm0 mklt0 fnlp0 mcmj0 mjdh0 fmgd0 mgrt0 mnjm0 fdhc0 mjln0 mpam0 fmld0".split()
)
_TO_48 = {"ax-h": "ax", "axr": "er", "em": "m", "eng": "ng", "hv": "hh", "nx": "n", "ux": "uw", "h#": "sil"}
_TO_48 |= {"pau": "sil", "bcl": "vcl", "dcl": "vcl", "gcl": "vcl", "kcl": "cl", "pcl": "cl", "tcl": "cl"}
_TO_39 = {"ao": "aa", "ax": "ah", "el": "l", "en": "n", "ix": "ih", "zh": "sh", "cl": "sil", "vcl": "sil", "epi": "sil"}
_AUDIO_SUFFIXES = (".wav", ".wav.wav", ".sph", ".flac")


def read_timit(root: Path, files: list[Path]) -> Corpus | None:
    by_name = {(file.parent, file.name.lower()): file for file in files}
    utterances, labels = [], list[TimedLabel]()
    for phones in (file for file in files if file.suffix.lower() == ".phn"):
        folder, sentence = phones.parent, phones.stem.lower()
        twins = [by_name[name] for suffix in _AUDIO_SUFFIXES if (name := (folder, sentence + suffix)) in by_name]
        if not twins:
            raise SparsekitError(f"{phones}: has no audio file beside it; copy the corpus again")
        speaker = speaker_id(folder.name.lower().rpartition("-")[2])
        above = [name.lower() for name in folder.absolute().parts[-3:]]
        region = re.search(r"\bdr\d\b", " ".join(above[-2:]))
        half = above[0] if above[0] in ("train", "test") else ""
        part = "unused" if half == "test" and speaker not in CORE_TEST_SPEAKERS else half
        key, text = f"{speaker}_{sentence}", _words(by_name.get((folder, f"{sentence}.wrd")))
        utterances.append(
            Utterance(key, key, twins[0], speaker, text, part, gender_of(speaker), region[0] if region else "")
        )
        if not (own := list(read_timit_labels(phones, key))):
            raise SparsekitError(f"{phones}: is empty; copy the corpus again")
        labels += own
    return Corpus(data_from("timit", root, utterances), labels) if utterances else None


def _words(path: Path | None) -> str:
    return " ".join(line.split()[-1] for _, line in read_lines(path)) if path else ""


def fold_phone(phone: TimedLabel, size: int) -> str | None:
    """A phone's class among 48 or 39. The glottal stop has none, nor has any phone of the shared SA sentences."""
    label = phone.label.lower()
    if label == "q" or re.search(r"[_-]sa[12]$", phone.recording.lower()):
        return None
    label = _TO_48.get(label, label)
    return label if size == 48 else _TO_39.get(label, label)
