"""The codec's sample-by-sample loops, and the means to run them as machine code."""
