"""Refining a two-layer coder by the classification loss, together with a softmax classifier of its pooled codes."""

from collections.abc import Callable

import numpy as np

from sparsekit.io.models import Arrays
from sparsekit.linear.optimisers import Adam, Muon, softmax
from sparsekit.units.pooling import WINDOWS, unit_vectors
from sparsekit.units.systems.pooled.patches import Patches
from sparsekit.units.systems.pooled.two_layer import TwoLayerCoder

BATCH_UNITS = 32
EPOCHS, LEAST_UPDATES = 25, 300
_LEARNING_RATE, _FIRST_LAYER_BOOST, _WARMUP_SHARE = 3e-3, 5, 0.1
_WEIGHT_DECAY, _DROPOUT, _LABEL_SMOOTHING, _L1_PENALTY = 0.5, 0.3, 0.1, 0.1


def refine(
    coder: TwoLayerCoder,
    patches_of: Callable[[np.ndarray], Patches],
    labels: np.ndarray,
    rng: np.random.Generator,
    *,
    max_updates: int,
    update_atoms: bool,
) -> Arrays:
    """Change the coder in place, and return the classifier's `weights` and `bias`."""
    counts = np.bincount(labels)
    updates = min(max(EPOCHS * len(labels) // BATCH_UNITS, LEAST_UPDATES), max_updates)
    order = np.concatenate([rng.permutation(len(labels)) for _ in range(updates * BATCH_UNITS // len(labels) + 1)])
    targets = (np.eye(len(counts)) * (1 - _LABEL_SMOOTHING) + _LABEL_SMOOTHING / len(counts)).astype(np.float32)
    weights = np.zeros((WINDOWS * coder.second_atoms.shape[1] + 1, len(counts)), np.float32)
    bias, centre = np.log(counts / len(labels)).astype(np.float32), np.zeros(len(weights))
    optimisers = [
        (Adam(weights, _WEIGHT_DECAY), 1),
        (Adam(bias, _WEIGHT_DECAY), 1),
        (Muon(coder.first_atoms, _WEIGHT_DECAY / _FIRST_LAYER_BOOST), _FIRST_LAYER_BOOST),
        (Adam(coder.thresholds, _WEIGHT_DECAY / _FIRST_LAYER_BOOST), _FIRST_LAYER_BOOST),
        (Muon(coder.second_atoms, _WEIGHT_DECAY), 1),
    ]
    for update, units in enumerate(order[: updates * BATCH_UNITS].reshape(updates, BATCH_UNITS)):
        patches = patches_of(units)
        coding = coder.encode(patches.slides, patches.weights, patches.bounds)
        vectors = unit_vectors(coding.pooled, patches.log_durations)
        mean, kept = vectors.mean(axis=0), (rng.random(vectors.shape, np.float32) > _DROPOUT) / np.float32(1 - _DROPOUT)
        centre += max(0.1, 1 / (update + 1)) * (mean - centre)
        vectors = (vectors - mean) * kept
        grad_scores = softmax(vectors @ weights + bias) - targets[labels[units]]
        gradients = [vectors.T @ grad_scores, grad_scores.sum(axis=0)]
        if update_atoms:
            grad_vectors = grad_scores @ weights.T * kept
            grad_vectors += np.float32(_L1_PENALTY / len(weights)) - grad_vectors.mean(axis=0)
            grad_pooled = grad_vectors[:, :-1].reshape(coding.pooled.shape)
            gradients += coder.gradients(patches.slides, patches.weights, patches.bounds, coding, grad_pooled)
        ramp = min((update + 1) / _WARMUP_SHARE, (updates - update) / (1 - _WARMUP_SHARE))
        learning_rate = _LEARNING_RATE * ramp / updates
        for (optimiser, boost), gradient in zip(optimisers, gradients, strict=False):
            optimiser.step(gradient, boost * learning_rate)
    return Arrays(weights=weights, bias=bias - centre @ weights)
