"""How large a universal background model is, and its training in one process. The recipes split it into jobs."""

from collections.abc import Iterable

from sparsekit.gmm.diag import DiagGmm
from sparsekit.gmm.sample import sample_frames
from sparsekit.gmm.train import size_for, train_gmm
from sparsekit.speaker.front_ends import Features

FRAMES_PER_GAUSSIAN = 600
MAX_GAUSSIANS = {"paper": 2048}
SAMPLED_FRAMES = 400_000


def train_ubm(recordings: Iterable[Features], front_end: str, seed: int = 0) -> DiagGmm:
    """Train on a sample of the frames, with as many Gaussians as all of the frames afford."""
    frames, total = sample_frames((features[front_end] for features in recordings), SAMPLED_FRAMES, seed)
    return train_gmm(frames, size_for(total, MAX_GAUSSIANS[front_end], FRAMES_PER_GAUSSIAN), seed=seed)
