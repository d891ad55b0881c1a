"""Sort a data directory and keep the utterances that are complete. The old files go under .backup/.

An utterance goes if segments, wav.scp, text, feats.scp, cmvn.scp or utt2lang lacks it, or its length is not positive.
After a compressed directory was moved or copied, also to another machine, this mends its paths for Kaldi.

e.g.: sparsekit fix-data-dir data/train
"""

import logging
import shutil
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.data import datadir_checks as checks
from sparsekit.data.annotations import renamed
from sparsekit.data.compressed_checks import mend_pipes, own_index
from sparsekit.data.datadir import KALDI_TABLES, DataDir, table_paths, write_annotations
from sparsekit.data.moved_archives import INDEX
from sparsekit.io.outputs import guarded_by, new_backup
from sparsekit.io.text import read_map, write_map

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--prefix-speakers", False, "Rename each utterance to speaker-utterance, as Kaldi's order needs")
    parser.positional("data-dir", "The directory, changed in place")


@guarded_by(None)
def run(args: Args) -> None:
    folder, data = Path(args.data_dir), DataDir.read(args.data_dir)
    causes = checks.causes_to_drop(data)
    for key in sorted(causes):
        log.warning("%s: %s; dropped", key, causes[key])
    fixed = mend_pipes(checks.without_utterances(data, causes))
    old = data.annotations.contents(data.tables) if data.annotations else {}
    new = fixed.annotations.contents(fixed.tables) if fixed.annotations else {}
    if args.prefix_speakers:
        files = [value.split()[0] for value in fixed.tables.get("reco2file_and_channel", {}).values()]
        recordings = fixed.keys_of(fixed.utt2spk)["recording"]
        new = renamed(new, checks.prefixed_names(fixed), [*files, *recordings])
        fixed = checks.prefix_speakers(fixed)
    checks.check_speaker_order(fixed)
    new = {name: content for name, content in new.items() if content != old[name]}
    backup = new_backup(folder)
    for name in (*(file.name for file in table_paths(folder)), *new):
        shutil.copyfile(folder / name, backup / name)
    changed = (name for name, table in fixed.tables.items() if name in KALDI_TABLES or table != data.tables[name])
    fixed.write_tables(folder, changed)
    write_annotations(folder, new)
    # Last, since the old index is how we know that the old pipes mean this directory's archive.
    if (index := own_index(folder)) and index != read_map(folder / INDEX):
        shutil.copyfile(folder / INDEX, backup / INDEX)
        write_map(folder / INDEX, index)
        log.info("wav.scp and %s now name the archive in %s", INDEX, folder.resolve())
    for name in sorted(data.tables.keys() - fixed.tables.keys()):
        (folder / name).unlink()
        log.warning("%s: has gaps; removed", name)
    total = len(data.utt2spk.keys() | causes.keys())
    log.info("Kept %d of %d utterances; the old files are in %s", len(fixed.utt2spk), total, backup)
