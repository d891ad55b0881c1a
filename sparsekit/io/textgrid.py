"""Praat's TextGrids, in long or short text form, through praatio."""

import codecs
import io
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path

lazy from praatio.data_classes.interval_tier import IntervalTier
lazy from praatio.utilities.errors import TextgridStateError
lazy from praatio.utilities.textgrid_io import getTextgridAsStr, parseTextgridStr

from sparsekit.errors import SparsekitError
from sparsekit.io.streams import open_file
from sparsekit.io.text import decode_lines, parse_number

Intervals = list[tuple[float, float, str]]  # the start, end and label of each

CONFIDENCE_TIER = "confidence"
_TIME = re.compile(r'^([^"\n]*= *| *)(-?\d+\.?\d*(?:[eE][-+]?\d{1,3})?)[ \t]*$', re.MULTILINE)
_TIER_SIZE = re.compile(r'"IntervalTier"(?:.*\n){4}\D*(\d+)')


def _plain_text(path: Path) -> str:
    """The text as praatio needs it, which otherwise stops early without a word: whole lines, and plain numbers."""

    def plain(match: re.Match[str]) -> str:
        if (time := Decimal(match[2])) < 0:  # praatio would drop the sign
            raise SparsekitError(f"{path}: has the time {match[2]}; shift its times to start at 0")
        return f"{match[1]}{time:f}" if "e" in match[2].lower() else match[0]

    with open_file(path) as stream:
        data = stream.read()
    if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)):  # how Praat saves what is not ASCII
        data = data.decode("utf-16", errors="replace").encode()
    first, second, *rest = [line.strip() for _, line in decode_lines(io.BytesIO(data), path)] + ["", ""]
    return _TIME.sub(plain, "\n".join([first, second, "", *rest]))


def _interval_tiers(path: Path) -> list[tuple[str, Intervals]]:
    text = _plain_text(path)
    try:
        tiers = [each for each in parseTextgridStr(text, True)["tiers"] if each["class"] == "IntervalTier"]
    except Exception as error:  # praatio lets its parser's own errors through
        raise SparsekitError(f"{path}: is not a TextGrid in text form ({error}); save it again from Praat") from None
    for each, size in zip(tiers, _TIER_SIZE.findall(text), strict=False):
        if len(each["entries"]) < int(size):
            raise SparsekitError(
                f"{path}: the tier {each['name']} holds {len(each['entries'])} of its {size} intervals; "
                "it was cut short, so save it again from Praat"
            )
    place = str(path)
    return [
        (
            each["name"],
            [(parse_number(start, place), parse_number(end, place), text) for start, end, text in each["entries"]],
        )
        for each in tiers
    ]


def read_tiers(path: Path) -> list[tuple[str, Intervals]]:
    """The name and intervals of each interval tier, but for those in which we give confidences."""
    return [tier for tier in _interval_tiers(path) if tier[0].rpartition(" ")[2] != CONFIDENCE_TIER]


def read_intervals(path: Path, tier: str) -> Intervals:
    """Those of the named tier, or of the only interval tier."""
    tiers = _interval_tiers(path)
    chosen = [each for each in tiers if each[0].casefold() == tier.casefold()] if tier else read_tiers(path)
    if len(chosen) != 1:
        names = ", ".join(name for name, _ in tiers) or "none"
        raise SparsekitError(f"{path}: its interval tiers are: {names}; name one with --tier")
    return chosen[0][1]


def format_textgrid(tiers: Mapping[str, Sequence[tuple[float, float, str]]], seconds: float) -> str:
    """The long text form of interval tiers over a recording of `seconds`."""
    rounded = {
        name: [(round(start, 6), round(end, 6), label) for start, end, label in tier] for name, tier in tiers.items()
    }
    span = {"xmin": 0.0, "xmax": max([seconds, *(end for tier in rounded.values() for _, end, _ in tier)])}
    try:
        checked = [IntervalTier(name, tier, *span.values()) for name, tier in rounded.items()]
    except TextgridStateError:
        raise SparsekitError("its labels overlap, which a TextGrid's tier cannot hold; write a CTM") from None
    parts = [span | {"class": tier.tierType, "name": tier.name, "entries": list(tier.entries)} for tier in checked]
    return getTextgridAsStr(span | {"tiers": parts}, "long_textgrid", includeBlankSpaces=True)
