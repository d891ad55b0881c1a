"""Lists of names as the recipes take them."""

from collections.abc import Iterable

from sparsekit.errors import SparsekitError


def expand_all(option: str, words: Iterable[str], every: Iterable[str]) -> list[str]:
    """The names in order and once each, with `all` standing for every one."""
    every = list(every)
    names = [name for word in words for name in (every if word == "all" else [word])]
    if not names:
        raise SparsekitError(f"{option} is empty; give all, or some of: {' '.join(every)}")
    return list(dict.fromkeys(names))
