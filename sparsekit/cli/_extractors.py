"""What compute-sparse-feats and make-sparse-feats share: an extractor from a model and an mfcc.conf."""

import dataclasses

from sparsekit.cli._options import Args, settings_from
from sparsekit.encoder.extractor import FrameExtractor
from sparsekit.encoder.extractor_file import Extractor
from sparsekit.encoder.model import Encoder
from sparsekit.errors import SparsekitError
from sparsekit.features.framing import Framing
from sparsekit.features.frontends import Mfcc

_FRAMING = {field.name for field in dataclasses.fields(Framing)}


def extractor_of[E: Extractor](
    model: E | Encoder, name: str, args: Args, output: str, warp: float
) -> E | FrameExtractor:
    """An encoder takes its frames from the options. An extractor has its own, which they must not contradict."""
    if isinstance(model, Encoder):
        if output == "pasted" or "num_ceps" not in args.given:
            return FrameExtractor.unadapted(settings_from(args, Mfcc, vtln_warp=warp), model)
        if args.num_ceps < 2:
            raise SparsekitError(f"--num-ceps={args.num_ceps} leaves nothing beside the energy; ask for 2 or more")
        return FrameExtractor.unadapted(settings_from(args, Mfcc, vtln_warp=warp, num_ceps=1), model, args.num_ceps)
    can_warp = isinstance(model, FrameExtractor) and model.encoder.knows_phones
    for field in dataclasses.fields(Mfcc):
        trained, asked = getattr(model.front_end, field.name), getattr(args, field.name)
        if field.name == "vtln_warp":
            asked = trained if can_warp else warp
        if asked != trained and (asked != field.default or field.name in _FRAMING & args.given):
            option = f"--{field.name.replace('_', '-')}"
            raise SparsekitError(f"{name}: was trained with {option}={trained}; leave that option out")
    if isinstance(model, FrameExtractor) and warp != 1:
        return dataclasses.replace(model, front_end=dataclasses.replace(model.front_end, vtln_warp=warp))
    return model
