"""Additive models: a curve for each input, and the selection of inputs."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtrc
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from fslib.basis import paths, stepwise
from fslib.basis.binary import LogOddsClassifier, two_classes
from fslib.basis.likelihood import Binomial, Family, Gaussian, Likelihood
from fslib.basis.terms import Design, Term, make_terms
from fslib.core import checks
from fslib.core.arrays import Floats, Ints
from fslib.core.columns import category_codes
from fslib.core.folds import Splits, make_splits
from fslib.core.parameters import with_parameters

MAX_DF = 200
_PATHS = ("stagewise", "lasso", "group_lasso")


@dataclass(frozen=True)
class _Effect:
    """A fitted term: f(x) = (basis(x) - mean) @ coef."""

    term: Term
    mean: Floats
    coef: Floats
    covariance: Floats

    def centred(self, x: Floats) -> Floats:
        return self.term.basis(x) - self.mean


@with_parameters
class _AdditiveModel(BaseEstimator):
    """What the regressor and the classifier share.

    Parameters
    ----------
    df : int
        The number of basis functions for each numeric input; 1 means the input itself.
    selection : {None, "backward", "forward", "stagewise", "lasso", "group_lasso"}
        None keeps every term. Backward and forward move whole terms by ``criterion``. The others
        shrink, as far as cross-validation advises: the group Lasso drops whole terms, stagewise
        and the Lasso single basis functions.
    criterion : {"aic", "bic"}
        What backward and forward selection minimise. BIC keeps fewer terms.
    alphas : float, array-like or None
        The Lasso or group Lasso penalties to choose from. None descends from the smallest
        penalty that keeps nothing, until cross-validation has passed its best.
    cv : int, splitter or list of splits
        The folds that choose the penalty. A number gives folds that are balanced in y, keep
        groups whole, and do not depend on the order of the rows.

    Attributes
    ----------
    terms_ : list of str
        The inputs that were kept.
    basis_names_ : list of str
        The names of all basis functions.
    coef_ : ndarray
        Their coefficients; 0 for those that were dropped.
    intercept_ : float
        The constant term.
    deviance_ : float
        The residual sum of squares, or for classes minus twice the log-likelihood.
    n_parameters_ : int
        The number of free, non-zero coefficients, with the intercept.
    aic_ : float
        ``n log(deviance_ / n) + 2 n_parameters_``; for classes, ``deviance_ + 2 n_parameters_``.
    path_ : DataFrame
        A row for each model on the way: each move, penalty or count of stagewise steps.
    coef_path_ : ndarray
        ``coef_`` for each row of ``path_``, after a Lasso, group Lasso or stagewise fit.
    alpha_ : float
        The chosen penalty, after a Lasso or group Lasso fit.
    separated_ : bool
        Whether the terms separate the classes in some or all rows, so that no unpenalised fit is
        best. ``fit`` then warns, and stops at finite coefficients. Never true of a regressor.
    categories_ : dict
        The levels of each categorical column, by the column's position.

    References
    ----------
    Hastie, Tibshirani and Friedman (2009). The Elements of Statistical Learning, 2nd edition,
    section 5.2.2.
    """

    df: int = 4
    _: KW_ONLY
    selection: str | None = None
    criterion: str = "aic"
    alphas: ArrayLike | None = None
    cv: Any = 5

    _takes_categories = True

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Place the knots, select the terms and fit them.

        ``sample_weight`` multiplies each row's deviance; 0 leaves the row out. Rows with the same
        label in ``groups`` stay in one fold.
        """
        checks.check_count("df", self.df, 1, MAX_DF)
        checks.check_choice("selection", self.selection, (None, "backward", "forward", *_PATHS))
        checks.check_choice("criterion", self.criterion, ("aic", "bic"))
        given, labels = checks.training_data(self, X, y)
        table, family, used = self._weighted_rows(given, labels, sample_weight, reset=True)
        terms = self._make_terms(table)
        orthogonal = self.selection not in ("stagewise", "lasso")
        design = Design(terms, table, family.prior, orthogonal)
        codes = None if groups is None else checks.group_codes(groups, len(given))

        def folds() -> Splits:
            # Ties in y go by leverage, so that the order of the rows does not matter.
            sizes = np.einsum("ij,ij->i", design.matrix, design.matrix).round(8)
            splits = make_splits(self.cv, given, labels, codes, used[np.lexsort((sizes, family.y))])
            return [(used.searchsorted(train), used.searchsorted(held)) for train, held in splits]

        if self.selection in _PATHS:
            coef, covariances = self._fit_path(design, family, folds)
        else:
            coef, covariances = self._fit_stepwise(terms, design, family)

        self._mean_eta = coef[0]
        parts = zip(terms, design.blocks, design.means, design.scalings, covariances, strict=True)
        effects = [
            _Effect(term, mean, scaling @ coef[block], scaling @ covariance @ scaling.T)
            for term, block, mean, scaling, covariance in parts
        ]
        self._effects = {effect.term.name: effect for effect in effects if effect.coef.any()}
        self.terms_ = list(self._effects)
        self.basis_names_ = [label for term in terms for label in term.labels]
        self.coef_ = np.concatenate([[], *(effect.coef for effect in effects)])
        self.intercept_ = float(coef[0] - sum(effect.mean @ effect.coef for effect in effects))
        self.deviance_ = float(family.deviances(design.matrix @ coef).sum())
        self.aic_ = float(family.misfit(self.deviance_)) + 2 * self.n_parameters_
        return self

    def term_curve(self, name: str, values: ArrayLike | None = None) -> pd.DataFrame:
        """A kept term's ``effect`` at each ``value``, its ``se``, and a band of two of them.

        Effects average zero over the training rows. The default values are the categories, or 200
        points across the training range. ``se``, ``lower`` and ``upper`` take the kept terms as
        given, and are NaN after a Lasso or stagewise fit.
        """
        check_is_fitted(self)
        checks.check_choice("name", name, self.terms_)
        fitted = self._effects[name]
        if (levels := fitted.term.levels) is None:
            values = np.linspace(*fitted.term.span, 200) if values is None else values
            x = np.asarray(values, dtype=np.float64).ravel()
        else:
            values = levels.tolist() if values is None else values
            x = category_codes(np.ravel(np.asarray(values, dtype=object)), levels, name, False)
        checks.require_finite(x, name="values")
        basis = fitted.centred(x)
        effect = basis @ fitted.coef
        se = np.sqrt(np.maximum(((basis @ fitted.covariance) * basis).sum(axis=1), 0))
        band = {"se": se, "lower": effect - 2 * se, "upper": effect + 2 * se}
        return pd.DataFrame({"value": np.ravel(values), "effect": effect, **band})

    def term_effects(self, X: ArrayLike) -> pd.DataFrame:
        """What each kept term adds to each row's prediction (its log-odds, for a classifier)."""
        table = checks.new_inputs(self, X)
        effects = {
            name: effect.centred(table[:, effect.term.position]) @ effect.coef
            for name, effect in self._effects.items()
        }
        return pd.DataFrame(effects, X.index if isinstance(X, pd.DataFrame) else range(len(table)))

    def drop_one(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> pd.DataFrame:
        """Refit the kept terms on the training data without a penalty, leaving out each in turn.

        The first row, "none", drops nothing. ``lrt`` is the likelihood-ratio statistic, and
        ``p_value`` its chi-squared tail, which makes no allowance for the selection.
        """
        check_is_fitted(self)
        given, labels = checks.training_data(self, X, y, reset=False)
        table, family, _ = self._weighted_rows(given, labels, sample_weight, reset=False)
        design = Design([effect.term for effect in self._effects.values()], table, family.prior)
        if design.matrix.shape[1] >= len(table):
            raise ValueError(f"{len(table)} rows are too few to fit these terms without a penalty.")
        model, every = Likelihood(design.matrix, family), range(len(self.terms_))
        full = model.fit(design.columns(every))
        fits = [model.fit(design.columns([k for k in every if k != j]), full) for j in every]
        deviance = np.array([fit.deviance for fit in [full, *fits]])
        df = np.array([np.nan] + [len(full.columns) - len(fit.columns) for fit in fits])
        misfit = family.misfit(deviance)
        lrt = np.where(df > 0, np.maximum(misfit - misfit[0], 0), np.nan)
        aic = [model.criterion(fit, 2) for fit in [full, *fits]]
        columns = {"df": df, "deviance": deviance, "aic": aic, "lrt": lrt}
        index = pd.Index(["none", *self.terms_], name="term")
        return pd.DataFrame(columns | {"p_value": chdtrc(df, lrt)}, index)

    def _family(self, y: Any, weights: Floats, reset: bool) -> Family:
        raise NotImplementedError

    def _weighted_rows(
        self, X: Floats, y: Any, sample_weight: ArrayLike | None, reset: bool
    ) -> tuple[Floats, Family, Ints]:
        """The inputs and the family of the rows that have weight, and which rows those are."""
        weights = checks.row_weights(sample_weight, len(X))
        used = np.flatnonzero(weights)
        table = np.asfortranarray(X if weights.all() else X[used])  # every term reads one column
        return table, self._family(y[used], weights[used], reset), used

    def _linear_predictor(self, X: ArrayLike) -> Floats:
        table = checks.new_inputs(self, X)
        eta = np.full(len(table), self._mean_eta)
        for effect in self._effects.values():
            eta += effect.centred(table[:, effect.term.position]) @ effect.coef
        return eta

    def _make_terms(self, table: Floats) -> list[Term]:
        names, n = checks.column_names(self), len(table)
        if self.selection not in (None, "backward"):
            return make_terms(table, names, self.categories_, self.df)
        # These two start from the full model, which must not interpolate.
        for df in range(self.df, 0, -1):
            terms = make_terms(table, names, self.categories_, df)
            size = 1 + sum(len(term.labels) for term in terms)
            if size < (n if df in (1, self.df) else n / 2):
                if df < self.df:
                    message = f"{n} rows are too few for df={self.df} in every term; using df={df}."
                    warnings.warn(message, stacklevel=3)
                return terms
            if len(terms) + 1 >= n:
                break
        raise ValueError(
            f"{n} rows are too few to fit all {len(terms)} terms, even as straight lines. "
            'Use selection="group_lasso", "lasso" or "forward".'
        )

    def _fit_stepwise(
        self, terms: list[Term], design: Design, family: Family
    ) -> tuple[Floats, list[Floats]]:
        n, width = design.matrix.shape
        model = Likelihood(design.matrix, family)
        penalty = 2.0 if self.criterion == "aic" else np.log(n)
        search = stepwise.forward if self.selection == "forward" else stepwise.backward
        rows = []
        for moved, _, fit in search(design, model, penalty):
            name = "none" if moved is None else terms[moved].name
            rows.append((name, len(fit.columns), fit.deviance, model.criterion(fit, penalty)))
            if self.selection is None:
                break
        self.path_ = pd.DataFrame(rows, columns=["term", "parameters", "deviance", self.criterion])
        self.n_parameters_, self.separated_ = len(fit.columns), fit.separated
        if fit.separated:
            warnings.warn(
                "The terms separate the classes in some or all rows, so the likelihood has no "
                "maximum. The fit stopped at finite values, but its probabilities there are "
                'overconfident. Lower df, or use selection="group_lasso".',
                ConvergenceWarning,
                stacklevel=3,
            )
        noise = fit.deviance / (n - len(fit.columns)) if isinstance(family, Gaussian) else 1.0
        coef, place = np.zeros(width), np.full(width, -1)
        coef[fit.columns], place[fit.columns] = fit.coef, np.arange(len(fit.columns))
        padded = np.pad(noise * fit.inverse, (0, 1))  # place -1, a column left out, is zero
        return coef, [padded[place[block, None], place[block]] for block in design.blocks]

    def _fit_path(
        self, design: Design, family: Family, folds: Callable[[], Splits]
    ) -> tuple[Floats, list[Floats]]:
        H, by_steps = design.matrix, self.selection == "stagewise"
        path, grid = paths.make_path(str(self.selection), design, family)
        if given := self.alphas is not None and not by_steps:
            grid = np.unique(np.asarray(self.alphas, dtype=np.float64))[::-1]
            if not (grid.size and np.all(np.isfinite(grid) & (grid > 0))):
                raise ValueError(f"alphas must be finite and above 0; got {self.alphas!r}.")
        scores = np.array([np.nan])
        if len(grid) > 1:
            scores = paths.cross_validate(path, grid, H, family, folds(), stop=not given)
        grid, best = grid[: len(scores)], np.argmin(scores)
        coefs = np.array(list(path(grid, np.full(len(H), 1 / family.prior.sum()))))

        index = pd.Index(grid, name="steps" if by_steps else "alpha")
        sizes = 1 + np.count_nonzero(coefs[:, 1:], axis=1)
        deviance = family.deviances(coefs @ H.T).sum(axis=1)
        summary = {"parameters": sizes, "deviance": deviance, "cv_deviance": scores}
        self.path_ = pd.DataFrame(summary, index)
        raw = [coefs[:, b] @ s.T for b, s in zip(design.blocks, design.scalings, strict=True)]
        self.coef_path_ = np.hstack([coefs[:, :0], *raw])
        self.alpha_ = np.nan if by_steps else float(grid[best])
        self.n_parameters_, self.separated_ = int(sizes[best]), False
        return coefs[best], [np.full((len(block),) * 2, np.nan) for block in design.blocks]


@with_parameters
class AdditiveRegressor(RegressorMixin, _AdditiveModel):
    """Least squares on a natural spline of each input, with selection of the inputs.

    Text and categorical columns of a DataFrame become indicators. A column with few distinct
    values gets fewer basis functions, and a constant one gets none.

    See Also
    --------
    AdditiveClassifier : The same for classes.
    MARS : Also finds interactions.
    SmoothingSpline : A curve of one input.

    Examples
    --------
    >>> import numpy as np
    >>> from fslib import AdditiveRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-2, 2, (200, 4))
    >>> y = X[:, 0] ** 2 + np.sin(X[:, 2]) + rng.normal(0, 0.3, 200)
    >>> AdditiveRegressor(selection="backward", criterion="bic").fit(X, y).terms_
    ['x0', 'x2']
    """

    def predict(self, X: ArrayLike) -> Floats:
        """The intercept plus every kept term."""
        return self._linear_predictor(X)

    def _family(self, y: Floats, weights: Floats, reset: bool) -> Gaussian:
        checks.require_varying(y)
        return Gaussian(y, weights)


@with_parameters
class AdditiveClassifier(LogOddsClassifier, _AdditiveModel):
    """Logistic regression of two classes on a natural spline of each input.

    With ``df=1`` this is plain logistic regression, and ``coef_`` is in the inputs' own units.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels. The terms add up to the log-odds of the second.

    See Also
    --------
    AdditiveRegressor : The same for a numeric target.
    LogisticSmoothingSpline : A curve of one input.

    Examples
    --------
    >>> from fslib import AdditiveClassifier
    >>> from fslib.data import load
    >>> heart = load("saheart")
    >>> AdditiveClassifier(selection="backward", criterion="bic").fit(heart.X, heart.y).terms_
    ['famhist', 'age']
    """

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log-odds of the second class."""
        return self._linear_predictor(X)

    def _family(self, y: NDArray[Any], weights: Floats, reset: bool) -> Binomial:
        classes = two_classes(y)
        if reset:
            self.classes_ = classes
        return Binomial((y == classes[1]).astype(np.float64), weights)
