"""Sparse speech features, DRT-compressed audio and supervectors in Kaldi's data layouts."""

__version__ = "0.1.0"

# Loaded on first use: scikit-learn takes a second to import, and most binaries never need it.
_ESTIMATORS = {
    "DictionaryCoder": "sparsekit.sparse.estimator",
    "EncoderCodes": "sparsekit.units.estimators",
    "ForcedAligner": "sparsekit.align.estimator",
    "LeftToRightHMM": "sparsekit.hmm.estimator",
    "PooledCodes": "sparsekit.units.estimators",
    "SparseFrameFeatures": "sparsekit.units.frame_estimator",
    "SpeakerRecogniser": "sparsekit.speaker.recogniser",
    "UnitClassifier": "sparsekit.units.estimators",
}
__all__ = list(_ESTIMATORS)


def __getattr__(name: str) -> type:
    if name not in _ESTIMATORS:
        raise AttributeError(f"module 'sparsekit' has no attribute '{name}'")
    from importlib import import_module

    return getattr(import_module(_ESTIMATORS[name]), name)
