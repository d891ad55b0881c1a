"""Functions that kernels call, and that the compiler replaces by single instructions."""


def bit_length(value: int) -> int:
    """`int.bit_length` of a value that is not negative."""
    return value.bit_length()
