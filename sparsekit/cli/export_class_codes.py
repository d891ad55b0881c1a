"""Write paper 1's sparse codes on one class's dictionaries, a frame a row, uncompressed.

The model is one of paper 1's systems, as from: sparsekit train-unit-model --system=pca

e.g.: sparsekit export-class-codes --class=B pca.npz scp:data/new/wav.scp ark:codes_B.ark
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import progress
from sparsekit.corpora.inputs import AUDIO_HELP, read_sources
from sparsekit.errors import SparsekitError
from sparsekit.io.writer import TableWriter
from sparsekit.units.batches import source_batches
from sparsekit.units.classifier import Classifier
from sparsekit.units.systems.class_specific import ClassSpecific


def add_arguments(parser: Parser) -> None:
    parser.option("--class", "", "The class whose dictionaries code the frames")
    parser.option(
        "--segments", "", "Units within the recordings, as Kaldi's segments; by default each recording is one"
    )
    parser.positional("model", "What train-unit-model wrote")
    parser.positional("audio", AUDIO_HELP, nargs="+")
    parser.positional("feats-wspecifier", "Where the codes go")


def run(args: Args) -> None:
    model, wanted = Classifier.read(args.model), getattr(args, "class")
    system, _, dictionaries, _ = next(iter(model.trained.values()))
    classes = list(map(str, model.classes))
    if not isinstance(system, ClassSpecific):
        raise SparsekitError(f"{args.model}: is the system '{model.name}'; train one of paper 1's, such as pca")
    if wanted not in classes:
        raise SparsekitError(f"{args.model}: has no class '{wanted}'; pass --class with one of: {' '.join(classes)}")
    with TableWriter(args.feats_wspecifier) as writer:
        for keys, units in source_batches(progress(read_sources(args.audio, args.segments)), model.rate, None):
            codes = system.observations(units, dictionaries.__getitem__, classes.index(wanted), is_training=False)
            for key, matrix in zip(keys, codes, strict=True):
                writer[key] = matrix
