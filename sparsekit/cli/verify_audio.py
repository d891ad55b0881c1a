"""Check every checksum of compressed audio, decode it, and name the recordings that are damaged.

Their keys go to standard output, and the causes to standard error. The exit status is 1 if there are any.

e.g.: sparsekit verify-audio data/train_small
      sparsekit verify-audio audio.ark talk.drt
"""

import logging
import os

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import progress
from sparsekit.data.compressed_checks import verify_directory, verify_file
from sparsekit.data.datadir import DataDir
from sparsekit.data.decode_pipe import is_compressed
from sparsekit.errors import SparsekitError

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.positional("paths", "Compressed data directories, archives or .drt files", nargs="+")


def _read_directory(path: str) -> DataDir:
    data = DataDir.read(path)
    plain = [key for key, value in data.table("wav.scp").items() if not is_compressed(value)]
    if len(plain) == len(data.table("wav.scp")):
        raise SparsekitError(f"{path}/wav.scp: names no compressed audio; give a directory made by compress-data-dir")
    if plain:
        log.warning("%s/wav.scp: %s is not compressed, so has no checksum (%d in all)", path, plain[0], len(plain))
    return data


def run(args: Args) -> None:
    total = damaged = 0
    for path in args.paths:
        verdicts = verify_directory(_read_directory(path)) if os.path.isdir(path) else verify_file(path)
        for key, fault in progress(verdicts):
            total += 1
            if fault:
                damaged += 1
                log.warning("%s: %s", key, fault)
                print(key)
    if damaged:
        raise SparsekitError(
            f"{damaged} of {total} recordings are damaged; restore them from a copy. "
            "The others can be read: see --skip-damaged in decompress-data-dir"
        )
    log.info("All %d recordings are whole", total)
