"""Choose the model that teaches the encoder, and fit the reduction of its states on a sample. Needs the extra `hf`.

e.g.: sparsekit fit-teacher --model=openai/whisper-small --layers=6,8 data/english data/persian exp/teacher.npz
"""

from sparsekit.align.inputs import read_pretraining_speech
from sparsekit.cli._options import Args, Parser
from sparsekit.data.pretraining import PretrainingCorpus
from sparsekit.encoder.teacher import Teacher
from sparsekit.errors import SparsekitError


def add_arguments(parser: Parser) -> None:
    parser.option("--model", "openai/whisper-small", "A name on the hub, or a folder of safetensors; or an encoder")
    parser.option("--layers", "6,8", "Transformer layers whose outputs are the targets, with commas between")
    parser.option("--dim", 192, "Principal components to keep of each layer", minimum=1)
    parser.positional("speech", "Corpora, data directories, or folders of audio; no labels are needed", nargs="+")
    parser.positional("teacher-out", "The file to write")


def run(args: Args) -> None:
    layers = args.layers.split(",")
    if not all(layer.strip().isdecimal() for layer in layers):
        raise SparsekitError(f"--layers={args.layers}: give numbers with commas between, such as 3,4")
    corpus = PretrainingCorpus([read_pretraining_speech(path) for path in args.speech])
    sample = (speech for speech, _ in corpus.utterances(1))
    Teacher.fit(args.model, list(map(int, layers)), args.dim, sample).write(args.teacher_out)
