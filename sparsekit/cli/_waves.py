"""What the binaries that turn audio into frames share."""

import itertools
import logging
import zlib
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import ExitStack

import numpy as np

from sparsekit.cli._options import Args, Parser, settings_from
from sparsekit.cli._streaming import Tally, progress
from sparsekit.corpora.inputs import ONE_AUDIO_HELP, read_clips
from sparsekit.data.recordings import mono_blocks
from sparsekit.errors import SparsekitError, located
from sparsekit.features.frontends import FrontEnd
from sparsekit.features.transforms import subtract_mean
from sparsekit.io.audio import Audio
from sparsekit.io.long_arrays import Rows
from sparsekit.io.objects import read_words, write_word
from sparsekit.io.tables import RandomAccessTable
from sparsekit.io.text import parse_number
from sparsekit.io.writer import TableWriter

log = logging.getLogger(__name__)

Recordings = Iterable[tuple[str, Iterable[np.ndarray]]]


def add_wave_arguments(parser: Parser) -> None:
    parser.option("--allow-downsample", False, "Resample audio whose rate is above --sample-frequency")
    parser.option("--allow-upsample", False, "Resample audio whose rate is below --sample-frequency")
    parser.option(
        "--channel", -1, "Channel to use, from 0; -1 expects mono, and warns and takes the first otherwise", minimum=-1
    )
    parser.option("--dither", 0.0, "Deviation of Gaussian noise added to the samples, seeded by the key", minimum=0)
    parser.option("--max-feature-vectors", -1, "Ignored, as by Kaldi's own binaries, which are not online")
    parser.option("--min-duration", 0.0, "Skip recordings shorter than this, in seconds")
    parser.option("--write-utt2dur", "", "Wspecifier for each recording's duration, in seconds")
    parser.positional("wav-rspecifier", ONE_AUDIO_HELP)
    parser.positional("feats-wspecifier", "Where the frames go")


def write_frames(args: Args, compute: Callable[[Recordings], Iterable[tuple[str, Sized]]]) -> None:
    """Stream the audio through `compute`, which takes each recording as blocks of samples."""
    tally, seconds = Tally(), {}

    def recordings() -> Recordings:
        for key, audio in progress(read_clips(args.wav_rspecifier)):
            if audio.length < args.min_duration * audio.rate:
                log.info("%s: shorter than --min-duration; left out", key)
                continue
            seconds[key] = audio.length / audio.rate
            yield key, _blocks(key, audio, args)

    with ExitStack() as outputs:
        writer = outputs.enter_context(TableWriter(args.feats_wspecifier))
        durations = outputs.enter_context(TableWriter(args.write_utt2dur, write_word)) if args.write_utt2dur else None
        for key, frames in compute(recordings()):
            duration = seconds.pop(key, None)
            if duration is None:
                raise SparsekitError(f"{args.wav_rspecifier}: {key} is listed twice; keep one entry")
            if not len(frames):
                tally.skip(key, f"lasts {duration:g} s, less than a frame")
                continue
            writer[key] = frames
            if durations is not None:
                durations[key] = duration
            tally.written, tally.dim = tally.written + 1, getattr(frames, "shape", (0,))[-1]
        tally.check(args.wav_rspecifier)


def _blocks(key: str, audio: Audio, args: Args) -> Iterator[np.ndarray]:
    rate = args.sample_frequency
    with located(f"{args.wav_rspecifier}: {key}"):
        if audio.rate != rate and not (args.allow_downsample if audio.rate > rate else args.allow_upsample):
            remedy = f"--sample-frequency={audio.rate} or --allow-{'down' if audio.rate > rate else 'up'}sample"
            raise SparsekitError(f"is sampled at {audio.rate} Hz, not {rate:g}; pass {remedy}")
        rng = np.random.default_rng(zlib.crc32(key.encode())) if args.dither else None
        for block in mono_blocks(audio, rate, None if args.channel == -1 else args.channel):
            yield block + args.dither * rng.standard_normal(len(block), np.float32) if rng else block


def add_front_end_arguments(parser: Parser, front_end: type[FrontEnd]) -> None:
    parser.options_of(front_end)
    parser.option("--subtract-mean", False, "Subtract each recording's mean")
    parser.option("--vtln-map", "", "Rspecifier of a text table of warp factors, by utterance or by speaker")
    parser.option("--utt2spk", "", "Rspecifier of speakers, for a --vtln-map by speaker")
    parser.option("--output-format", "kaldi", "Format of the output", choices=["kaldi"])
    add_wave_arguments(parser)


def run_front_end(args: Args, front_end: type[FrontEnd]) -> None:
    run_warped(args, lambda warp: settings_from(args, front_end, vtln_warp=warp).compute_many)


def run_warped(args: Args, front_end: Callable[[float], Callable[[Recordings], Iterable[tuple[str, Rows]]]]) -> None:
    """`front_end` gives the computation for a factor of vocal tract length normalisation."""
    front_ends = {args.vtln_warp: front_end(args.vtln_warp)}
    warps = RandomAccessTable(args.vtln_map, read_words) if args.vtln_map else None
    speakers = RandomAccessTable(args.utt2spk, read_words) if args.utt2spk else None

    def warp_of(recording: tuple[str, object]) -> float:
        if warps is None:
            return args.vtln_warp
        owner = " ".join(speakers[recording[0]]) if speakers else recording[0]
        return parse_number(" ".join(warps[owner]), f"{args.vtln_map}: {owner}")

    def compute(recordings: Recordings) -> Iterator[tuple[str, Rows]]:
        for warp, group in itertools.groupby(recordings, warp_of):
            if warp not in front_ends:
                front_ends[warp] = front_end(warp)
            for key, features in front_ends[warp](group):
                yield key, subtract_mean(features) if args.subtract_mean else features

    write_frames(args, compute)
