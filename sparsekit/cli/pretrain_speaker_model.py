"""Train a speaker model like `default` around a voice network. It needs hundreds of voices, but labels for only a few.

To fit `default` to your own speakers instead, see train-speaker-model.

e.g.: sparsekit pretrain-speaker-model --rooms=scp:rooms.scp data/labelled data/english data/persian model.npz
"""

import itertools
from pathlib import Path

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._pretraining import add_sound_options
from sparsekit.cli._streaming import progress
from sparsekit.data.datadir import DataDir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.pretraining import read_sounds
from sparsekit.encoder.training import read_checkpoint
from sparsekit.io.models import Arrays
from sparsekit.speaker.embedding_model import LEARNED, EmbeddingModel
from sparsekit.speaker.pretraining import LABELLED_UTTERANCES, pretrain
from sparsekit.speaker.protocol import evenly_spread
from sparsekit.speaker.screening import Screening
from sparsekit.speaker.storage import DEFAULT, load_model, save_model
from sparsekit.voices.batches import voice_augmenter
from sparsekit.voices.embedder import stored_network

_BABBLE_TALKERS = 300


def add_arguments(parser: Parser) -> None:
    parser.option("--network", DEFAULT, "A checkpoint of train-voice-network, or the shipped model's network")
    add_sound_options(parser)
    parser.option("--max-utterances", 2000, "The most to take from each directory; memory grows with it", minimum=1)
    parser.option("--seed", 0, "Seed of the order and the degradations", minimum=0)
    parser.positional("labelled-dir", "20 or more speakers whom nothing else has heard, with 10 utterances each")
    parser.positional("data-dirs", "Data directories of speech; their speaker labels are not used", nargs="+")
    parser.positional("model-out", "The model")


def _network(name: str) -> Arrays:
    if name == DEFAULT:
        return EmbeddingModel.required(load_model(DEFAULT)).arrays.under(f"{LEARNED}/network")
    return stored_network(*read_checkpoint(Path(name)))


def _first_piece(data: DataDir, key: str) -> np.ndarray:
    _, pieces = next(Screening(np.asarray).utterances(data.subset([key])))
    return next(pieces, np.zeros(0, np.float32))


def run(args: Args) -> None:
    network = _network(args.network)
    labelled, rng = load_data_dir(args.labelled_dir), np.random.default_rng(args.seed)
    directories = [load_data_dir(path, speaker_order=False) for path in args.data_dirs]
    chosen = [
        (number, key)
        for number, data in enumerate(directories)
        for key in evenly_spread(sorted(data.utt2spk), args.max_utterances)
    ]
    shuffled = (chosen[at] for at in progress(rng.permutation(len(chosen)), len(chosen)))
    utterances = ((number, _first_piece(directories[number], key)) for number, key in shuffled)
    talkers = list(itertools.islice(utterances, _BABBLE_TALKERS))
    audible = [samples for _, samples in talkers if samples.any()]
    augmenter = voice_augmenter(audible, read_sounds(args.noises), read_sounds(args.rooms))
    speakers = {
        speaker: [_first_piece(labelled, key) for key in evenly_spread(keys, LABELLED_UTTERANCES)]
        for speaker, keys in labelled.spk2utt.items()
    }
    save_model(args.model_out, pretrain(itertools.chain(talkers, utterances), speakers, network, augmenter, args.seed))
