"""Check that Kaldi will accept a data directory.

e.g.: sparsekit validate-data-dir --no-feats data/train
"""

import logging

from sparsekit.cli._options import Args, Parser
from sparsekit.errors import SparsekitError
from sparsekit.io.datadir_checks import check_kaldi_form, load_data_dir

log = logging.getLogger(__name__)

_NEEDED = {"feats": "feats.scp", "text": "text", "wav": "wav.scp"}


def add_arguments(parser: Parser) -> None:
    for option, file in _NEEDED.items():
        parser.option(f"--no-{option}", False, f"Do not require {file}")
    parser.option("--no-spk-sort", False, "Do not require utterances to sort by speaker")
    parser.option("--non-print", False, "Allow unprintable characters in text")
    parser.positional("data-dir", "The directory")


def run(args: Args) -> None:
    data = load_data_dir(args.data_dir, speaker_order=not args.no_spk_sort)
    check_kaldi_form(args.data_dir, data, non_print=args.non_print)
    for option, file in _NEEDED.items():
        if file not in data.tables and not getattr(args, f"no_{option}"):
            raise SparsekitError(f"{args.data_dir}: has no {file}; add it, or pass --no-{option}")
    log.info("%s is valid: %d utterances, %d speakers", args.data_dir, len(data.utt2spk), len(data.spk2utt))
