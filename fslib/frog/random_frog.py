"""Random Frog, on single channels and on windows of them."""

from dataclasses import KW_ONLY
from functools import partial
from typing import Any

import numpy as np

from fslib.core.arrays import Floats, Ints
from fslib.core.parallel import parallel_map
from fslib.core.parameters import number, one_of, whole, with_parameters
from fslib.core.ranking import best_first, ranks
from fslib.core.seeds import Seed, random_stream
from fslib.frog.calibration import Calibration
from fslib.frog.kernels import Folds, Rules, walk
from fslib.frog.pls import PLSSelector

_STEPS_AT_ONCE = 2500  # the kernel returns this often, so that an interrupt is noticed


@with_parameters
class RandomFrog(PLSSelector):
    """Select the channels that a random walk over subsets holds most.

    Each step proposes a larger or smaller subset, guided by a PLS fit, and accepts it if it
    cross-validates better, or now and then if it does not. The fitted object is both a selector
    and a PLS model on the selected channels.

    Parameters
    ----------
    n_features_to_select : int or None
        The number of channels to keep. None chooses it by cross-validation. A channel that was
        never visited is never selected.
    n_iter : int
        The number of steps in each chain (the paper's N).
    n_initial : int
        The size of the first subset (Q); at least 2 are used.
    max_size : int or None
        The most channels that a chain may hold, or ``n_initial`` if that is more. On noisy spectra
        an unlimited chain (None, as in libPLS) grows to hundreds and is far slower. The final
        selection may be larger.
    size_spread : float
        The standard deviation of the proposed size, as a share of the current size (theta).
    oversampling : float
        The number of candidates drawn for each one that a growing step adds (omega).
    accept_worse : float
        The highest chance of accepting a worse subset (eta).
    criterion : {"coefficient", "selectivity_ratio"}
        What makes a channel important within a step.
    n_chains : int
        The number of independent chains, whose visits are pooled.
    chain_cv : int, splitter or list of splits
        The folds that score each step of a chain.

    Attributes
    ----------
    probability_ : ndarray of shape (n_features,)
        The share of steps that held each channel.
    probability_se_ : ndarray of shape (n_features,)
        Its standard error between chains; NaN for one chain.
    rhat_ : ndarray of shape (n_features,)
        Split R-hat. Above about 1.1, the chains still disagree about that channel.
    ranking_ : ndarray of shape (n_features,)
        Each channel's rank; 1 is the most visited. Ties go to the lower index.
    size_trace_ : ndarray of shape (n_chains, n_iter)
        The size of the subset held after each step.
    rmsecv_trace_ : ndarray of shape (n_chains, n_iter)
        Its cross-validated error.
    sizes_ : ndarray
        The numbers of leading channels that were tried.
    size_rmsecv_ : ndarray
        The cross-validated error of each.

    See Also
    --------
    IntervalRandomFrog : Selects windows of neighbouring channels.
    CARS : A faster, greedy selector.
    nested_error : The error on samples that took no part in the selection.

    References
    ----------
    Li, Xu and Liang (2012). Random frog: an efficient reversible jump Markov chain Monte
    Carlo-like approach for variable selection with applications to gene selection and disease
    classification. Analytica Chimica Acta 740, 20-26.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 40))
    >>> frog = RandomFrog(2, n_iter=500, random_state=0).fit(X, X[:, 7] - X[:, 30])
    >>> frog.get_support(indices=True).tolist()
    [7, 30]
    """

    n_features_to_select: int | None = whole(None)
    _: KW_ONLY
    n_iter: int = whole(10_000)
    n_initial: int = whole(2)
    max_size: int | None = whole(60, low=2)
    size_spread: float = number(0.3, high=100, above=True)
    oversampling: float = number(3, low=1, high=1e6)
    accept_worse: float = number(0.1, high=1)
    criterion: str = one_of("coefficient", ("coefficient", "selectivity_ratio"))
    n_chains: int = whole(8)
    chain_cv: Any = 3
    n_jobs: int | None = None
    random_state: Seed = 0

    width = 1  # a channel is a window of one

    def _select(self, data: Calibration) -> Ints:
        width = min(int(self.width), data.n_channels)
        self._run_chains(data, width)
        can_help = np.convolve(data.varies, np.ones(width), "valid") > 0
        ranked = best_first(self.probability_)
        ranked = ranked[(can_help & (self.probability_ > 0))[ranked]]
        if len(ranked) == 0:
            return ranked
        return self._keep_best(data, ranked, self.n_features_to_select, width)

    def _run_chains(self, data: Calibration, width: int) -> None:
        n_items = data.n_channels - width + 1
        rules = Rules(
            width,
            int(min(max(self.max_size or n_items, self.n_initial), n_items)),
            data.max_components,
            float(self.size_spread),
            float(self.oversampling),
            float(self.accept_worse),
            self.criterion == "selectivity_ratio",
        )
        splits = data.splits(self.chain_cv)
        folds = data.lay_out(splits, n_fits=self.n_iter * self.n_chains * width)
        seeds = random_stream(self.random_state).randint(2**31 - 1, size=self.n_chains)
        run = partial(_run_chain, data, folds, rules, self.n_iter, self.n_initial)
        chains = parallel_map(run, seeds.tolist(), self.n_jobs, "Chains")

        visits, traces = map(np.array, zip(*chains, strict=True))
        self.probability_ = visits.sum(axis=(0, 1)) / (self.n_iter * self.n_chains)
        self.probability_se_ = np.full_like(self.probability_, np.nan)
        if self.n_chains > 1:
            spread = visits.sum(axis=1).std(axis=0, ddof=1) / self.n_iter
            self.probability_se_ = spread / np.sqrt(self.n_chains)
        self.rhat_ = split_rhat(visits, self.n_iter)
        self.ranking_ = ranks(self.probability_)
        self.size_trace_, self.rmsecv_trace_ = traces[..., 0].astype(np.intp), traces[..., 1]


@with_parameters
class IntervalRandomFrog(RandomFrog):
    """Random Frog over all overlapping windows of channels.

    A subset's model uses every channel under its windows, and a window's importance is the sum
    of its channels'. Sizes, ranks and probabilities count windows, not channels:
    ``probability_[j]`` belongs to the window that starts at channel j.

    Parameters
    ----------
    n_features_to_select : int or None
        The number of windows to keep. None chooses it by cross-validation.
    width : int
        The number of channels in a window; at most all of them.
    max_size : int or None
        The most windows that a chain may hold, or ``n_initial`` if that is more.

    See Also
    --------
    RandomFrog : Selects single channels.
    IntervalPLS : Selects among fixed blocks.

    References
    ----------
    Yun and others (2013). An efficient method of wavelength interval selection based on random
    frog for multivariate spectral calibration. Spectrochimica Acta Part A 111, 31-36.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 40))
    >>> frog = IntervalRandomFrog(width=3, n_iter=200, random_state=0)
    >>> frog.fit(X, X[:, 7:10].sum(axis=1)).coef_.round(6).nonzero()[0].tolist()
    [7, 8, 9]
    """

    _: KW_ONLY
    width: int = whole(10)
    n_iter: int = whole(1000)
    n_initial: int = whole(20)
    max_size: int | None = whole(30, low=2)
    n_chains: int = whole(4)
    chain_cv: Any = 10


def _run_chain(
    data: Calibration, folds: Folds, rules: Rules, n_iter: int, n_initial: int, seed: int
) -> tuple[Ints, Floats]:
    """One walk from a random subset.

    Returns each item's visits in the first and the second half, and each step's size and RMSECV.
    """
    random = np.random.default_rng(seed)
    n_items = len(folds.columns) - rules.width
    first = random.choice(n_items, min(max(n_initial, 2), rules.max_size), replace=False)
    held = np.r_[first, np.zeros(n_items - len(first), np.intp), len(first)]
    score = data.rmsecv(np.unique(first[:, None] + np.arange(rules.width)), folds).min()
    draws = np.column_stack([random.standard_normal(n_iter), random.random(n_iter)])
    halves, trace = np.zeros((2, n_items), np.intp), np.empty((n_iter, 2))
    step = 0
    for visits, end in zip(halves, (n_iter // 2, n_iter), strict=True):
        while step < end:
            span = slice(step, min(step + _STEPS_AT_ONCE, end))
            # Enough, as a rule, even for a step that needs every item.
            picks = random.integers(n_items, size=16 * (n_items + span.stop - step))
            step += walk(folds, rules, held, score, (draws[span], picks), (visits, trace[span]))
            score = trace[step - 1, 1] if step else score
    return halves, trace


def split_rhat(visits: Ints, n_iter: int) -> Floats:
    """Gelman and Rubin's R-hat for each item, from visits of shape (chains, 2, items).

    It is 1 where all half-chains agree, and infinite where they differ yet none ever changed.
    """
    if n_iter < 4:
        return np.full(visits.shape[-1], np.nan)
    half = n_iter // 2
    shares = (visits / [[half], [n_iter - half]]).reshape(-1, visits.shape[-1])
    within = (shares * (1 - shares)).mean(axis=0) * half / (half - 1)
    between = shares.var(axis=0, ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        rhat = np.sqrt((half - 1) / half + between / within)
    return np.where(within + between > 0, rhat, 1.0)
