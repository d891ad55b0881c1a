"""The search for the setting at which a codec just fills a budget of bytes."""

from collections.abc import Callable


def fill_budget(
    code_at: Callable[[int], bytes], budget: int, *, guess: int, coarsest: int, slope: float, close_enough: float
) -> tuple[int, bytes]:
    """Return a setting from 1 to `coarsest`, and its code, which fits the budget unless none does.

    Higher settings give fewer bytes, at first thought `slope` fewer a unit. The search follows secants inside a
    shrinking bracket, and stops once the share `close_enough` of the budget is used.
    """
    too_fine, fits = 0, coarsest + 1
    setting, best, last = guess, None, None
    while fits - too_fine > 1:
        setting = min(max(setting, 1), coarsest)
        if not too_fine < setting < fits:
            setting = (too_fine + fits) // 2
        coded = code_at(setting)
        if len(coded) > budget:
            too_fine = setting
        else:
            fits, best = setting, coded
            if len(coded) >= close_enough * budget:
                break
        if last is not None:
            slope = max((last[1] - len(coded)) / (setting - last[0]), slope / 4)
        last = setting, len(coded)
        setting += round((len(coded) - (1 + close_enough) / 2 * budget) / slope) or (1 if setting == too_fine else -1)
    return (coarsest, coded) if best is None else (fits, best)
