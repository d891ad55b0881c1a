"""Sparse speech features, DRT-compressed audio and supervectors in Kaldi's data layouts."""

__version__ = "0.1.0"
