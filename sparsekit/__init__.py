"""Sparse speech features, DRT-compressed audio and supervectors in Kaldi's data layouts."""

# scikit-learn takes a second to import, and most binaries never need it.
lazy from sparsekit.align.estimator import ForcedAligner
lazy from sparsekit.align.word_finder import WordFinder
lazy from sparsekit.data.datadir import DataDir
lazy from sparsekit.errors import SparsekitError
lazy from sparsekit.features.frontends import Fbank, Mfcc, Plp
lazy from sparsekit.hmm.estimator import LeftToRightHMM
lazy from sparsekit.io.labels import TimedLabel
lazy from sparsekit.io.writer import TableWriter
lazy from sparsekit.sparse.estimator import DictionaryCoder
lazy from sparsekit.speaker.recogniser import SpeakerRecogniser
lazy from sparsekit.units.estimators import EncoderCodes, PooledCodes, UnitClassifier
lazy from sparsekit.units.frame_estimator import SparseFrameFeatures

__version__ = "0.3.0"
__all__ = [
    "DataDir",
    "DictionaryCoder",
    "EncoderCodes",
    "Fbank",
    "ForcedAligner",
    "LeftToRightHMM",
    "Mfcc",
    "Plp",
    "PooledCodes",
    "SparseFrameFeatures",
    "SparsekitError",
    "SpeakerRecogniser",
    "TableWriter",
    "TimedLabel",
    "UnitClassifier",
    "WordFinder",
]
