"""Transcripts from Whisper for English speech that has none, so that it can be labelled too."""

import itertools
from collections.abc import Sequence

import numpy as np

from sparsekit.encoder.inputs import RATE
from sparsekit.encoder.shards import Clip, Transcript
from sparsekit.errors import SparsekitError
from sparsekit.features.pretrained import load_safetensors, quiet_transformers
from sparsekit.features.torch_extra import fastest_placement, import_extra

_LANGUAGE = "en"  # in most others, a small Whisper errs too often
_MAX_SECONDS, _BATCH_CLIPS, _TOKENS_A_SECOND = 30, 64, 6


class Transcriber:
    def __init__(self, model: str) -> None:
        transformers, placement = quiet_transformers(), fastest_placement()
        self._placement = placement | {"dtype": getattr(import_extra("torch"), placement["dtype"])}
        try:
            config = transformers.AutoConfig.from_pretrained(model)
            if config.model_type != "whisper":
                raise SparsekitError(f"it is a {config.model_type} model; name one of Whisper's")
            self._processor = transformers.AutoProcessor.from_pretrained(model)
            self._network = load_safetensors(transformers.AutoModelForSpeechSeq2Seq, model, config).to(
                **self._placement
            )
        except (OSError, ValueError) as error:
            raise SparsekitError(f"cannot load the model {model}: {' '.join(str(error).split())}") from error

    def completed(self, clips: Sequence[Clip]) -> list[Clip]:
        """The clips, of which those that are marked as English, have no text and last up to 30 s now have one."""
        lacking = [
            number
            for number, clip in enumerate(clips)
            if clip.transcript == Transcript("", _LANGUAGE) and len(clip.samples) <= _MAX_SECONDS * RATE
        ]
        done = list(clips)
        for batch in itertools.batched(
            sorted(lacking, key=lambda at: len(clips[at].samples)), _BATCH_CLIPS, strict=False
        ):
            for number, text in zip(batch, self._texts([clips[at].samples for at in batch]), strict=True):
                done[number] = clips[number]._replace(transcript=Transcript(text.strip(), _LANGUAGE))
        return done

    def _texts(self, waves: list[np.ndarray]) -> list[str]:
        scaled = [wave / np.float32(2 * np.abs(wave).max()) for wave in waves]
        device, most = self._placement["device"], 10 + _TOKENS_A_SECOND * max(map(len, waves)) // RATE
        bands = self._processor.feature_extractor(scaled, sampling_rate=RATE, return_tensors="pt", device=device)
        tokens = self._network.generate(
            bands.input_features.to(**self._placement), language=_LANGUAGE, max_new_tokens=most
        )
        return self._processor.batch_decode(tokens, skip_special_tokens=True)
