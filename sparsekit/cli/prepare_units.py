"""Make a data directory with one entry a speech unit, its label in `text` and its test fold in `utt2fold`.

The times come from --ctm or --labels, or else from the corpus. With none, each utterance is a unit.

e.g.: sparsekit prepare-units --ctm=words.ctm --classes=eset --widen=0.02 data/utterances data/all
"""

import logging
from collections import Counter
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.corpora.corpus import LABELS_FILE
from sparsekit.corpora.units import CLASS_SETS, cut_units, frequent_classes, whole_utterances
from sparsekit.data.datadir import replace_data_dir
from sparsekit.data.datadir_checks import check_speaker_order, load_data_dir
from sparsekit.data.leaks import check_speakers_share_no_audio
from sparsekit.data.splits import assign_folds, has_official_split
from sparsekit.data.timing import TIMING
from sparsekit.encoder.extractor_file import read_encoder
from sparsekit.encoder.model import DEFAULT
from sparsekit.errors import SparsekitError
from sparsekit.io.labels import TimedLabel, read_ctm, read_label_folder
from sparsekit.units.trimming import trim_units

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--ctm", "", "CTM file of unit times")
    parser.option("--labels", "", "Folder of TextGrids or Audacity label files, each named after its recording")
    parser.option("--tier", "", "The TextGrid tier to read, if there are several")
    parser.option("--classes", "all", "The labels to keep", choices=list(CLASS_SETS))
    parser.option("--widen", 0.0, "Seconds added to each side of a timed unit", minimum=0)
    parser.option("--min-count", 1, "Leave out classes with fewer units", minimum=1)
    parser.option(
        "--split",
        "auto",
        "auto is the data's own split or utt2fold, or else speakers",
        choices=["auto", "speakers", "stratified"],
    )
    parser.option("--trim", True, "Cut the quiet from around the speech of each unit that is a whole clip")
    parser.option("--encoder", DEFAULT, "The encoder that finds that speech")
    parser.option("--seed", 0, "Seed of the stratified split", minimum=0)
    parser.positional("utterance-dir", "What prepare-data made")
    parser.positional("unit-dir", "The data directory to make")


def _labels(args: Args) -> list[TimedLabel] | None:
    if args.ctm and args.labels:
        raise SparsekitError("both --ctm and --labels give unit times; pass one")
    own = Path(args.utterance_dir, LABELS_FILE)
    if not (args.ctm or args.labels or own.exists()):
        return None
    labels = read_label_folder(Path(args.labels), args.tier) if args.labels else read_ctm(args.ctm or own)
    if not labels:
        raise SparsekitError(f"{args.labels or args.ctm or own}: holds no timed labels; check the path")
    return labels


def run(args: Args) -> None:
    data, labels = load_data_dir(args.utterance_dir), _labels(args)
    units = (
        whole_utterances(data, args.classes) if labels is None else cut_units(data, labels, args.classes, args.widen)
    )
    if args.split == "auto" and has_official_split(units):
        used = [key for key, part in units.tables["utt2part"].items() if part in ("train", "test")]
        log.info("Using the corpus's own split; %d units are on neither side of it", len(units.utt2spk) - len(used))
        units = units.subset(used)
    elif args.split != "stratified":
        check_speakers_share_no_audio(data)
    units = frequent_classes(units, args.min_count)
    units.tables["utt2fold"] = {key: str(fold) for key, fold in assign_folds(units, args.split, args.seed).items()}
    check_speaker_order(units)
    if args.trim and TIMING in units.tables:
        units = trim_units(units, read_encoder(args.encoder))
    with replace_data_dir(args.unit_dir, sources=[args.utterance_dir]) as folder:
        units.write(folder)
    counts, total = Counter(units.tables["text"].values()), len(units.utt2spk)
    share = 100 * max(counts.values()) / total
    log.info(
        "%d units in %d classes by %d speakers; the commonest has %.1f%%", total, len(counts), len(units.spk2utt), share
    )
