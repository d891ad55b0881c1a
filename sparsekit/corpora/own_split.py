"""A user's own split: one corpus to train on and another to test on, as one directory."""

from dataclasses import replace

from sparsekit.corpora.corpus import LABELS_FILE, LEXICON_FILE, Corpus
from sparsekit.data.datadir import DataDir, Segment, format_segment
from sparsekit.data.leaks import check_speakers_share_no_audio
from sparsekit.data.splits import originals
from sparsekit.data.timing import TIMING, UNTIMED
from sparsekit.io.labels import Lexicon, TimedLabel, read_ctm, read_lexicon

_SUFFIX = "-test"


def with_test_set(corpus: Corpus, more: Corpus) -> Corpus:
    """Join two measured corpora, told apart in `utt2part`. If they share keys, all of `more`'s get a suffix."""
    sides = [side.without_features() for side in (corpus.data, more.data)]
    if any("segments" in side.tables for side in sides):
        for side in (side for side in sides if "segments" not in side.tables):
            side.tables["segments"] = {
                key: format_segment(Segment(key, 0, float(seconds))) for key, seconds in side.table("utt2dur").items()
            }
            side.tables[TIMING] = dict.fromkeys(side.utt2spk, UNTIMED)
    (train, test), test_labels = sides, _labels(more)
    waves = train.tables["wav.scp"]
    if train.utt2spk.keys() & test.utt2spk.keys() or any(
        waves.get(key, value) != value for key, value in test.tables["wav.scp"].items()
    ):
        test = _renamed(test, _SUFFIX)
        test_labels = [unit._replace(recording=unit.recording + _SUFFIX) for unit in test_labels]
    names = (train.tables.keys() & test.tables.keys() | ({TIMING} & (train.tables | test.tables).keys())) - {"utt2fold"}
    tables = {name: train.tables.get(name, {}) | test.tables.get(name, {}) for name in names}
    if "utt2uniq" in train.tables | test.tables:
        tables["utt2uniq"] = originals(train) | originals(test)
    tables["utt2part"] = dict.fromkeys(train.utt2spk, "train") | dict.fromkeys(test.utt2spk, "test")
    joined = DataDir(tables, dict(train.notes), train.path)
    check_speakers_share_no_audio(replace(joined, tables=tables | {"utt2spk": tables["utt2part"]}))
    return Corpus(joined, _labels(corpus) + test_labels, _lexicon(more) | _lexicon(corpus))


def _labels(corpus: Corpus) -> list[TimedLabel]:
    own = corpus.data.path / LABELS_FILE
    return corpus.labels or (read_ctm(own) if own.is_file() else [])


def _lexicon(corpus: Corpus) -> Lexicon:
    own = corpus.data.path / LEXICON_FILE
    return corpus.lexicon or (read_lexicon(own) if own.is_file() else {})


def _renamed(data: DataDir, suffix: str) -> DataDir:
    """Utterances and recordings get the suffix. Speakers do not, unless they are only the utterances again."""
    tables = {
        name: {key + suffix * (data.key_kind(name) != "speaker"): value for key, value in table.items()}
        for name, table in data.tables.items()
        if name not in ("utt2name", "utt2uniq")
    }
    if "segments" in tables:
        tables["segments"] = {key: value.replace(" ", f"{suffix} ", 1) for key, value in tables["segments"].items()}
    if all(key == speaker for key, speaker in data.utt2spk.items()):
        tables["utt2spk"] = {key: key for key in tables["utt2spk"]}
    return DataDir(tables, data.notes, data.path)
