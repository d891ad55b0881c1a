"""File formats: Kaldi tables, audio, text, data directories and models."""
