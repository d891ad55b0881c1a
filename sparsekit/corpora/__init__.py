"""Corpus layouts, labels, splits and the synthetic demo."""
