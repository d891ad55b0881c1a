"""Compute the frame features that unit classifiers need, over whole recordings, clean or in noise.

Each kind of feature goes to KIND.JOB.ark and KIND.JOB.scp in the folder, which --feats-dir then names.

e.g.: sparsekit compute-unit-feats --systems="mfcc pca" --noise=data/fold1/talkers --snr=0 data/fold1/test exp/noisy
"""

import functools
import os
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._units import (
    add_job_arguments,
    add_settings_arguments,
    add_systems_argument,
    own_features_of,
    plan_of,
    seed_of,
    share_of,
)
from sparsekit.corpora.recordings import read_mono
from sparsekit.errors import SparsekitError
from sparsekit.features.noise import excerpt
from sparsekit.units.archives import write_features
from sparsekit.units.dataset import Dataset
from sparsekit.units.noise import DEFAULT_SNR, NoiseMaker, babble_maker, noisy_samples


def add_arguments(parser: Parser) -> None:
    add_systems_argument(parser)
    parser.option("--streams", "", "Only these kinds of feature, of those that the systems need")
    parser.option("--noise", "", "Noise to add: an audio file, or a directory of units whose speakers make babble")
    parser.option("--snr", DEFAULT_SNR, "Ratio of speech to that noise, in dB")
    add_job_arguments(parser)
    add_settings_arguments(parser)
    parser.positional("unit-dir", "What prepare-units or make-unit-folds made")
    parser.positional("feats-dir", "The folder for the archives")


def _noise_maker(args: Args, rate: int) -> NoiseMaker:
    if os.path.isdir(args.noise):
        return babble_maker(Dataset.read(args.noise), seed_of(args))
    noise = read_mono(args.noise, rate)
    if not noise.any():
        raise SparsekitError(f"{args.noise}: is silent; give a recording of noise")
    return functools.partial(excerpt, noise)


def run(args: Args) -> None:
    share_of((), args)  # checks the job's number
    plan, dataset = plan_of(args), Dataset.read(args.unit_dir)
    for system in plan.trained_systems.values():
        system.check(dataset.rate)
    if args.noise and args.feats:
        raise SparsekitError("noise cannot be added to the features given with --feats; leave out one of them")
    make_noise = _noise_maker(args, dataset.rate) if args.noise else None
    write_features(
        dataset,
        functools.partial(noisy_samples, dataset, make_noise, args.snr, seed_of(args))
        if make_noise
        else dataset.samples,
        [stream for stream in plan.streams if not args.streams or stream.name in args.streams.split()],
        Path(args.feats_dir).absolute(),
        own_features=own_features_of(args),
        job=args.job,
        num_jobs=args.num_jobs,
    )
