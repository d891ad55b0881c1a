"""Decode compressed audio to 16-bit WAV. Damage is found before any sample is written.

e.g.: sparsekit decompress-audio talk.drt talk.wav
      sparsekit decompress-audio audio.ark:12 - | play -
      sparsekit decompress-audio scp:audio.scp ark:waves.ark
"""

from sparsekit.cli._files_or_tables import are_tables
from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally, progress
from sparsekit.codec.kernels import expect_long_job
from sparsekit.codec.stream import write_decoded
from sparsekit.data.decode_pipe import read_stored
from sparsekit.data.moved_archives import ArchiveFinder
from sparsekit.errors import located
from sparsekit.io.compressed_audio import CompressedAudio
from sparsekit.io.tables import read_object, read_table
from sparsekit.io.writer import TableWriter, write_object


def add_arguments(parser: Parser) -> None:
    parser.option("--checksum", "", "Refuse any recording but the one with this checksum, as decode pipes do")
    parser.positional("compressed-in", "An rspecifier, or one file or ARCHIVE:OFFSET")
    parser.positional("wav-out", "A wspecifier, or one file")


def run(args: Args) -> None:
    source, target = args.compressed_in, args.wav_out
    if are_tables(source, target):
        tally, finder = Tally(), ArchiveFinder.for_table(source)
        with TableWriter(target, write_decoded) as writer:
            for key, stored in progress(
                read_table(source, CompressedAudio.read, load=lambda value: read_stored(finder(value)))
            ):
                writer[key] = stored
                tally.written += 1
                expect_long_job()  # if there is a second entry
            tally.check(source)
    else:
        stored = read_object(source, lambda stream: CompressedAudio.read(stream, args.checksum))
        with located(source):
            write_object(target, stored, write_decoded)
