"""Why a suspect value may be wrong, in words."""

import numpy as np
from numpy.typing import NDArray

from fslib.auto.audit.mixture import SLIPS, Expected, student
from fslib.auto.audit.target import looks_like_a_code
from fslib.core.arrays import Bools, Floats
from fslib.core.scaling import median, median_and_scale

_SLIP_NAMES = [
    f"{times} times too {side}"
    for times in ("ten", "a hundred", "a thousand")
    for side in ("large", "small")
] + ["the wrong sign"]
_SURE = 0.8
_LEAST_ALIKE = 5  # rows, to estimate a factor or an offset that they share


def likely_causes(expected: Expected, y: Floats, suspects: Bools) -> NDArray[np.object_]:
    """For each row; "" unless it is a suspect for which one cause stands out."""
    causes, rows = np.full(len(y), "", dtype=object), np.flatnonzero(suspects)
    codes = np.zeros_like(suspects)
    codes[rows] = [value == 0 or looks_like_a_code(value) for value in y[rows]]
    codes &= (y > y[~suspects].max(initial=-np.inf)) | (y < y[~suspects].min(initial=np.inf))
    values, counts = np.unique(y[codes], return_counts=True)
    rows = np.flatnonzero(suspects & ~np.isin(y, values[counts > 1]))
    if len(rows):
        causes[rows] = _likeliest(expected.take(rows), y[rows], median(y))
    causes[codes & (causes == "")] = "a code for a missing value"

    left = suspects & (causes == "")
    far = left & (np.abs(expected.distance(y)) > 4)  # or any two alike values would fit a swap
    first = np.flatnonzero(far[:-1] & far[1:])
    fit = [expected.take(a).distance(y[b]) for a, b in ((first, first + 1), (first + 1, first))]
    first = first[(np.abs(fit) < 2.5).all(axis=0)]
    if 8 * len(first) >= left.sum():  # among many suspects, a few pairs fit by chance
        causes[first], causes[first + 1] = "swapped with the next", "swapped with the one before"
    return causes


def _likeliest(expected: Expected, y: Floats, usual: float) -> NDArray[np.object_]:
    """The suspects are a mixture of the causes and of values without any."""

    def under(factor: float, offset: float = 0.0) -> Floats:
        return expected.density((y - offset) / factor) / abs(factor) / expected.chance

    wide = 3 * expected.target.spread
    options = [("", student((y - usual) / wide, 1) / wide + 1e-300)]
    options += [(name, under(f) * (y != 0)) for name, f in zip(_SLIP_NAMES, SLIPS, strict=True)]
    left, shared = _posterior(options)[0] > 1 - _SURE, []
    if len(y) >= _LEAST_ALIKE:
        centre, scale = median_and_scale(y)
        scale = max(scale, expected.target.spread)
        options.append(("", student((y - centre) / scale, 4) / scale))
    if left.sum() >= _LEAST_ALIKE:
        predicted = expected.target.unwarp(expected.centre)[left]
        offset = median(y[left] - predicted)
        words = f"about {_rounded(abs(offset))} too {'high' if offset > 0 else 'low'}"
        shared.append((words, under(1.0, offset)))
        if predicted.min() > 0 and (factor := median(y[left] / predicted)) > 0:
            size, side = (factor, "large") if factor > 1 else (1 / factor, "small")
            shared.append((f"in other units: {_rounded(size)} times too {side}", under(factor)))
    posterior = _posterior(options + shared)
    names = np.array([name for name, _ in options + shared], dtype=object)
    names[len(options) :][posterior[len(options) :].sum(axis=1) < left.sum() / 2] = ""
    return np.where(posterior.max(axis=0) > _SURE, names[posterior.argmax(axis=0)], "")


def _posterior(options: list[tuple[str, Floats]]) -> Floats:
    """Each cause's probability for each row, with the causes' shares learnt from all rows."""
    densities = np.array([density for _, density in options])
    counts = prior = np.r_[1.0, np.full(len(options) - 1, 0.1)]
    for _ in range(50):
        posterior = counts[:, None] * densities
        posterior /= posterior.sum(axis=0)
        counts = prior + np.maximum(posterior.sum(axis=1) - 1, 0)  # no row vouches for itself
    return posterior


def _rounded(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"
