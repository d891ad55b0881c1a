"""Left-to-right hidden Markov models with Gaussian mixtures."""
