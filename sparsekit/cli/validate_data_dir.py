"""Check that Kaldi will accept a data directory.

It warns where it accepts more than Kaldi's validate_data_dir.sh, and of audio or archives that are gone.
A compressed directory fails if it was moved and not mended since; verify-audio checks the audio itself.

e.g.: sparsekit validate-data-dir --no-feats data/train
"""

import logging

from sparsekit.cli._options import Args, Parser
from sparsekit.data import datadir_checks as checks
from sparsekit.data.compressed_checks import check_pipes
from sparsekit.data.datadir import KALDI_TABLES, DataDir
from sparsekit.errors import SparsekitError

log = logging.getLogger(__name__)

_NEEDED = {"feats": "feats.scp", "text": "text", "wav": "wav.scp"}


def add_arguments(parser: Parser) -> None:
    for option, file in _NEEDED.items():
        parser.option(f"--no-{option}", False, f"Do not require {file}")
    parser.option("--no-spk-sort", False, "Do not require utterances to sort by speaker")
    parser.option("--non-print", False, "Allow unprintable characters in text")
    parser.positional("data-dir", "The directory")


def run(args: Args) -> None:
    # As in Kaldi, --no-text also passes over a text that is there.
    data = DataDir.read(args.data_dir, without=["text"] if args.no_text else [])
    data.tables = {name: table for name, table in data.tables.items() if name in KALDI_TABLES}
    checks.check_content(data, KALDI_TABLES, speaker_order=not args.no_spk_sort)
    checks.check_kaldi_form(args.data_dir, data, non_print=args.non_print)
    checks.check_kaldi_values(data)
    if not args.no_spk_sort:
        checks.check_kaldi_sorting(args.data_dir)
    for option, file in _NEEDED.items():
        if file not in data.tables and not getattr(args, f"no_{option}"):
            raise SparsekitError(f"{args.data_dir}: has no {file}; add it, or pass --no-{option}")
    doubts = [f"{found}; sparsekit accepts that, but Kaldi's validator does not" for found in checks.beyond_kaldi(data)]
    doubts += check_pipes(data)
    doubts += [f"{found}; restore the files, or mend the paths" for found in checks.lost_files(data)]
    for doubt in doubts:
        log.warning("%s", doubt)
    verdict = "has tables that agree, but see above" if doubts else "is valid"
    log.info("%s %s: %d utterances, %d speakers", args.data_dir, verdict, len(data.utt2spk), len(data.spk2utt))
