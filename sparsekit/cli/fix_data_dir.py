"""Sort a data directory and keep the utterances that all its files know. The old files go under .backup/.

e.g.: sparsekit fix-data-dir data/train
"""

import itertools
import logging
import shutil
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.io.datadir import DataDir, table_paths
from sparsekit.io.datadir_checks import check_speaker_order, keep_complete, prefix_speakers

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--prefix-speakers", False, "Rename each utterance to speaker-utterance, as Kaldi's order needs")
    parser.positional("data-dir", "The directory, changed in place")


def run(args: Args) -> None:
    data = DataDir.read(args.data_dir)
    complete = keep_complete(data)
    fixed = prefix_speakers(complete) if args.prefix_speakers else complete
    check_speaker_order(fixed)
    # A second run must not overwrite the only copy of what the first one dropped.
    names = (Path(args.data_dir, ".backup", str(number or "")) for number in itertools.count())
    backup = next(name for name in names if not name.exists())
    backup.mkdir()
    for file in table_paths(args.data_dir):
        shutil.copyfile(file, backup / file.name)
    fixed.write(args.data_dir)
    known = {key for name, table in data.tables.items() if data.key_kind(name) == "utterance" for key in table}
    for key in sorted(known - complete.utt2spk.keys()):
        log.warning("%s: is not in every file; dropped", key)
    for name in sorted(data.tables.keys() - fixed.tables.keys()):
        log.warning("%s: has gaps; removed", name)
    log.info("Kept %d of %d utterances; the old files are in %s", len(fixed.utt2spk), len(known), backup)
