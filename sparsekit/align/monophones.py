"""The aligner's trained model, and its file."""

from dataclasses import dataclass, fields
from typing import Self

from sparsekit.errors import SparsekitError
from sparsekit.hmm.emissions import StateMixtures
from sparsekit.hmm.topology import STATES_PER_PHONE
from sparsekit.io.audio import MAX_RATE, MIN_RATE
from sparsekit.io.models import read_model, write_model
from sparsekit.io.streams import PathLike

KIND, VERSION = "aligner", 1
_ARRAYS = [field.name for field in fields(StateMixtures)]
_FRAME_VALUES = 39


@dataclass(frozen=True)
class Monophones:
    """`states` are those of each of `phones` in turn, on MFCCs with deltas at `rate`. The first phone is silence."""

    phones: list[str]
    rate: int
    states: StateMixtures

    def write(self, path: PathLike) -> None:
        arrays = {name: getattr(self.states, name) for name in _ARRAYS}
        write_model(path, KIND, VERSION, {"phones": self.phones, "sample_rate": self.rate}, arrays)

    @classmethod
    def read(cls, path: PathLike) -> Self:
        _, settings, arrays = read_model(path, KIND, VERSION)
        try:
            phones, rate = list(map(str, settings["phones"])), int(settings["sample_rate"])
            states = StateMixtures(*(arrays[name] for name in _ARRAYS))
            shape = (STATES_PER_PHONE * len(phones), states.weights.shape[1], _FRAME_VALUES)
            is_whole = states.weights.shape == shape[:2] and states.means.shape == states.variances.shape == shape
        except LookupError, TypeError, ValueError:
            is_whole = False
        if not (is_whole and MIN_RATE <= rate <= MAX_RATE):
            raise SparsekitError(f"{path}: its settings and arrays do not fit together; train it again")
        return cls(phones, rate, states)
