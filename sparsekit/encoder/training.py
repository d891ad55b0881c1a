"""Training: the network learns a code that gives phone states, and through a linear decoder the teacher's targets."""

import functools
import itertools
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from sparsekit.encoder.network import Architecture, Array, Layers, forward, phone_features, phone_logits, sparse_code
from sparsekit.encoder.shards import UNLABELLED
from sparsekit.errors import SparsekitError
from sparsekit.features.torch_extra import fastest_placement, import_extra
from sparsekit.io.models import Arrays, nest, read_model, write_model
from sparsekit.io.outputs import guarded_by
lazy from sparsekit.encoder.optimiser import WeightGroup, is_matrix
lazy from sparsekit.encoder.torch_layers import TorchLayers

log = logging.getLogger(__name__)

KIND, VERSION = "encoder-checkpoint", 2
_CHECKPOINT_UPDATES = 200
_WARM_UP_UPDATES = 40
_HEADS, _HEAD_RATE = ("phone/", "decoder/"), 2  # they are shallow and may be new, so they learn sooner and faster
_LABEL_SMOOTHING = 0.02
_DECAY_SHARE = 0.6  # of the updates, over which the learning rate falls to zero


@dataclass(frozen=True)
class Schedule:
    """How long and how fast the encoder learns.

    Attributes
    ----------
    updates : Updates of the weights
    batches_per_update : Batches whose gradients make one update; on a GPU, 1 is the fastest
    batch_size : Speech in a batch, in units of 31 s; a GPU needs 8 or more to be busy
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
    batch_size: int = 1

    def __post_init__(self) -> None:
        if min(self.updates, self.batches_per_update, self.batch_size) < 1 or min(astuple(self)) < 0:
            raise SparsekitError("--updates and the options of batches must be 1 or more, and none negative")

    def rate_at(self, update: int, *, is_head: bool) -> float:
        remaining = (self.updates - update) / (_DECAY_SHARE * self.updates)
        if is_head:
            return _HEAD_RATE * self.learning_rate * min(1, remaining)
        return self.learning_rate * min(((update + 1) / _WARM_UP_UPDATES) ** 2, 1, remaining)


class Losses(NamedTuple):
    """The loss of the network's own task, and its distance from the teacher."""

    own: float
    teacher: float


type Batch = Sequence[Array]
type Objective = Callable[..., tuple[Array, Array]]  # from the architecture, the layers and a batch to the `Losses`


class Batches(Protocol):
    """`num_targets` is the size of the decoder's output, and `summary` tells this data from other data."""

    num_targets: int
    summary: list[int]

    def batch(self, number: int, size: int) -> Batch: ...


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
    def __init__(
        self,
        architecture: Architecture,
        schedule: Schedule,
        batches: Batches,
        objective: Objective,
        checkpoint: Path,
        start: Arrays,
    ) -> None:
        """Where there is no checkpoint yet, the weights begin as `start`; those that it lacks begin at random."""
        self._torch = torch = import_extra("torch")
        placement = fastest_placement()
        self._device, self._dtype = placement["device"], getattr(torch, placement["dtype"])
        self._architecture, self._schedule, self._batches = architecture, schedule, batches
        self._objective, self._checkpoint = objective, checkpoint
        self._settings = {"architecture": asdict(architecture), "schedule": asdict(schedule), "data": batches.summary}
        self._done, state = self._starting_state(start)
        alike = dict[tuple[object, ...], list[str]]()
        for name, weight in sorted(state.under("weights").items()):
            alike.setdefault((weight.shape, is_matrix(name), name.startswith(_HEADS)), []).append(name)
        self._groups = [WeightGroup(names, state, self._device, self._dtype) for names in alike.values()]
        self._working = {name: copy for group in self._groups for name, copy in group.working.items()}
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
        squares = {name: zero for name, zero in zeros.items() if not is_matrix(name)}
        return 0, nest({"weights": weights, "momenta": zeros, "squares": squares})

    def run(self, num_threads: int = 1, until: float = 1.0) -> Iterator[tuple[int, Losses]]:
        """Train until this share of the updates is done. After each checkpoint, yield their number and the losses.

        `num_threads` processes make the batches, and as many threads take whole ones, so the result is the same.
        """
        count, losses = self._schedule.batches_per_update, list[Array]()
        last = math.ceil(until * self._schedule.updates)
        stream = self._stream(range(self._done * count, last * count), num_threads)
        with ThreadPoolExecutor(num_threads, initializer=self._start_thread) as threads:
            for update, batches in enumerate(itertools.batched(stream, count, strict=True), self._done):
                losses.append(self._step(update, batches, threads))
                if (done := update + 1) % _CHECKPOINT_UPDATES == 0 or done == last:
                    means, losses = Losses(*self._torch.stack(losses).mean(0).tolist()), []
                    if not np.isfinite(means).all():
                        raise SparsekitError(f"training diverged before update {done}; lower --learning-rate")
                    self._save(done)
                    yield done, means

    def _stream(self, numbers: range, num_processes: int) -> Iterator[Batch]:
        """The processes are forked, so that they share the speech that is mapped into memory."""
        make = functools.partial(_tensors, self._batches, self._schedule.batch_size)
        shared = {"num_workers": num_processes, "multiprocessing_context": "fork"} if num_processes > 1 else {}
        is_far = self._device != "cpu"
        return iter(self._torch.utils.data.DataLoader(numbers, None, collate_fn=make, pin_memory=is_far, **shared))

    def _step(self, update: int, batches: Sequence[Batch], threads: Executor) -> Array:
        """Take one update, and return its two losses."""
        losses, by_batch = zip(*threads.map(self._gradients, batches), strict=True)
        sums = (functools.reduce(self._torch.add, each) for each in zip(*by_batch, strict=True))
        gradients = dict(zip(self._working, sums, strict=True))

        def step(group: WeightGroup) -> None:
            rate = self._schedule.rate_at(update, is_head=group.names[0].startswith(_HEADS))
            group.step(gradients, update, rate, self._schedule.weight_decay)

        list(threads.map(step, self._groups))
        return self._torch.stack(losses).mean(0)

    def _start_thread(self) -> None:
        self._torch.set_num_threads(1)
        self._torch.set_flush_denormal(True)  # denormal numbers are many times slower

    def _save(self, done: int) -> None:
        state = {name: array for group in self._groups for name, array in group.state().items()}
        write_model(self._checkpoint, KIND, VERSION, self._settings | {"done": done}, state)

    def _gradients(self, batch: Batch) -> tuple[Array, Sequence[Array]]:
        moved = (each.to(self._device, non_blocking=True) for each in batch)
        parts = (each.to(self._dtype) if each.is_floating_point() else each for each in moved)
        own, teacher = self._objective(self._architecture, self._layers, *parts)
        gradients = self._torch.autograd.grad(own + self._schedule.teacher_weight * teacher, [*self._working.values()])
        return self._torch.stack([own, teacher]).detach(), gradients


def phone_losses(architecture: Architecture, layers: Layers, *batch: Array) -> tuple[Array, Array]:
    """The phone states' cross-entropy, and the mean squared error of the targets, whose variance is 1."""
    windows, channel, targets, weights, labels = batch
    labels = labels.flatten()
    code = sparse_code(architecture, forward(architecture, layers, windows, channel))
    logits = phone_logits(layers, phone_features(architecture, layers, code, windows)).flatten(0, 1).float()
    entropy = import_extra("torch").nn.functional.cross_entropy(
        logits, labels, ignore_index=UNLABELLED, reduction="sum", label_smoothing=_LABEL_SMOOTHING
    )
    errors = layers.linear("decoder", code) - targets
    squares = ((errors * errors).mean(-1).float() * weights).sum() / weights.float().sum()
    return entropy / (labels != UNLABELLED).sum().clamp(min=len(labels) // 2), squares


def _tensors(batches: Batches, size: int, number: int) -> Batch:
    """Only PyTorch's own arrays pass between processes with no copy."""
    return list(map(import_extra("torch").from_numpy, batches.batch(number, size)))


def read_checkpoint(path: Path, *, is_finished: bool = True) -> tuple[Architecture, Arrays]:
    """The architecture and the weights of a training."""
    version, settings, state = read_model(path, KIND, VERSION)
    if version < VERSION:
        raise SparsekitError(f"{path}: has learned no phones; remove it, and train with --start=ENCODER")
    if is_finished and settings["done"] < settings["schedule"]["updates"]:
        raise SparsekitError(f"{path}: stopped after update {settings['done']}; run its training again to finish it")
    return Architecture(**settings["architecture"]), state.under("weights")
