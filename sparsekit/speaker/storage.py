"""A speaker model, and the speakers enrolled with it, as versioned model files.

Version 1 holds the mixture systems, and version 3 holds `fused`. A change to a front
end, a scorer or a system's parts changes what stored arrays mean, and needs a new version.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sparsekit.errors import SparsekitError, located
from sparsekit.gmm.diag import DiagGmm
from sparsekit.io.models import Arrays, nest, read_model, write_model
from sparsekit.io.outputs import guarded_by
from sparsekit.io.streams import PathLike
from sparsekit.speaker.embedding_model import NAME, EmbeddingModel
from sparsekit.speaker.enrolment import Enrolment, SpeakerModel
from sparsekit.speaker.fused import FusedModel
lazy from sparsekit.speaker.mixture_model import MixtureModel
lazy from sparsekit.speaker.stored.fused_v1 import FusedV1
lazy from sparsekit.speaker.stored.fused_v2 import FusedV2
lazy from sparsekit.speaker.systems import SYSTEMS

MODEL_KIND, ENROLMENT_KIND = "speaker-model", "enrolled-speakers"
VERSION = FusedModel.version
DEFAULT = "default"
SHIPPED = Path(__file__).with_name("default.npz")


def _packed(model: SpeakerModel) -> tuple[dict[str, Any], Arrays]:
    settings = {"system": model.name, "fingerprint": model.fingerprint}
    if isinstance(model, EmbeddingModel):
        return settings, model.arrays
    assert isinstance(model, MixtureModel)
    groups = {f"ubm/{name}": asdict(ubm) for name, ubm in model.ubms.items()}
    for number, part in enumerate(model.parts):
        learned = {name: getattr(part.scorer, name) for name in part.scorer.learned}
        impostors = {f"impostors/{at}": description for at, description in enumerate(part.impostors)}
        groups[f"part{number}"] = {"cohort": part.cohort} | learned | impostors
    return settings | {"ubms": list(model.ubms)}, nest(groups)


def _unpacked(version: int, settings: dict[str, Any], arrays: Arrays) -> SpeakerModel:
    if version > 1:
        return FusedModel(arrays) if version == VERSION else FusedV2(arrays)
    name, ubms = settings["system"], {name: DiagGmm(**arrays.under(f"ubm/{name}")) for name in settings["ubms"]}
    model = FusedV1(ubms) if name == NAME else MixtureModel(name, SYSTEMS[name], ubms)
    model.fingerprint = settings["fingerprint"]
    for number, part in enumerate(model.parts):
        own = arrays.under(f"part{number}")
        part.cohort, part.impostors = own["cohort"], list(own.under("impostors").values())
        for learned in part.scorer.learned:
            setattr(part.scorer, learned, own[learned])
    return model


@contextmanager
def _unpacking(path: PathLike) -> Iterator[None]:
    with located(path):
        try:
            yield
        except SparsekitError:
            raise
        except (KeyError, TypeError, IndexError, ValueError) as error:
            raise SparsekitError(f"lacks a part or has a wrong one ({error}); make it again") from None


def save_model(path: PathLike, model: SpeakerModel) -> None:
    write_model(path, MODEL_KIND, model.version, *_packed(model))


def load_model(path: PathLike, speakers: PathLike | None = None) -> SpeakerModel:
    """Read a model. `default` is the one that these `speakers` hold a copy of, or else the shipped one."""
    if path == DEFAULT and speakers is not None:
        with guarded_by(None):  # the same file may be the output
            version, settings, arrays = read_model(speakers, ENROLMENT_KIND, VERSION)
        if copy := arrays.under("model"):
            with _unpacking(speakers):
                model = _unpacked(version, settings, copy)
            model.is_default = True
            return model
    stored = read_model(SHIPPED if path == DEFAULT else path, MODEL_KIND, VERSION)
    with _unpacking(path):
        model = _unpacked(*stored)
    model.is_default = path == DEFAULT
    return model


def save_enrolment(path: PathLike, enrolment: Enrolment, model: SpeakerModel, *, with_model: bool = False) -> None:
    """The file holds a copy of the model if asked, and always of `default`, so that it outlives a new release."""
    parts = zip(enrolment.models, enrolment.references, strict=True)
    groups = {f"part{number}": {"models": part[0], "references": part[1]} for number, part in enumerate(parts)}
    settings: dict[str, Any] = {}
    if with_model or model.is_default:
        settings, groups["model"] = _packed(model)
    settings |= {"fingerprint": enrolment.fingerprint, "speakers": enrolment.speakers}
    write_model(path, ENROLMENT_KIND, model.version, settings, nest(groups))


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
        parts = [arrays.under(f"part{number}") for number in range(model.num_parts)]
        models, references = ([part[name] for part in parts] for name in ("models", "references"))
        if any(len(rows) != len(settings["speakers"]) for rows in (*models, *references)):
            raise SparsekitError("names more or fewer speakers than it holds; enrol them again")
        return Enrolment(model.fingerprint, list(settings["speakers"]), models, references)
