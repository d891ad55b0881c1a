"""The codec's sample-by-sample loops."""
