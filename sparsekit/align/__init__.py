"""Forced alignment, and the frame labels that come from it."""
