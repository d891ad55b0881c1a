"""Compress one recording into a file, or a table of recordings into an archive.

e.g.: sparsekit compress-audio --ratio=8 talk.wav talk.drt
      sparsekit compress-audio --codec=lossless scp:wav.scp ark,scp:audio.ark,audio.scp
"""

from sparsekit.cli._compression import add_codec_options, chosen_codec, compress_each
from sparsekit.cli._options import Args, Parser
from sparsekit.corpora.inputs import ONE_AUDIO_HELP, open_one, read_clips
from sparsekit.io.compressed_audio import write_compressed
from sparsekit.io.outputs import expect_audio
from sparsekit.io.specifiers import is_table
from sparsekit.io.writer import TableWriter, write_object


def add_arguments(parser: Parser) -> None:
    add_codec_options(parser)
    parser.positional("audio-in", ONE_AUDIO_HELP)
    parser.positional("compressed-out", "A wspecifier, or one file")


def run(args: Args) -> None:
    codec, source, target = chosen_codec(args), args.audio_in, args.compressed_out
    expect_audio(target)
    if is_table(target):
        with TableWriter(target, write_compressed) as writer:
            for key, stored in compress_each(read_clips(source), codec, source, processes=args.nj):
                writer[key] = stored
    else:
        recordings = [(source, open_one(source))]
        for _, stored in compress_each(recordings, codec, source, processes=args.nj, keyed=False):
            write_object(target, stored, write_compressed)
