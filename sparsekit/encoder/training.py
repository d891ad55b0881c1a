"""Training: the network learns a code that gives phone states, and through a linear decoder the teacher's targets."""

import functools
import logging
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sparsekit.encoder.batches import Batch, BatchMaker
from sparsekit.encoder.network import Architecture, Array, forward, phone_features, phone_logits, sparse_code
from sparsekit.encoder.shards import UNLABELLED
from sparsekit.errors import SparsekitError
from sparsekit.features.torch_extra import fastest_placement, import_extra
from sparsekit.io.models import Arrays, nest, read_model, write_model
from sparsekit.io.outputs import guarded_by
from sparsekit.linear.optimisers import MOMENTUM, SQUARES_MOMENTUM, orthogonalised
lazy from sparsekit.encoder.torch_layers import TorchLayers

log = logging.getLogger(__name__)

KIND, VERSION = "encoder-checkpoint", 2
_CHECKPOINT_UPDATES = 50
_WARM_UP_UPDATES = 40
_HEADS, _HEAD_RATE = ("phone/", "decoder/"), 2  # they are shallow and may be new, so they learn sooner and faster
_LABEL_SMOOTHING = 0.02
_DECAY_SHARE = 0.6  # of the updates, over which the learning rate falls to zero
_ADAM_RATE = 5  # over Muon's, since Adam's steps are about a fifth of its rate


@dataclass(frozen=True)
class Schedule:
    """How long and how fast the encoder learns.

    Attributes
    ----------
    updates : Updates of the weights
    batches_per_update : Batches, of 31 s of speech each, whose gradients make one update
    learning_rate : Peak size of an update, as a root mean square
    weight_decay : Share of the weights that decays in an update, over the learning rate
    teacher_weight : Weight of the squared error of the teacher's targets, beside the phone states' cross-entropy
    seed : Seed of the first weights, the crops and their degradations
    """

    updates: int = 6000
    batches_per_update: int = 4
    learning_rate: float = 1.5e-3
    weight_decay: float = 0.2
    teacher_weight: float = 2.0
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.updates, self.batches_per_update) < 1 or min(astuple(self)) < 0:
            raise SparsekitError("--updates and --batches-per-update must be 1 or more, and no option negative")

    def rate_at(self, update: int, *, is_head: bool) -> float:
        remaining = (self.updates - update) / (_DECAY_SHARE * self.updates)
        if is_head:
            return _HEAD_RATE * self.learning_rate * min(1, remaining)
        return self.learning_rate * min(((update + 1) / _WARM_UP_UPDATES) ** 2, 1, remaining)


class Losses(NamedTuple):
    """The phone states' cross-entropy, and the mean squared error of the targets, whose variance is 1."""

    phones: float
    teacher: float


def initial_weights(architecture: Architecture, num_targets: int, rng: np.random.Generator) -> Arrays:
    """Each block starts as the identity, and each convolution near it."""
    weights = Arrays()
    for name, shape in (architecture.linear_shapes() | {"decoder": (num_targets, architecture.code_size)}).items():
        scale = 0 if name.endswith(("output", "attended", "decoder", "states")) else shape[1] ** -0.5
        weights[f"{name}/weight"], weights[f"{name}/bias"] = scale * rng.standard_normal(shape), np.zeros(shape[0])
    for name, shape in architecture.kernel_shapes().items():
        distances = abs(np.arange(shape[0]) - shape[0] // 2)[:, None]
        weights[name] = 0.5 * rng.standard_normal(shape) / (1 + distances) + 0.5 * (distances == 0)
    return Arrays({name: values.astype(np.float32) for name, values in weights.items()})


class Trainer:
    """Muon for the matrices and Adam for the rest, on float32 weights with a copy in the fastest precision."""

    def __init__(
        self, architecture: Architecture, schedule: Schedule, batches: BatchMaker, checkpoint: Path, start: Arrays
    ) -> None:
        """Where there is no checkpoint yet, the weights begin as `start`; those that it lacks begin at random."""
        self._torch = torch = import_extra("torch")
        placement = fastest_placement()
        self._device, self._dtype = placement["device"], getattr(torch, placement["dtype"])
        self._architecture, self._schedule, self._batches = architecture, schedule, batches
        self._checkpoint = checkpoint
        self._settings = {"architecture": asdict(architecture), "schedule": asdict(schedule), "data": batches.summary}
        self._done, state = self._starting_state(start)
        self._state = {
            group: {name: torch.tensor(array, device=self._device) for name, array in state.under(group).items()}
            for group in ("weights", "momenta", "squares")
        }
        self._working = {
            name: weight.to(self._dtype, copy=True).requires_grad_() for name, weight in self._state["weights"].items()
        }
        self._layers = TorchLayers(self._working)

    def _starting_state(self, start: Arrays) -> tuple[int, Arrays]:
        if self._checkpoint.exists():
            with guarded_by(None):  # it is not an input to protect, but the output so far
                _, settings, state = read_model(self._checkpoint, KIND, VERSION)
            done = settings.pop("done")
            if done <= self._schedule.updates:  # a training may be given more updates, or fewer
                settings["schedule"]["updates"] = self._schedule.updates
            if settings != self._settings:
                raise SparsekitError(f"{self._checkpoint}: was trained with other options or data; remove it")
            log.info("Resuming after update %d", done)
            return done, state
        rng = np.random.default_rng(self._schedule.seed)
        weights = initial_weights(self._architecture, self._batches.num_targets, rng) | start
        zeros = {name: np.zeros_like(weight) for name, weight in weights.items()}
        squares = {name: zero for name, zero in zeros.items() if not name.endswith("/weight")}
        return 0, nest({"weights": weights, "momenta": zeros, "squares": squares})

    def run(self, num_threads: int = 1, until: float = 1.0) -> Iterator[tuple[int, Losses]]:
        """Train until this share of the updates is done. After each checkpoint, yield their number and the losses.

        Threads take whole batches, so their number does not change the result.
        """
        count, losses = self._schedule.batches_per_update, list[Losses]()
        last = math.ceil(until * self._schedule.updates)
        with ThreadPoolExecutor(num_threads, initializer=self._start_thread) as threads:
            for update in range(self._done, last):
                found, gradients = zip(
                    *threads.map(self._gradients, range(update * count, (update + 1) * count)), strict=True
                )
                if not np.isfinite(found).all():
                    raise SparsekitError(f"training diverged in update {update + 1}; lower --learning-rate")
                losses += found
                list(threads.map(functools.partial(self._update, update), self._working, zip(*gradients, strict=True)))
                if (done := update + 1) % _CHECKPOINT_UPDATES == 0 or done == last:
                    self._save(done)
                    yield done, Losses(*np.mean(losses, axis=0).tolist())
                    losses = []

    def _start_thread(self) -> None:
        self._torch.set_num_threads(1)
        self._torch.set_flush_denormal(True)  # denormal numbers are many times slower

    def _save(self, done: int) -> None:
        groups = {
            group: {name: array.cpu().numpy() for name, array in arrays.items()}
            for group, arrays in self._state.items()
        }
        write_model(self._checkpoint, KIND, VERSION, self._settings | {"done": done}, nest(groups))

    def _gradients(self, batch_number: int) -> tuple[Losses, Sequence[Array]]:
        phones, teacher = self._losses(self._batches.batch(batch_number))
        gradients = self._torch.autograd.grad(
            phones + self._schedule.teacher_weight * teacher, [*self._working.values()]
        )
        return Losses(phones.item(), teacher.item()), gradients

    def _losses(self, batch: Batch) -> tuple[Array, Array]:
        torch, architecture, layers = self._torch, self._architecture, self._layers
        windows, channel, pairs, shares, weights = (
            torch.from_numpy(array).to(self._device, self._dtype) for array in batch[:-1]
        )
        labels = torch.from_numpy(batch.labels).to(self._device).flatten()
        code = sparse_code(architecture, forward(architecture, layers, windows, channel))
        logits = phone_logits(layers, phone_features(architecture, layers, code, windows)).flatten(0, 1).float()
        entropy = torch.nn.functional.cross_entropy(
            logits, labels, ignore_index=UNLABELLED, reduction="sum", label_smoothing=_LABEL_SMOOTHING
        )
        errors = layers.linear("decoder", code) - pairs[:, :, 0].lerp(pairs[:, :, 1], shares[..., None])
        squares = ((errors * errors).mean(-1).float() * weights).sum() / weights.float().sum()
        return entropy / (labels != UNLABELLED).sum().clamp(min=len(labels) // 2), squares

    def _update(self, update: int, name: str, gradients: Sequence[Array]) -> None:
        rate = self._schedule.rate_at(update, is_head=name.startswith(_HEADS))
        weight, momentum = self._state["weights"][name], self._state["momenta"][name]
        gradient = functools.reduce(self._torch.add, gradients).float()
        momentum.lerp_(gradient, 1 - MOMENTUM)
        if name in self._state["squares"]:
            squares = self._state["squares"][name].lerp_(gradient * gradient, 1 - SQUARES_MOMENTUM)
            deviation = (squares / (1 - SQUARES_MOMENTUM ** (update + 1))).sqrt() + 1e-12
            weight.addcdiv_(momentum, deviation, value=-_ADAM_RATE * rate)
        else:
            nesterov = gradient.lerp(momentum, MOMENTUM)
            nesterov = (nesterov / (nesterov.norm() + 1e-20)).to(self._dtype)
            is_tall = weight.shape[0] > weight.shape[1]
            direction = orthogonalised(nesterov.T.contiguous()).T if is_tall else orthogonalised(nesterov)
            weight.mul_(1 - rate * self._schedule.weight_decay)
            weight.add_(direction, alpha=-rate * max(weight.shape) ** 0.5)
        self._working[name].detach().copy_(weight)


def read_checkpoint(path: Path, *, is_finished: bool = True) -> tuple[Architecture, Arrays]:
    """The architecture and the weights of a training."""
    version, settings, state = read_model(path, KIND, VERSION)
    if version < VERSION:
        raise SparsekitError(f"{path}: has learned no phones; remove it, and train with --start=ENCODER")
    if is_finished and settings["done"] < settings["schedule"]["updates"]:
        raise SparsekitError(f"{path}: stopped after update {settings['done']}; run train-encoder again to finish it")
    return Architecture(**settings["architecture"]), state.under("weights")
