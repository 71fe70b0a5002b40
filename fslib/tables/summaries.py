"""Rows whose numbers are the sums, means or extremes of the others, whatever their label."""

import re
import warnings
from collections.abc import Callable

import numpy as np

from fslib.core.arrays import Bools, Floats
from fslib.tables.numbers import last_digit

MOST_CLOSING_ROWS = 12
_MOST_COLUMNS = 16
_CHANCE = 1e-5  # a sample may match a statistic this rarely
# These words only excuse numbers that are a little off, such as a total that was not updated.
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|mean|average|avg|median)\W*", re.I)


def find_summaries(
    numbers: Floats, stands_out: Callable[[int], bool], label: Callable[[int], str]
) -> dict[int, str]:
    """What each summary row holds. ``stands_out`` says whether a row's labels are unusual."""
    last_first = np.argsort(np.isnan(numbers[-1]), kind="stable")
    used = last_first[np.isfinite(numbers[:50, last_first]).any(axis=0)]
    if len(numbers) < 3 or not len(used):
        return {}
    n_filled = max(np.isfinite(numbers[-1, used]).sum(), min(len(used), _MOST_COLUMNS))
    numbers = numbers[:, used[: n_filled : -(-n_filled // _MOST_COLUMNS)]]

    def statistic(row: int, others: Floats, is_suspect: bool = False) -> tuple[str, float]:
        is_named = bool(_SUMMARY.fullmatch(label(row)))
        return _statistic(numbers[row], others, is_suspect or is_named or stands_out(row), is_named)

    with warnings.catch_warnings(action="ignore"):  # of columns without numbers
        found = dict.fromkeys(_block_ends(numbers, _are_sums, 2000), "subtotals")
        found = found or dict.fromkeys(_block_ends(numbers, _are_means, 100), "means of a block")
        rows = np.delete(np.arange(len(numbers)), list(found))
        for k in range(min(MOST_CLOSING_ROWS, len(rows) // 2), 0, -1):
            row, others = rows[-k], rows[:-k]
            some = numbers[others[:: len(others) // 200 + 1]]
            if not (_could_summarise(numbers[row], some) or stands_out(row)):
                continue
            name, chance = statistic(row, above := numbers[others])
            if k > 1 and _CHANCE < chance < 0.003:  # a minimum is surer with a maximum below it
                next_name, next_chance = statistic(rows[1 - k], above)
                chance *= next_chance if next_name != name and next_chance < 0.003 else 1
            if chance <= _CHANCE:
                for later in rows[-k:]:
                    name, chance = statistic(later, above, is_suspect=True)
                    if later == row or (chance <= _CHANCE and name != found[row]):
                        found[later] = name
                    elif stands_out(later) or _outside(numbers[later], above).mean() > 0.5:
                        found[later] = "statistics"
                rows = others
                break
        if len(rows) > 5 and _could_summarise(numbers[0], numbers[rows[1 :: len(rows) // 200 + 1]]):
            name, chance = statistic(0, numbers[rows[:0:-1]])
            found |= {0: name} if name in ("sums", "means") and chance <= _CHANCE else {}
    return found


def _outside(row: Floats, others: Floats) -> Bools:
    return ((row < np.fmin.reduce(others)) | (row > np.fmax.reduce(others)))[~np.isnan(row)]


def _could_summarise(row: Floats, others: Floats) -> bool:
    """A quick test: a summary lies at the edge, a quartile or the middle of half its columns."""
    below, above = (others < row).mean(axis=0), (others > row).mean(axis=0)
    central = np.abs(row - np.nanmean(others, axis=0)) < 0.3 * np.nanstd(others, axis=0)
    central |= (np.maximum(below, above) < 0.6) | (np.abs(np.minimum(below, above) - 0.25) < 0.03)
    filled = ~np.isnan(row)
    return max((below * above == 0)[filled].mean(), central[filled].mean()) >= 0.5


def _statistic(row: Floats, others: Floats, stands_out: bool, is_named: bool) -> tuple[str, float]:
    """The statistic of ``others`` that the row matches best, and how often a sample would."""
    # A counter goes on, and so does a series of dilutions, in which each is the sum of the rest.
    last, before = others[-1], others[-2:][0]
    goes_on = (row - last == 1) & (last - before == 1)
    goes_on |= (np.abs(row / last - 2) < 0.1) & (np.abs(last / before - 2) < 0.1)
    used = np.isfinite(row) & ~goes_on & (np.fmin.reduce(others) < np.fmax.reduce(others))
    if not used.any() or (len(others) < 4 and not stands_out):
        return "", 1.0
    row, others = row[used], others[:, used]
    n, spread = np.isfinite(others).sum(axis=0), np.nanstd(others, axis=0, ddof=1)
    low, high = np.fmin.reduce(others), np.fmax.reduce(others)
    # NumPy's nanquantile takes one column at a time, which is much slower.
    ordered, places = np.sort(others, axis=0), np.outer([0.25, 0.5, 0.75], n - 1)
    under, over = (np.take_along_axis(ordered, k.astype(int), 0) for k in (places, np.ceil(places)))
    lower, median, upper = under + (over - under) * (places % 1)
    statistics = [
        ("sums", np.nansum(others, axis=0)),
        ("means", np.nanmean(others, axis=0)),
        ("medians", median),
        ("minima", low),
        ("maxima", high),
        ("lower quartiles", lower),
        ("upper quartiles", upper),
        ("counts", n),
        ("standard deviations", spread),
        ("standard deviations", spread * np.sqrt(1 - 1 / n)),
        ("standard errors", spread / np.sqrt(n)),
        ("variances", spread**2),
    ]
    rounding = 0.501 * np.minimum(last_digit(row), np.abs(row) + last_digit(others[-20:]).min(0))
    if (np.abs(others - row) <= rounding).all(axis=1).any() and not stands_out:
        return "", 1.0
    # The samples may be shown with fewer digits than the statistics were computed from.
    leeway = np.minimum(spread, np.abs(row)) * (0.2 if is_named else 0.002)
    slack = rounding + leeway
    # How often a sample would come this close. Common values, such as a 0, prove nothing.
    chance = np.maximum((np.abs(others - row) <= slack).sum(axis=0) / n, slack / spread).clip(max=1)
    chance[(row < low - spread) | (row > high + spread)] *= 0.01
    telling = ((chance < 0.25) & (row != 0)) | stands_out
    matches = np.array([np.abs(row - value) <= slack for _, value in statistics])
    matches[3:7] = np.abs(row - [low, high, lower, upper]) <= rounding
    matches[0] |= np.abs(row - statistics[0][1]) <= 0.001 * np.abs(row)
    matches[0] |= is_named & (row > high) & (row >= 0.5 * statistics[0][1])
    evidence = np.where(matches & telling, chance, 1).prod(axis=1)
    evidence[0] *= 0.01 ** (matches[0] & (row > high + spread)).sum()
    best = evidence.argmin()
    # A row of totals may hold rates too, but a design's centre point has all its means but one.
    if stands_out or (best == 0 and (row > high)[matches[0]].all()):
        fits = matches.any(axis=0).mean() >= 0.5
    else:
        fits = (
            matches[best, telling].all() and matches[best].mean() > 0.75 and telling.mean() >= 0.25
        )
    by_label = _CHANCE if is_named else 0.001 if stands_out else 1
    return statistics[best][0], evidence[best] * by_label if fits and evidence[best] < 0.5 else 1.0


def _are_sums(block: Floats) -> Bools:
    sums = np.nancumsum(block, axis=0)[:-1]
    equal = (np.abs(block[1:] - sums) <= 0.001 * np.abs(sums)) & (sums != 0)
    return 2 * equal.sum(axis=1) > np.maximum(np.isfinite(block[1:]).sum(axis=1), 1)


def _are_means(block: Floats) -> Bools:
    """Two columns must vary by far more than the rounding, or a sample could match."""
    above, rows = block[:-1], block[1:]
    means = np.nancumsum(above, axis=0) / np.isfinite(above).cumsum(axis=0)
    misses, rounding = np.abs(rows - means), 0.501 * last_digit(rows) + 1e-9 * np.abs(rows)
    spans = np.fmax.accumulate(above) - np.fmin.accumulate(above)
    varies = spans > np.where(rows % 1, 6, 40) * rounding  # ratings match a whole mean too often
    n_telling = ((misses <= rounding) & varies).sum(axis=1)
    return (n_telling >= 2) & ~(misses > rounding).any(axis=1)


def _block_ends(numbers: Floats, summarise: Callable[[Floats], Bools], longest: int) -> list[int]:
    """Rows that each summarise the rows since the last one, if they go on to the table's end."""
    found: list[int] = []
    start = 0
    while start < len(numbers):
        closes = summarise(numbers[start : start + longest])
        closes[:1] &= bool(found)  # a first row that is only repeated
        if not closes.any():
            break
        found.append(start + int(closes.argmax()) + 1)
        start = found[-1] + 1
    reach_the_end = len(numbers) - start <= min(2, len(found) - 1)
    return found if 1 < len(found) <= 0.4 * len(numbers) and reach_the_end else []
