"""Readers of what earlier releases stored. Only the loaders import them."""
