"""File formats: Kaldi tables, audio, text, labels and models."""
