"""Alignments as annotations of whole recordings, for Praat and Audacity."""

from collections.abc import Iterable, Iterator, Mapping

from sparsekit.data.datadir import DataDir
from sparsekit.data.placing import utterance_stretches
from sparsekit.data.recordings import open_recording
from sparsekit.io.label_output import Annotation
from sparsekit.io.labels import TimedLabel

_TIERS = {"word": "words", "phone": "phones", "cv": "cv"}


def by_recording(data: DataDir, aligned: Iterable[tuple[str, Mapping[str, list[TimedLabel]]]]) -> Iterator[Annotation]:
    """Join utterances' units, given by level. Where a recording has several speakers, each gets their own tiers."""
    stretches, segments, keys_of = utterance_stretches(data), data.segments, dict[str, list[str]]()
    units = dict(aligned)
    for key in units:
        keys_of.setdefault(stretches[key].recording, []).append(key)
    for recording, keys in keys_of.items():
        is_shared, tiers = len({data.utt2spk[key] for key in keys}) > 1, dict[str, list[TimedLabel]]()
        for key in keys:
            start = stretches[key].start
            for level, labels in units[key].items():
                tier = tiers.setdefault(f"{data.utt2spk[key]} - " * is_shared + _TIERS[level], [])
                tier += [unit._replace(start=unit.start + start, end=unit.end + start) for unit in labels]
        audio = open_recording(data.table("wav.scp")[segments[keys[0]].recording])
        yield Annotation(recording, audio.length / audio.rate, tiers)
