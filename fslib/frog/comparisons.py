"""The selectors that Random Frog is usually compared with: iPLS, CARS and MC-UVE."""

from dataclasses import KW_ONLY
from functools import partial
from typing import Any

import numpy as np

from fslib.core.arrays import Floats, Ints
from fslib.core.checks import check_count
from fslib.core.parallel import parallel_map
from fslib.core.parameters import number, one_of, whole, with_parameters
from fslib.core.ranking import best_first, ranks
from fslib.core.seeds import Seed, random_stream
from fslib.frog.calibration import Calibration
from fslib.frog.pls import PLSSelector

_DRAWS_PER_JOB = 50


@with_parameters
class IntervalPLS(PLSSelector):
    """Cut the axis into blocks and keep those that predict best (iPLS).

    Parameters
    ----------
    n_intervals_to_select : int or None
        The number of blocks to keep. They are added one at a time, the most helpful first. 1 is
        the classical iPLS; None stops when RMSECV no longer falls.
    n_intervals : int
        The number of blocks. The first ones take the channels left over.

    Attributes
    ----------
    intervals_ : ndarray of shape (n_intervals, 2)
        Each block's first channel, and the one after its last.
    interval_rmsecv_ : ndarray of shape (n_intervals,)
        The error of each block alone.

    See Also
    --------
    IntervalRandomFrog : Selects among overlapping windows.

    References
    ----------
    Nørgaard and others (2000). Interval partial least-squares regression (iPLS). Applied
    Spectroscopy 54(3), 413-419.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 40))
    >>> IntervalPLS().fit(X, X[:, 7] - X[:, 30]).get_support(indices=True).tolist()
    [6, 7, 30, 31]
    """

    n_intervals_to_select: int | None = None
    _: KW_ONLY
    n_intervals: int = whole(20)
    cv: Any = 5

    def _select(self, data: Calibration) -> Ints:
        wanted = self.n_intervals_to_select
        if wanted is not None:
            check_count("n_intervals_to_select", wanted, high=self.n_intervals)
        blocks = np.array_split(data.channels, min(self.n_intervals, data.n_channels))
        self.intervals_ = np.array([(block[0], block[-1] + 1) for block in blocks])
        self.interval_rmsecv_ = data.scores(blocks)

        useful = np.array([data.varies[block].any() for block in blocks])
        blocks = [block for block, keep in zip(blocks, useful, strict=True) if keep]
        errors = self.interval_rmsecv_[useful]
        chosen, error = blocks.pop(errors.argmin()), errors.min()
        for _ in range(len(blocks) if wanted is None else min(wanted - 1, len(blocks))):
            errors = data.scores([np.union1d(chosen, block) for block in blocks])
            if wanted is None and errors.min() >= error:
                break
            chosen, error = np.union1d(chosen, blocks.pop(errors.argmin())), errors.min()
        return chosen


@with_parameters
class CARS(PLSSelector):
    """Competitive adaptive reweighted sampling: keep the channels of large coefficient.

    Each step refits PLS and keeps an exponentially falling number of the largest coefficients,
    down to two. The step with the lowest RMSECV is selected.

    Parameters
    ----------
    n_steps : int
        The number of ever smaller subsets.
    resample : bool
        True is the paper's version: each fit sees a random 90% of the samples, and the survivors
        are drawn in proportion to their coefficients. False is libPLS 1.98's, with no randomness.

    Attributes
    ----------
    sizes_ : ndarray of shape (n_steps,)
        The number of channels at each step.
    size_rmsecv_ : ndarray of shape (n_steps,)
        The cross-validated error at each step.

    See Also
    --------
    RandomFrog : Searches more widely, and gives each channel a probability.

    References
    ----------
    Li, Liang, Xu and Cao (2009). Key wavelengths screening using competitive adaptive reweighted
    sampling method for multivariate calibration. Analytica Chimica Acta 648(1), 77-84.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 40))
    >>> CARS().fit(X, X[:, 7] - X[:, 30]).get_support(indices=True).tolist()
    [7, 30]
    """

    n_steps: int = whole(50, low=2)
    _: KW_ONLY
    resample: bool = one_of(False)
    cv: Any = 5
    random_state: Seed = 0

    def _select(self, data: Calibration) -> Ints:
        random = np.random.default_rng(random_stream(self.random_state).randint(2**31 - 1))
        subsets = [np.flatnonzero(data.varies)]
        p = len(subsets[0])
        for size in np.geomspace(p, min(2, p), self.n_steps)[1:]:
            rows = _random_rows(data, 0.9, random) if self.resample else None
            merit = np.abs(data.coefficients(subsets[-1], rows))
            kept = best_first(merit)[: int(size + 0.5)]
            if self.resample and merit.any():
                kept = kept[random.multinomial(p, merit[kept] / merit[kept].sum()) > 0]
            subsets.append(subsets[-1][np.sort(kept)])
        self.sizes_ = np.array([len(subset) for subset in subsets])
        self.size_rmsecv_ = data.scores(subsets)
        return subsets[::-1][self.size_rmsecv_[::-1].argmin()]  # of equals, the smallest


@with_parameters
class MCUVE(PLSSelector):
    """Monte Carlo uninformative variable elimination.

    Channels are ranked by how steady their PLS coefficient is over random subsamples.

    Parameters
    ----------
    n_features_to_select : int or None
        The number of channels to keep. None chooses it by cross-validation.
    n_draws : int
        The number of random subsamples.
    train_fraction : float
        The share of the samples, or of their groups, in each.

    Attributes
    ----------
    reliability_ : ndarray of shape (n_features,)
        Each coefficient's mean over its standard deviation.
    ranking_ : ndarray of shape (n_features,)
        Each channel's rank; 1 has the largest absolute reliability.
    sizes_ : ndarray
        The numbers of leading channels that were tried.
    size_rmsecv_ : ndarray
        The cross-validated error of each.

    See Also
    --------
    RandomFrog : Judges subsets of channels, not each channel within the full model.

    References
    ----------
    Cai, Li and Shao (2008). A variable selection method based on uninformative variable
    elimination for multivariate calibration of near-infrared spectra. Chemometrics and
    Intelligent Laboratory Systems 90(2), 188-194.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 40))
    >>> MCUVE(random_state=0).fit(X, X[:, 7] - X[:, 30]).get_support(indices=True).tolist()
    [7, 30]
    """

    n_features_to_select: int | None = whole(None)
    _: KW_ONLY
    n_draws: int = whole(1000, low=2)
    train_fraction: float = number(0.75, high=1, above=True)
    n_jobs: int | None = None
    random_state: Seed = 0

    def _select(self, data: Calibration) -> Ints:
        seeds = random_stream(self.random_state).randint(2**31 - 1, size=self.n_draws)
        jobs = np.split(seeds, range(_DRAWS_PER_JOB, self.n_draws, _DRAWS_PER_JOB))
        run = partial(_draw_coefficients, data, self.train_fraction)
        draws = np.vstack(parallel_map(run, jobs, self.n_jobs, "Subsamples"))
        mean, variance = draws.mean(axis=0), draws.var(axis=0, ddof=1)
        # A spread at the level of rounding, as in an exact fit, says nothing about a channel.
        self.reliability_ = mean / np.sqrt(variance + ((1e-12 * np.abs(mean).max()) ** 2 or 1.0))
        self.ranking_ = ranks(np.abs(self.reliability_))
        ranked = np.argsort(self.ranking_)
        return self._keep_best(data, ranked[data.varies[ranked]], self.n_features_to_select)


def _draw_coefficients(data: Calibration, share: float, seeds: Ints) -> list[Floats]:
    random = np.random.default_rng(seeds)
    return [data.coefficients(data.channels, _random_rows(data, share, random)) for _ in seeds]


def _random_rows(data: Calibration, share: float, random: np.random.Generator) -> Ints:
    """The rows of a random share of the groups: at least one group, and never all."""
    codes = data.codes
    n_groups = codes.max() + 1
    count = min(max(round(share * n_groups), 1), n_groups - 1)
    return data.used[random.permutation(n_groups)[codes] < count]
