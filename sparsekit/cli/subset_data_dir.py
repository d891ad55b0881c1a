"""Copy some utterances of a data directory into a new one.

e.g.: sparsekit subset-data-dir --first data/train 10 data/first10
"""

import logging

from sparsekit.cli._options import Args, Parser
from sparsekit.data.datadir import DataDir, replace_data_dir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.errors import SparsekitError
from sparsekit.io.text import read_map

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--utt-list", "", "File whose lines start with the utterances to keep")
    parser.option("--spk-list", "", "File whose lines start with the speakers to keep")
    parser.option("--first", False, "Take the first utterances instead of evenly spread ones")
    parser.option("--last", False, "Take the last utterances")
    parser.option("--per-spk", False, "Take that many from each speaker")
    parser.positional("source-dir", "The data directory")
    parser.positional("count", "How many utterances, unless a list is given", nargs="?")
    parser.positional("target-dir", "The new directory")


def _listed(path: str, known: dict[str, list[str]]) -> list[str]:
    keys = read_map(path)
    if unknown := keys.keys() - known.keys():
        raise SparsekitError(f"{path}: {min(unknown)} is not in the data directory ({len(unknown)} in all); remove it")
    return [utterance for key in keys for utterance in known[key]]


def _choose(data: DataDir, args: Args) -> list[str]:
    if sum(map(bool, (args.utt_list, args.spk_list, args.count))) != 1 or not (args.count or "0").isdecimal():
        raise SparsekitError("give one of: a number of utterances, --utt-list, --spk-list")
    if args.utt_list:
        return _listed(args.utt_list, {key: [key] for key in data.utt2spk})
    if args.spk_list:
        return _listed(args.spk_list, data.spk2utt)
    if int(args.count) > len(data.utt2spk) and not args.per_spk:
        raise SparsekitError(f"{data.path}: has {len(data.utt2spk)} utterances, not {args.count}; ask for fewer")
    chosen = []
    for keys in data.spk2utt.values() if args.per_spk else [sorted(data.utt2spk)]:
        count = min(int(args.count), len(keys))
        spread = [keys[index * len(keys) // count] for index in range(count)]
        chosen += keys[:count] if args.first else keys[len(keys) - count :] if args.last else spread
    return chosen


def run(args: Args) -> None:
    data = load_data_dir(args.source_dir)
    chosen = _choose(data, args)
    if not chosen:
        raise SparsekitError(f"{args.target_dir}: would be empty; choose at least one utterance")
    with replace_data_dir(args.target_dir, sources=[args.source_dir]) as folder:
        data.subset(chosen).write(folder)
    log.info("Kept %d of %d utterances", len(chosen), len(data.utt2spk))
