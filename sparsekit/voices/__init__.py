"""A small network that tells voices apart, and its training. The speaker model scores its embeddings."""
