"""Score predicted labels against the true ones: accuracy with Wilson's 95% interval, and the commonest confusions.

The predictions are lines of `key label`, as from classify-units. The reference is a `text`, or the data directory,
class folders or CSV that was labelled. <unknown> is right for a unit that is none of --classes, if that is given.

e.g.: sparsekit score-units --mode=present data/all/text exp/fused/clean/predictions
"""

from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.corpora.clips import SHEET_SUFFIXES
from sparsekit.corpora.layouts import read_corpus
from sparsekit.errors import located
from sparsekit.io.labels import UNKNOWN, class_name, read_predictions
from sparsekit.io.text import read_map
from sparsekit.report.accuracy import score_labels
from sparsekit.report.results import format_table


def add_arguments(parser: Parser) -> None:
    parser.option("--mode", "strict", "present scores only the predicted keys", choices=["strict", "present"])
    parser.option("--classes", "", "The model's classes, with spaces between")
    parser.option("--confusions", 20, "How many of the commonest confusions to list", minimum=0)
    parser.positional("reference", "The true labels")
    parser.positional("predictions", "The predicted labels")


def run(args: Args) -> None:
    path, predicted = Path(args.reference), read_predictions(args.predictions)
    is_corpus = path.is_dir() or path.suffix.lower() in SHEET_SUFFIXES
    text = read_corpus(path).data.table("text") if is_corpus else read_map(path)
    truth = {key: class_name(label) for key, label in text.items() if args.mode == "strict" or key in predicted}
    if known := set(map(class_name, args.classes.split())):
        truth = {key: label if label in known else UNKNOWN for key, label in truth.items()}
    with located(args.predictions):
        score = score_labels(truth, predicted)
    print(f"Accuracy {100 * score.accuracy:.2f} +- {100 * score.ci95:.2f} % [ {score.right} / {score.count} ]")
    if confusions := score.confusions.most_common(args.confusions):
        print(format_table(["true", "predicted", "count"], [[*pair, count] for pair, count in confusions]))
