"""Train a speaker recogniser on background speakers, who should not be among those enrolled later.

`fused` adapts the shipped model to their microphones and manner. Paper 2's systems start from nothing.

e.g.: sparsekit train-speaker-model --system=fused data/background model.npz
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import progress
from sparsekit.corpora.inputs import list_speakers
from sparsekit.gmm.kaldi_files import read_gmm
from sparsekit.speaker.embedding_model import NAME
from sparsekit.speaker.screening import Screening
from sparsekit.speaker.storage import DEFAULT, load_model, save_model
from sparsekit.speaker.systems import SYSTEMS
from sparsekit.speaker.training import SYSTEM_NAMES, adapt, train_mixtures


def add_arguments(parser: Parser) -> None:
    parser.option("--system", NAME, "The system", choices=SYSTEM_NAMES)
    parser.option("--pretrained", DEFAULT, "The model that fused adapts, from pretrain-speaker-model")
    parser.option(
        "--ubm-dir", "", "For paper 2's systems: a folder with paper/final.dubm; left out, it is trained here"
    )
    parser.option("--seed", 0, "Seed of the UBM, the degraded copies and the choice from a large background", minimum=0)
    parser.positional("audio", "The background speakers: a data directory, a sheet, or a folder of their folders")
    parser.positional("model-out", "The model")


def run(args: Args) -> None:
    data = list_speakers(args.audio)

    def background(screening: Screening) -> dict[str, Iterator[Any]]:
        bar = progress(data.spk2utt, len(data.spk2utt), "speaker")

        def counted(pieces: Iterator[Any]) -> Iterator[Any]:
            next(bar)
            yield from pieces

        return {speaker: counted(pieces) for speaker, pieces in screening.speakers(data).items()}

    if args.system == NAME:
        model = adapt(load_model(args.pretrained), background, args.seed)
    else:
        names = SYSTEMS[args.system].ubms if args.ubm_dir else []
        ubms = {name: read_gmm(str(Path(args.ubm_dir, name, "final.dubm"))) for name in names}
        model = train_mixtures(args.system, background, args.seed, ubms)
    save_model(args.model_out, model)
