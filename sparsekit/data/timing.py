"""Whether an utterance's times were given, or are still to be found by trimming the quiet around it."""

from sparsekit.data.datadir import DataDir

# The table lists only the exceptions among the lines of `segments`.
TIMING = "utt2timing"
GIVEN, UNTIMED, TRIMMED = "given", "none", "trimmed"


def timing_of(data: DataDir, key: str) -> str:
    """`GIVEN`; `UNTIMED` for a whole clip; or `TRIMMED` for its speech, which is heard without the rest of the clip."""
    return data.tables.get(TIMING, {}).get(key, GIVEN) if "segments" in data.tables else UNTIMED
