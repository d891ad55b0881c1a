"""Compute the features that a unit experiment needs, clean and in noise, over whole recordings.

e.g.: sparsekit compute-unit-feats --systems="mfcc pca" data/all exp
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._units import add_experiment_arguments, experiment_of
from sparsekit.corpora.recordings import read_mono
from sparsekit.errors import SparsekitError
from sparsekit.units.archives import write_features


def add_arguments(parser: Parser) -> None:
    add_experiment_arguments(parser)


def run(args: Args) -> None:
    experiment = experiment_of(args)
    noise = read_mono(args.noise, experiment.dataset.rate) if args.noise else None
    if noise is not None and not noise.any():
        raise SparsekitError(f"{args.noise}: is silent; give a recording of noise")
    write_features(
        experiment.dataset, experiment.plan, experiment.exp, args.job, args.num_jobs, noise=noise, snr=args.snr
    )
