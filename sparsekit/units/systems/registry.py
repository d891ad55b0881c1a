"""The unit classifiers by name. A new system is one module and one line here."""

from collections.abc import Callable
from functools import partial

from sparsekit.errors import SparsekitError
from sparsekit.units.settings import Settings
from sparsekit.units.streams import PLP, mfcc_stream, outside_stream
from sparsekit.units.systems.augmented_baseline import AugmentedBaseline
from sparsekit.units.systems.base import Fusion, System
from sparsekit.units.systems.class_specific import ClassSpecific
from sparsekit.units.systems.encoder_pooling import EncoderKernel, EncoderPooling
from sparsekit.units.systems.exemplars import Exemplars
from sparsekit.units.systems.hmm_systems import Baseline
from sparsekit.units.systems.matching_kernel import MatchingKernel
from sparsekit.units.systems.plain_pooling import PlainPooling
from sparsekit.units.systems.pooled.system import Pooled
from sparsekit.units.systems.spectro_temporal import SpectroTemporal

Maker = Callable[[Settings], System] | Fusion

BASELINE, BEST = "mfcc", "fused"
SYSTEMS: dict[str, Maker] = {
    "mfcc": lambda settings: Baseline(settings, mfcc_stream(settings.mfcc)),
    "mfcc_aug": lambda settings: AugmentedBaseline(settings, mfcc_stream(settings.mfcc)),
    "plp": partial(Baseline, stream=PLP),
    "pca": ClassSpecific,
    "ksvd": partial(ClassSpecific, method="ksvd"),
    "mod": partial(ClassSpecific, method="mod"),
    "gad": partial(ClassSpecific, method="gad"),
    "pca_mfcc": partial(ClassSpecific, coded="mfcc"),
    "pca_raw": partial(ClassSpecific, clustered="raw"),
    "pca_abs": partial(ClassSpecific, magnitudes=True),
    "pca_shared": partial(ClassSpecific, shared=True),
    "pca_shared_abs": partial(ClassSpecific, shared=True, magnitudes=True),
    "pca_mfcc_shared": partial(ClassSpecific, coded="mfcc", shared=True),
    "sr_nn": Exemplars,
    "sr_p": partial(ClassSpecific, kmeans=True),
    "l1": SpectroTemporal,
    "hmm_imk": MatchingKernel,
    "pooled": Pooled,
    "dense": partial(Pooled, is_sparse=False),
    "encoder": EncoderPooling,
    "encoder_dense": partial(EncoderPooling, is_dense=True),
    "encoder_kernel": EncoderKernel,
    "fused": Fusion({"encoder": 1.0, "encoder_kernel": 1.0}),
}


def makers_for(settings: Settings) -> dict[str, Maker]:
    """`SYSTEMS`, and for each set of a user's features: pooled with LDA, under HMMs, and fused with our best."""
    makers = dict(SYSTEMS)
    for name, shift in settings.own_features.items():
        stream = outside_stream(name, shift)
        rows: dict[str, Maker] = {
            name: partial(PlainPooling, stream=stream),
            f"{name}_shrunk": partial(PlainPooling, stream=stream, is_shrunk=True),
            f"{name}_hmm": partial(Baseline, stream=stream),
            f"{name}_fused": Fusion({name: 0.1, BEST: 1.0}),
        }
        if taken := rows.keys() & makers.keys():
            raise SparsekitError(f"--feats {name}: there is already a system '{min(taken)}'; choose another name")
        makers |= rows
    return makers


def components(name: str, settings: Settings) -> dict[str, tuple[System, float]]:
    """The systems that a name stands for, each with its weight: itself, or those that it fuses."""
    makers = makers_for(settings)
    if name not in makers:
        raise SparsekitError(f"there is no system '{name}'; choose from: {' '.join(makers)}")
    maker = makers[name]
    if not isinstance(maker, Fusion):
        return {name: (maker(settings), 1.0)}
    return {
        part: (system, weight * inner)
        for fused, weight in maker.weights.items()
        for part, (system, inner) in components(fused, settings).items()
    }
