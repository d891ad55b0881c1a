"""Classifiers of speech units, and the experiment that compares them."""
