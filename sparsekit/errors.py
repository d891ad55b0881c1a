"""The exception for faults that a user can mend."""


class SparsekitError(ValueError):
    """Bad input. The message is one line that names the place, what was found and the way out."""
