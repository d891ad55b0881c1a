"""What the binaries that compress audio share."""

import logging
from collections.abc import Iterable, Iterator

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import progress
from sparsekit.codec.registry import CODECS, DEFAULT_CODEC, DEFAULT_RATIO, Codec, find_codec
from sparsekit.codec.stream import encode_blocks, stored_ratio
from sparsekit.data.compressed_dir import key_bytes
from sparsekit.data.datadir import DataDir
from sparsekit.data.recordings import open_recording
from sparsekit.errors import SparsekitError, located
from sparsekit.io.audio import Audio, fit_for_pcm16
from sparsekit.io.compressed_audio import CompressedAudio

log = logging.getLogger(__name__)


def add_codec_options(parser: Parser) -> None:
    parser.option("--codec", DEFAULT_CODEC, f"One of: {', '.join(CODECS)}")
    parser.option(
        "--ratio", "", f"16-bit PCM bytes over stored bytes, for adaptive and opus (default: {DEFAULT_RATIO:g})"
    )


def chosen_codec(args: Args) -> Codec:
    try:
        ratio = float(args.ratio) if args.ratio else None
    except ValueError:
        raise SparsekitError(f"--ratio is '{args.ratio}'; give one number, such as 8 for 8:1") from None
    return find_codec(args.codec, ratio)


def open_recordings(data: DataDir) -> Iterator[tuple[str, Audio]]:
    for key, value in sorted(data.table("wav.scp").items()):
        with located(f"{data.path}/wav.scp: {key}"):
            audio = open_recording(value)
        yield key, audio


def compress_each(
    recordings: Iterable[tuple[str, Audio]], codec: Codec, source: str, *, keyed: bool = True
) -> Iterator[tuple[str, CompressedAudio]]:
    """Compress a stream of recordings, naming those that miss the ratio, and end with the totals."""
    count = missed = before = after = 0
    for key, audio in progress(recordings):
        extra = key_bytes(key) if keyed else 0
        with located(f"{source}: {key}" if keyed else source):
            stored = encode_blocks(fit_for_pcm16(audio).blocks(), audio.rate, audio.channels, codec, key_bytes=extra)
        if (ratio := stored_ratio(stored, extra)) < (codec.ratio or 0):
            log.warning(
                "%s: %d samples cannot reach the ratio %g; stored at %.3g", key, stored.length, codec.ratio, ratio
            )
            missed += 1
        count += 1
        before += 2 * stored.length * stored.channels
        after += stored.stored_bytes + extra
        yield key, stored
    if not count:
        raise SparsekitError(f"{source}: has no entries; check what made it")
    shortfall = f"; {missed} fell short of {codec.ratio:g}" if missed else ""
    log.info("Stored %d recordings in %d bytes, a ratio of %.3f%s", count, after, before / after, shortfall)
