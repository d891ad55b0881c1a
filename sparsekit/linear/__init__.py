"""Dense numerical foundations: whitening, LDA, NAP, optimisers, threads and compiling."""
