"""Muon for the encoder's matrices and Adam for the rest, in PyTorch."""

from collections.abc import Mapping

from sparsekit.encoder.network import Array
from sparsekit.features.torch_extra import import_extra
from sparsekit.io.models import Arrays
from sparsekit.linear.optimisers import MOMENTUM, SQUARES_MOMENTUM, orthogonalised

torch = import_extra("torch")

_ADAM_RATE = 5  # over Muon's, since Adam's steps are about a fifth of its rate


def is_matrix(name: str) -> bool:
    return name.endswith("/weight")


class WeightGroup:
    """Weights of one shape and kind, stacked, since a GPU takes as long for one small matrix as for ten.

    They are kept in float32. `working` holds the copies, in the fastest precision, of which gradients are taken.
    """

    def __init__(self, names: list[str], state: Arrays, device: str, dtype: object) -> None:
        self.names, self._dtype = names, dtype
        parts = ("weights", "momenta") if is_matrix(names[0]) else ("weights", "momenta", "squares")
        self._state = {
            part: torch.stack([torch.tensor(state[f"{part}/{name}"]) for name in names]).to(device) for part in parts
        }
        copies = (weight.to(dtype, copy=True).requires_grad_() for weight in self._state["weights"])
        self.working = dict(zip(names, copies, strict=True))

    def state(self) -> Arrays:
        stacks = {part: stack.cpu().numpy() for part, stack in self._state.items()}
        return Arrays({f"{part}/{name}": stacks[part][at] for part in stacks for at, name in enumerate(self.names)})

    def step(self, gradients: Mapping[str, Array], number: int, rate: float, weight_decay: float) -> None:
        """Take update `number`, from 0."""
        weights, momenta = self._state["weights"], self._state["momenta"]
        gradient = torch.stack([gradients[name] for name in self.names]).float()
        momenta.lerp_(gradient, 1 - MOMENTUM)
        if "squares" in self._state:
            squares = self._state["squares"].lerp_(gradient * gradient, 1 - SQUARES_MOMENTUM)
            deviations = (squares / (1 - SQUARES_MOMENTUM ** (number + 1))).sqrt() + 1e-12
            weights.addcdiv_(momenta, deviations, value=-_ADAM_RATE * rate)
        else:
            nesterov = gradient.lerp(momenta, MOMENTUM)
            nesterov = (nesterov / (nesterov.norm(dim=(1, 2), keepdim=True) + 1e-20)).to(self._dtype)
            is_tall = weights.shape[1] > weights.shape[2]
            direction = orthogonalised(nesterov.mT.contiguous()).mT if is_tall else orthogonalised(nesterov)
            weights.mul_(1 - rate * weight_decay).add_(direction, alpha=-rate * max(weights.shape[1:]) ** 0.5)
        for copy, weight in zip(self.working.values(), weights, strict=True):
            copy.detach().copy_(weight)
