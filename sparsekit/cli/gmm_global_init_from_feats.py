"""Train a diagonal GMM on a random sample of frames held in memory.

It grows from one Gaussian by splitting, which needs far fewer passes than Kaldi's start from random frames.

e.g.: sparsekit gmm-global-init-from-feats --num-gauss=128 --num-iters=10 scp:data/train/feats.scp 0.dubm
"""

import logging

from sparsekit.cli._gmm import nonempty_features
from sparsekit.cli._options import Args, Parser, settings_from
from sparsekit.cli._streaming import Tally
from sparsekit.errors import SparsekitError
from sparsekit.gmm.kaldi_files import write_gmm
from sparsekit.gmm.sample import sample_frames
from sparsekit.gmm.train import MStep, size_for, train_gmm

log = logging.getLogger(__name__)

FEW_FRAMES_PER_GAUSSIAN = 100


def add_arguments(parser: Parser) -> None:
    parser.option("--binary", True, "Write the model in binary")
    parser.option("--num-gauss", 100, "Gaussians in the model", minimum=1)
    parser.option("--frames-per-gauss", 0, "Use fewer Gaussians, a power of two, if each has fewer frames", minimum=0)
    parser.option("--num-gauss-init", 0, "Accepted for Kaldi's scripts; growth always starts from one Gaussian")
    parser.option("--num-iters", 50, "Passes of EM at full size", minimum=0)
    parser.option("--num-frames", 200000, "Frames to sample and hold in memory", minimum=1)
    parser.option("--num-threads", 0, "Threads for the E-step; 0 leaves it to the environment", minimum=0)
    parser.option("--srand", 0, "Seed of the sample and of the splits", minimum=0)
    parser.options_of(MStep)
    parser.positional("feats-rspecifier", "The features")
    parser.positional("model-out", "The GMM, in Kaldi's format")


def run(args: Args) -> None:
    matrices = (features for _, features in nonempty_features(args.feats_rspecifier, Tally()))
    frames, total = sample_frames(matrices, args.num_frames, args.srand)
    size = size_for(total, args.num_gauss, args.frames_per_gauss) if args.frames_per_gauss else args.num_gauss
    if len(frames) < size:
        raise SparsekitError(f"{len(frames)} frames cannot train {size} Gaussians; lower --num-gauss or add frames")
    if total < FEW_FRAMES_PER_GAUSSIAN * size:
        log.warning("%d frames are few for %d Gaussians; consider a lower --num-gauss", total, size)
    update = settings_from(args, MStep)
    gmm = train_gmm(frames, size, seed=args.srand, num_iters=args.num_iters, update=update, threads=args.num_threads)
    write_gmm(args.model_out, gmm, binary=args.binary)
    log.info("Trained %d Gaussians on %d of %d frames", gmm.num_components, len(frames), total)
