"""The stored forms of a frame extractor."""

from sparsekit.encoder import model
from sparsekit.encoder.extractor import FrameExtractor
from sparsekit.encoder.stored.extractor_v1 import ExtractorV1
from sparsekit.errors import SparsekitError, located
from sparsekit.io.models import read_model, stored_kind, write_model
from sparsekit.io.streams import PathLike

Extractor = FrameExtractor | ExtractorV1

_KIND = "frame-extractor"


def write_extractor(path: PathLike, extractor: Extractor) -> None:
    write_model(path, _KIND, extractor.version, *extractor.to_parts())


def read_extractor(path: PathLike) -> Extractor | model.Encoder:
    """What train-sparse-extractor wrote; or a bare encoder, such as `default`, which suits any frames."""
    if path == model.DEFAULT or stored_kind(path) == model.KIND:
        return model.Encoder.read(path)
    version, settings, arrays = read_model(path, _KIND, FrameExtractor.version)
    with located(path):
        return (ExtractorV1 if version == ExtractorV1.version else FrameExtractor).from_parts(settings, arrays)


def default_output(found: Extractor | model.Encoder | None) -> str:
    """A bare encoder's features stand where MFCC stood. An extractor adds its own to the MFCC that it was made for."""
    return "pasted" if isinstance(found, Extractor) else "projected"


def read_encoded(path: PathLike) -> FrameExtractor | model.Encoder:
    """As `read_extractor`, for a job that hears each utterance alone."""
    found = read_extractor(path)
    if isinstance(found, ExtractorV1):
        raise SparsekitError(f"{path}: is an extractor of version 1, which has no encoder; use make-sparse-feats")
    return found


def read_encoder(path: PathLike) -> model.Encoder:
    """An encoder, bare or as an extractor adapted it."""
    found = read_encoded(path)
    return found.encoder if isinstance(found, FrameExtractor) else found
