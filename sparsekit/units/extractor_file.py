"""The stored form of a frame extractor."""

from sparsekit.errors import located
from sparsekit.features.extractor import FrameExtractor
from sparsekit.io.models import read_model, write_model
from sparsekit.io.streams import PathLike

_KIND, _VERSION = "frame-extractor", 1


def write_extractor(path: PathLike, extractor: FrameExtractor) -> None:
    write_model(path, _KIND, _VERSION, *extractor.to_parts())


def read_extractor(path: PathLike) -> FrameExtractor:
    stored = read_model(path, _KIND, _VERSION)
    with located(path):
        return FrameExtractor.from_parts(stored.settings, stored.arrays)
