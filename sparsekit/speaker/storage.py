"""A speaker model, and the speakers enrolled with it, as versioned model files."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

import numpy as np

from sparsekit.errors import SparsekitError, located
from sparsekit.gmm.diag import DiagGmm
from sparsekit.io.models import nest, read_model, write_model
from sparsekit.io.streams import PathLike
from sparsekit.speaker.model import Enrolment, SpeakerModel, TrainedPart

MODEL_KIND, ENROLMENT_KIND = "speaker-model", "enrolled-speakers"
# A change to a front end, a scorer or a system's parts changes what stored arrays mean, and needs a new version.
VERSION = 1


def _part_arrays(part: TrainedPart) -> dict[str, np.ndarray]:
    impostors = {f"impostors/{number}": description for number, description in enumerate(part.impostors)}
    return {"cohort": part.cohort} | {name: getattr(part.scorer, name) for name in part.scorer.learned} | impostors


def save_model(path: PathLike, model: SpeakerModel) -> None:
    groups = {f"ubm/{name}": asdict(ubm) for name, ubm in model.ubms.items()}
    groups |= {f"part{number}": _part_arrays(part) for number, part in enumerate(model.parts)}
    settings = {"system": model.name, "fingerprint": model.fingerprint, "ubms": list(model.ubms)}
    write_model(path, MODEL_KIND, VERSION, settings, nest(groups))


@contextmanager
def _unpacking(path: PathLike) -> Iterator[None]:
    with located(path):
        try:
            yield
        except (KeyError, TypeError, IndexError) as error:
            raise SparsekitError(f"lacks a part or has a wrong one ({error}); make it again") from None


def load_model(path: PathLike) -> SpeakerModel:
    _, settings, arrays = read_model(path, MODEL_KIND, VERSION)
    with _unpacking(path):
        ubms = {name: DiagGmm(**arrays.under(f"ubm/{name}")) for name in settings["ubms"]}
        model = SpeakerModel(settings["system"], ubms)
        model.fingerprint = settings["fingerprint"]
        for number, part in enumerate(model.parts):
            own = arrays.under(f"part{number}")
            part.cohort, part.impostors = own["cohort"], list(own.under("impostors").values())
            for name in part.scorer.learned:
                setattr(part.scorer, name, own[name])
    return model


def save_enrolment(path: PathLike, enrolment: Enrolment) -> None:
    parts = zip(enrolment.models, enrolment.references, strict=True)
    groups = {f"part{number}": {"models": part[0], "references": part[1]} for number, part in enumerate(parts)}
    settings = {"fingerprint": enrolment.fingerprint, "speakers": enrolment.speakers}
    write_model(path, ENROLMENT_KIND, VERSION, settings, nest(groups))


def enrolled_names(path: PathLike) -> list[str]:
    """The speakers in a file, whichever model they were enrolled with."""
    settings = read_model(path, ENROLMENT_KIND, VERSION).settings
    with _unpacking(path):
        return list(settings["speakers"])


def load_enrolment(path: PathLike, model: SpeakerModel) -> Enrolment:
    """Read speakers who were enrolled with this very model."""
    _, settings, arrays = read_model(path, ENROLMENT_KIND, VERSION)
    with _unpacking(path):
        model.check(settings["fingerprint"])
        parts = [arrays.under(f"part{number}") for number in range(len(model.parts))]
        models, references = ([part[name] for part in parts] for name in ("models", "references"))
        if any(len(rows) != len(settings["speakers"]) for rows in (*models, *references)):
            raise SparsekitError("names more or fewer speakers than it holds; enrol them again")
        return Enrolment(model.fingerprint, list(settings["speakers"]), models, references)
