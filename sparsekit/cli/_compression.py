"""What the binaries that compress audio share."""

import logging
from collections.abc import Iterable, Iterator

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import progress
from sparsekit.codec.parallel import run_jobs
from sparsekit.codec.registry import CODECS, DEFAULT_CODEC, DEFAULT_RATIO, LOSSLESS, Codec, find_codec
from sparsekit.codec.stream import ChunkJob, chunk_jobs, for_sample_format, stored_ratio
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
    parser.option("--nj", 1, "Processes that encode; the bytes are the same at any number", minimum=1)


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
    recordings: Iterable[tuple[str, Audio]], codec: Codec, source: str, *, processes: int, keyed: bool = True
) -> Iterator[tuple[str, CompressedAudio]]:
    """Compress a stream of recordings, naming those that miss the ratio, and end with the totals."""

    def jobs() -> Iterator[tuple[tuple[str, int, CompressedAudio], ChunkJob | None]]:
        """Each recording's chunks, and then None."""
        for key, audio in progress(recordings):
            extra, own_codec = key_bytes(key) if keyed else 0, for_sample_format(codec, audio.sample_format)
            with located(f"{source}: {key}" if keyed else source):
                tag = key, extra, CompressedAudio(own_codec.method, audio.rate, audio.channels)
                blocks = _exact_blocks(key, audio) if codec == LOSSLESS else fit_for_pcm16(audio).blocks()
                for job in chunk_jobs(blocks, audio.rate, audio.channels, own_codec, key_bytes=extra):
                    yield tag, job
            yield tag, None

    count = missed = before = after = 0
    for (key, extra, stored), chunk in run_jobs(jobs(), processes):
        if chunk is not None:
            stored.append(chunk)
            continue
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


def _exact_blocks(key: str, audio: Audio) -> Iterator[np.ndarray]:
    yield from audio.exact_blocks()
    try:
        fit_for_pcm16(audio)
    except SparsekitError as error:
        cause = str(error).partition(";")[0]
        log.warning("%s: is stored exactly, but Kaldi gets 16 bits from its pipe: it %s", key, cause)
