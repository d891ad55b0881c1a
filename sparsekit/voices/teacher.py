"""What the voice network learns to predict: Resemblyzer's embeddings of clean speech, at several speeds."""

import hashlib
import io
import itertools
import math
import pickletools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sparsekit.encoder.inputs import RATE
from sparsekit.errors import SparsekitError
from sparsekit.features.resample import resample
from sparsekit.features.torch_extra import fastest_placement, import_extra
from sparsekit.io.audio import FULL_SCALE
from sparsekit.linear.whitening import fit_whitening
from sparsekit.sparse.spherical import unit_rows

SPEEDS = (1.0, 0.9, 1.1, 1.25)  # played at another speed, a voice is a new one; the fastest stand in for children
_TARGET_SIZE = 96
# Resemblyzer's front end and sizes.
_WINDOW, _SHIFT, _BANDS, _PART_SAMPLES, _LEVEL = 400, 160, 40, 25_599, 10 ** (-25 / 20)
_HIDDEN, _LAYERS = 256, 3
_BATCH_PARTS = 512
_CHECKSUM = "39373b86598fa3da9fcddee6142382efe09777e8d37dc9c0561f41f0070f134e"  # SHA-256 of its pretrained.pt


def read_weights(path: Path) -> dict[str, np.ndarray]:
    """Resemblyzer's pretrained.pt is five pickles and then its arrays. We list their literals, and run nothing."""
    stream = io.BytesIO(path.read_bytes())
    if hashlib.sha256(stream.getbuffer()).hexdigest() != _CHECKSUM:
        raise SparsekitError(f"{path}: is not Resemblyzer 0.1.4's pretrained.pt; take that from its wheel")
    *_, fields, keys = (_literals(stream) for _ in range(5))
    stored = {key: np.frombuffer(stream.read(4 * int.from_bytes(stream.read(8), "little")), "<f4") for key in keys}
    weights = {}
    for at, name in enumerate(fields):
        if str(name).startswith(("lstm.", "linear.")):
            key, _, _, offset, *shape = fields[at + 1 : at + (7 if "weight" in name else 6)]
            weights[name] = stored[key][offset : offset + math.prod(shape)].reshape(shape)
    return weights


def _literals(stream: io.BytesIO) -> list[Any]:
    return [value for code, value, _ in pickletools.genops(stream) if "INT" in code.name or "UNICODE" in code.name]


def embeddings(weights: Mapping[str, np.ndarray], clips: Iterator[np.ndarray]) -> np.ndarray:
    """Resemblyzer's embedding of each clip: the mean of those of its parts of 1.6 s."""
    torch, device = import_extra("torch"), fastest_placement()["device"]
    network = torch.nn.ModuleDict(
        {"lstm": torch.nn.LSTM(_BANDS, _HIDDEN, _LAYERS, batch_first=True), "linear": torch.nn.Linear(_HIDDEN, _HIDDEN)}
    )
    network.load_state_dict({name: torch.tensor(weights[name]) for name in network.state_dict()})
    network.to(device)
    mel = import_extra("transformers.audio_utils").mel_filter_bank(
        _WINDOW // 2 + 1, _BANDS, 0, RATE / 2, RATE, norm="slaney", mel_scale="slaney"
    )
    mel, taper = torch.tensor(mel).float().to(device), torch.hann_window(_WINDOW, device=device)
    parts = ((number, part) for number, clip in enumerate(clips) for part in _parts(clip))
    owners, rows = list[int](), []
    for batch in itertools.batched(parts, _BATCH_PARTS, strict=False):
        numbers, waves = zip(*batch, strict=True)
        with torch.no_grad():
            spectra = (
                torch.from_numpy(np.array(waves)).to(device).stft(_WINDOW, _SHIFT, window=taper, return_complex=True)
            )
            last = network["lstm"](spectra.abs().square().mT @ mel)[1][0][-1]
            rows.append(unit_rows(network["linear"](last).relu().cpu().numpy()))
        owners += numbers
    return unit_rows(np.add.reduceat(np.concatenate(rows), np.unique(owners, return_index=True)[1]))


def _parts(clip: np.ndarray) -> list[np.ndarray]:
    clip = np.resize(clip / np.float32(FULL_SCALE), max(len(clip), _PART_SAMPLES))
    clip *= _LEVEL / (clip.std() or 1)
    starts = np.linspace(0, len(clip) - _PART_SAMPLES, -(-len(clip) // _PART_SAMPLES), dtype=int)
    return [clip[start : start + _PART_SAMPLES] for start in starts]


def targets(weights: Mapping[str, np.ndarray], clips: Sequence[np.ndarray]) -> np.ndarray:
    """Half-whitened embeddings of unit length, of shape (clips, speeds, size)."""
    played = (resample(clip, RATE * speed, RATE) for clip in clips for speed in SPEEDS)
    rows = embeddings(weights, played)
    rows = fit_whitening(rows, _TARGET_SIZE, exponent=0.25).apply(rows)
    return unit_rows(rows).reshape(len(clips), len(SPEEDS), -1).astype(np.float32)
