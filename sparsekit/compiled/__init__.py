"""The means to run loops as machine code, which is compiled once and then loaded without numba."""
