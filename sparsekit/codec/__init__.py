"""The Discrete Rajan Transform and the codecs built on it."""
