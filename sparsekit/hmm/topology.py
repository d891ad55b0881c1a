"""How phones are made of states, for every model of phones."""

from collections.abc import Iterable

STATES_PER_PHONE = 3


def states_of(phones: Iterable[int]) -> list[int]:
    return [STATES_PER_PHONE * phone + state for phone in phones for state in range(STATES_PER_PHONE)]
