"""Kaldi data directories: checks, audio, splits, and compressed and derived directories."""
