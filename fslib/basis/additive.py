"""Additive models: a curve for each input, and the selection of inputs."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtrc
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_is_fitted, validate_data

from fslib.basis import paths, stepwise
from fslib.basis.binary import LogOddsClassifier, two_classes
from fslib.basis.likelihood import Binomial, Family, Gaussian, Likelihood
from fslib.basis.terms import Design, Term, category_codes, find_levels, make_terms
from fslib.core import checks
from fslib.core.arrays import Floats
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
    df: int = 4
    _: KW_ONLY
    selection: str | None = None
    criterion: str = "aic"
    alphas: ArrayLike | None = None
    cv: Any = 5

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Place the knots, select the terms and fit them."""
        checks.check_count("df", self.df, 1, MAX_DF)
        checks.check_choice("selection", self.selection, (None, "backward", "forward", *_PATHS))
        checks.check_choice("criterion", self.criterion, ("aic", "bic"))
        self._levels = find_levels(X)
        table, target = checks.training_data(self, self._coded(X), y)
        table = np.asfortranarray(table)  # every term reads one column
        family = self._family(target, reset=True)
        terms = self._make_terms(table)
        design = Design(terms, table, orthogonal=self.selection not in ("stagewise", "lasso"))
        select = self._fit_path if self.selection in _PATHS else self._fit_stepwise
        coef, covariances = select(terms, design, family)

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
            x = category_codes(np.ravel(np.asarray(values, dtype=object)), levels, name)
        checks.require_finite(x, name="values")
        basis = fitted.centred(x)
        effect = basis @ fitted.coef
        se = np.sqrt(np.maximum(((basis @ fitted.covariance) * basis).sum(axis=1), 0))
        band = {"se": se, "lower": effect - 2 * se, "upper": effect + 2 * se}
        return pd.DataFrame({"value": np.ravel(values), "effect": effect, **band})

    def term_effects(self, X: ArrayLike) -> pd.DataFrame:
        """What each kept term adds to each row's prediction (its log-odds, for a classifier)."""
        table = checks.new_inputs(self, self._recoded(X))
        effects = {
            name: effect.centred(table[:, effect.term.position]) @ effect.coef
            for name, effect in self._effects.items()
        }
        return pd.DataFrame(effects, X.index if isinstance(X, pd.DataFrame) else range(len(table)))

    def drop_one(self, X: ArrayLike, y: ArrayLike) -> pd.DataFrame:
        """Refit the kept terms on the training data without a penalty, leaving out each in turn.

        The first row, "none", drops nothing. ``lrt`` is the likelihood-ratio statistic, and
        ``p_value`` its chi-squared tail, which makes no allowance for the selection.
        """
        table, target = checks.training_data(self, self._recoded(X), y, reset=False)
        family = self._family(target, reset=False)
        design = Design([effect.term for effect in self._effects.values()], table)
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

    def _family(self, y: Any, reset: bool) -> Family:
        raise NotImplementedError

    def _coded(self, X: Any) -> Any:
        """X with numbers in place of the categories."""
        if not self._levels:
            return X
        coded = pd.DataFrame(X).copy(deep=False)
        for position, levels in self._levels.items():
            column = coded.iloc[:, position]
            coded.isetitem(position, category_codes(column, levels, column.name))
        return coded

    def _recoded(self, X: Any) -> Any:
        check_is_fitted(self)
        if self._levels:  # the columns must be the right ones before they are read by position
            validate_data(self, X, reset=False, skip_check_array=True)
        return self._coded(X)

    def _linear_predictor(self, X: ArrayLike) -> Floats:
        table = checks.new_inputs(self, self._recoded(X))
        eta = np.full(len(table), self._mean_eta)
        for effect in self._effects.values():
            eta += effect.centred(table[:, effect.term.position]) @ effect.coef
        return eta

    def _make_terms(self, table: Floats) -> list[Term]:
        names, n = checks.column_names(self), len(table)
        if self.selection not in (None, "backward"):
            return make_terms(table, names, self._levels, self.df)
        # These two start from the full model, which must not interpolate.
        for df in range(self.df, 0, -1):
            terms = make_terms(table, names, self._levels, df)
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
        self, terms: list[Term], design: Design, family: Family
    ) -> tuple[Floats, list[Floats]]:
        H, by_steps = design.matrix, self.selection == "stagewise"
        path, grid = paths.make_path(str(self.selection), design, family)
        if given := self.alphas is not None and not by_steps:
            grid = np.unique(np.asarray(self.alphas, dtype=np.float64))[::-1]
            if not (grid.size and np.all(np.isfinite(grid) & (grid > 0))):
                raise ValueError(f"alphas must be finite and above 0; got {self.alphas!r}.")
        scores = np.array([np.nan])
        if len(grid) > 1:
            if np.isscalar(self.cv):
                checks.check_count("cv", self.cv, 2)
                folds = paths.balanced_folds(H, family.y, self.cv)  # type: ignore[arg-type]
            else:
                folds = list(check_cv(self.cv).split(H, family.y))
            scores = paths.cross_validate(path, grid, H, family, folds, stop=not given)
        grid, best = grid[: len(scores)], np.argmin(scores)
        coefs = np.array(list(path(grid, np.full(len(H), 1 / len(H)))))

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


class AdditiveRegressor(RegressorMixin, _AdditiveModel):
    """Least squares on a natural spline of each input, with selection of the inputs.

    Text and categorical columns of a DataFrame become indicators. A column with few distinct
    values gets fewer basis functions, and a constant one gets none.

    Parameters
    ----------
    df : int, default=4
        Basis functions for each numeric input (M_j); 1 means the input itself.
    selection : {None, "backward", "forward", "stagewise", "lasso", "group_lasso"}, default=None
        None keeps every term. Backward and forward move whole terms by ``criterion``. The others
        shrink, as far as cross-validation advises: the group Lasso drops whole terms, stagewise
        and the Lasso single basis functions.
    criterion : {"aic", "bic"}, default="aic"
    alphas : float or array-like, optional
        The Lasso or group Lasso penalties (lambda) to choose from. The default descends from the
        smallest penalty that keeps nothing, until cross-validation has passed its best.
    cv : int, splitter or iterable of splits, default=5
        A number gives folds that are balanced in y and do not depend on the order of the rows.

    Attributes
    ----------
    terms_ : list of str
        The inputs kept.
    coef_ : ndarray
        The coefficients (theta) of the basis functions in ``basis_names_``; 0 if dropped.
    intercept_ : float
    deviance_ : float
        The residual sum of squares.
    n_parameters_ : int
        The free, non-zero coefficients, with the intercept.
    aic_ : float
        ``n log(deviance_ / n) + 2 n_parameters_``.
    path_ : DataFrame
        A row for each model on the way: each move, penalty or count of stagewise steps.
    coef_path_ : ndarray
        ``coef_`` for each row of ``path_``, after a Lasso, group Lasso or stagewise fit.
    alpha_ : float
        The chosen penalty, after a Lasso or group Lasso fit.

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

    def _family(self, y: Floats, reset: bool) -> Gaussian:
        checks.require_varying(y)
        return Gaussian(y)


class AdditiveClassifier(LogOddsClassifier, _AdditiveModel):
    """Logistic regression of two classes on a natural spline of each input.

    The parameters and attributes are those of `AdditiveRegressor`, but ``deviance_`` is minus
    twice the log-likelihood, and ``aic_`` is ``deviance_ + 2 n_parameters_``. With ``df=1`` this
    is plain logistic regression, and ``coef_`` is in the inputs' own units.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The terms add up to the log-odds of the second class.
    separated_ : bool
        Whether the terms separate the classes in some or all rows, so that no unpenalised fit is
        best. ``fit`` then warns, and stops at finite coefficients.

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

    def _family(self, y: NDArray[Any], reset: bool) -> Binomial:
        classes = two_classes(y)
        if reset:
            self.classes_ = classes
        return Binomial((y == classes[1]).astype(np.float64))
