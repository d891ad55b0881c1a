"""The MFCC baseline trained with the distortions that `pooled` gets, to show what they alone are worth."""

from dataclasses import replace

import numpy as np

from sparsekit.units.data import Units
from sparsekit.units.streams import Stream
from sparsekit.units.systems.hmm_systems import Baseline
from sparsekit.units.systems.pooled.patches import SCALES, draw_distortion, jittered

WARPS = (0.9, 0.95, 1.05, 1.1)


class AugmentedBaseline(Baseline):
    """Adds a copy for each warp of the mel axis, with its own tempo and edges. Mean removal undoes channel colours."""

    @property
    def streams(self) -> list[Stream]:
        base = self.stream
        return [
            base,
            *(
                replace(base, name=f"{base.name}_warp{100 * warp:.0f}", options={**base.options, "vtln_warp": warp})
                for warp in WARPS
            ),
        ]

    def extra_sequences(self, units: Units, rng: np.random.Generator) -> list[np.ndarray]:
        sequences = []
        for stream in self.streams[1:]:
            change = draw_distortion(len(units), 1, rng)
            spans = (
                jittered(1000 * np.column_stack([units.starts, units.ends]), change.edges, SCALES["long"].jitter_ms)
                / 1000
            )
            moved = replace(units, starts=spans[:, 0], ends=spans[:, 1])
            for frames, (tempo,) in zip(moved.frames(stream), change.tempos, strict=True):
                sequences.append(
                    frames[np.linspace(0, len(frames) - 1, round(len(frames) / tempo)).round().astype(int)]
                )
        return sequences
