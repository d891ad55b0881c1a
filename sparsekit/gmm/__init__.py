"""Gaussian mixtures with diagonal covariances."""
