"""Decode compressed audio to WAV. Damage is found before any sample is written.

A table may be a compressed directory's wav.scp or audio.scp, or an archive. Audio of more than 16 bits keeps its format
in a file of its own. In a pipe or a table it is rounded to the 16 bits that Kaldi reads, unless --exact is given.

e.g.: sparsekit decompress-audio talk.drt talk.wav
      sparsekit decompress-audio audio.ark:12 - | play -
      sparsekit decompress-audio scp:db/wav.scp ark:- | compute-mfcc-feats ark:- ark:mfcc.ark
"""

import logging
import os
from typing import BinaryIO

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally, progress
from sparsekit.codec.stream import DecodedAudio, write_pcm16
from sparsekit.data.decode_pipe import read_stored
from sparsekit.data.moved_archives import ArchiveFinder
from sparsekit.errors import SparsekitError, located
from sparsekit.io import specifiers
from sparsekit.io.audio import write_exact_wave
from sparsekit.io.compressed_audio import CompressedAudio
from sparsekit.io.outputs import expect_audio
from sparsekit.io.streams import file_of
from sparsekit.io.tables import read_object, read_table
from sparsekit.io.writer import TableWriter, write_object

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--checksum", "", "Refuse any recording but the one with this checksum, as decode pipes do")
    parser.option("--exact", False, "Keep a format of more than 16 bits in a pipe or a table too")
    parser.positional("compressed-in", "An rspecifier, or one file or ARCHIVE:OFFSET")
    parser.positional("wav-out", "A wspecifier, or one file")


def run(args: Args) -> None:
    source, target = args.compressed_in, args.wav_out
    if (is_table := specifiers.is_table(source)) != specifiers.is_table(target):
        raise SparsekitError(f"'{source}' and '{target}': give two tables (with 'ark:' or 'scp:') or two files")
    is_exact = args.exact or not (is_table or target in ("", "-") or target.startswith("|"))
    rounded = []

    def write(stream: BinaryIO, stored: CompressedAudio, binary: bool) -> None:
        audio = DecodedAudio(stored)
        (write_exact_wave if is_exact else write_pcm16)(stream, audio)
        if audio.is_wide and not is_exact:
            rounded.append(audio.sample_format)

    expect_audio(target)
    if not is_table:
        if args.checksum and os.path.isabs(archive := file_of(source)) and not os.path.exists(archive):
            raise SparsekitError(
                f"{archive}: is not there; if its directory was moved, run sparsekit fix-data-dir on that"
            )
        stored = read_object(source, lambda stream: CompressedAudio.read(stream, args.checksum))
        with located(source):
            write_object(target, stored, write)
    elif args.checksum:
        raise SparsekitError("--checksum names one recording; leave it out for a table")
    else:
        tally, finder = Tally(), ArchiveFinder.for_table(source)
        entries = read_table(source, CompressedAudio.read, load=lambda value: read_stored(finder(value)))
        with TableWriter(target, write) as writer:
            for key, stored in progress(entries):
                writer[key] = stored
                tally.written += 1
            tally.check(source)
    if rounded:
        log.warning("%s: rounded %s to 16 bits (%d in all); --exact would keep it", source, rounded[0], len(rounded))
