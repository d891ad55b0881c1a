"""Which aligner serves some speech."""

import logging

from sparsekit.align.flat_start import MonophoneAligner, lexicon_for
from sparsekit.align.monophones import Monophones
from sparsekit.align.pretrained import PretrainedAligner
from sparsekit.align.pronunciations import Pronouncer, phone_notation
from sparsekit.align.transcribed import Transcribed
from sparsekit.encoder.model import Encoder
from sparsekit.io.labels import Lexicon

log = logging.getLogger(__name__)


def aligner_for(
    speech: Transcribed,
    model: Encoder | Monophones,
    lexicon: Lexicon,
    language: str,
    level: str,
    *,
    rate: int,
    seed: int,
) -> PretrainedAligner | MonophoneAligner:
    """The encoder reads IPA and ARPAbet. For other phones, monophones are trained on the speech at `rate`."""
    if isinstance(model, Monophones):
        return MonophoneAligner(speech, rate, lexicon or lexicon_for(speech.texts.values(), language, level), model)
    if lexicon and level != "cv" and not phone_notation(lexicon):
        log.warning("The lexicon's phones are neither IPA nor ARPAbet, so monophones are trained on this speech")
        aligner = MonophoneAligner(speech, rate, lexicon)
        aligner.train(seed)
        return aligner
    return PretrainedAligner(speech, Pronouncer(language, lexicon, in_devanagari=level == "cv"), model)
