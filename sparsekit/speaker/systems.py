"""The mixture systems. A system's score is the mean of its parts' normalised scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from sparsekit.speaker.front_ends import FRONT_ENDS, SpeakerCepstra
from sparsekit.speaker.normalise import Normalisation
from sparsekit.speaker.scorers import LikelihoodRatio, Scorer, SupervectorSvm

# Speakers who meet the impostors in one product. Its rounding depends on them all, so jobs keep such runs whole.
ENROLMENT_BATCH = 64


@dataclass(frozen=True)
class Part:
    front_end: str
    scorer: Callable[[], Scorer]
    normalisation: Normalisation = "none"


@dataclass(frozen=True)
class System:
    """`max_background` bounds the recordings behind cohorts, negatives and nuisance; a UBM sees them all."""

    parts: tuple[Part, ...]
    max_background: int = 5000

    @property
    def front_ends(self) -> dict[str, SpeakerCepstra]:
        return {part.front_end: FRONT_ENDS[part.front_end] for part in self.parts}

    @property
    def ubms(self) -> list[str]:
        """The front ends that need a universal background model."""
        return sorted({part.front_end for part in self.parts if part.scorer().needs_ubm})


SYSTEMS = {
    "ubm": System((Part("paper", LikelihoodRatio),), max_background=0),
    "atnorm": System((Part("paper", LikelihoodRatio, "at"),)),
    "svm": System((Part("paper", SupervectorSvm),)),
    "znorm": System((Part("paper", LikelihoodRatio, "z"),)),
    "tnorm": System((Part("paper", LikelihoodRatio, "t"),)),
    "snorm": System((Part("paper", LikelihoodRatio, "s"),)),
    "svm_nap": System((Part("paper", partial(SupervectorSvm, nap_rank=40)),)),
}
