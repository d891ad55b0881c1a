"""Copy a compressed data directory with its audio as WAV files again, in wav/KEY.wav.

What lossless stored comes back with the same samples, in the same format. The source is not touched.

e.g.: sparsekit decompress-data-dir data/train_small data/train_wav
"""

import logging

from sparsekit.cli._compression import open_recordings
from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import progress
from sparsekit.data.compressed_checks import fault_of
from sparsekit.data.compressed_dir import write_plain_dir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.decode_pipe import is_compressed
from sparsekit.errors import SparsekitError, some_of

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--skip-damaged", False, "Name and leave out damaged recordings, with their utterances")
    parser.positional("source-dir", "The compressed data directory")
    parser.positional("target-dir", "The new directory")


def run(args: Args) -> None:
    data = load_data_dir(args.source_dir)
    values = sorted(data.table("wav.scp").items())
    faults = {key: fault for key, value in values if is_compressed(value) and (fault := fault_of(value, decode=False))}
    if len(faults) == len(values):
        raise SparsekitError(f"{data.path}/wav.scp: no recording can be read; {min(faults)}: {faults[min(faults)]}")
    if faults and not args.skip_damaged:
        raise SparsekitError(
            f"{data.path}/wav.scp: damaged: {some_of(faults)}; verify-audio gives the causes. "
            "Restore the archive, or pass --skip-damaged to get the rest"
        )
    for key, fault in faults.items():
        log.warning("%s: %s; skipped", key, fault)
    whole = data.subset(key for key, segment in data.segments.items() if segment.recording not in faults)
    write_plain_dir(whole, progress(open_recordings(whole)), args.target_dir)
    log.info("Wrote %d recordings, skipped %d", len(values) - len(faults), len(faults))
