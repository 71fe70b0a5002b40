"""Additive models: a curve for each input, and the selection of inputs."""

from __future__ import annotations

from dataclasses import KW_ONLY, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtrc, log_expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from fslib.basis.effects import MAX_LEVELS, Predictor
from fslib.basis.families import Binomial, Gamma, Gaussian, Poisson, two_classes
from fslib.basis.fixed import paths, stepwise
from fslib.basis.fixed.terms import Design, affordable_terms, make_terms
from fslib.basis.groups import as_cases, find_samples, intraclass_correlation, moulton_factor
from fslib.basis.penalised import model as penalised
from fslib.core import checks
from fslib.core.arrays import Floats, Ints
from fslib.core.columns import category_codes
from fslib.core.folds import Splits, make_splits, within
from fslib.core.parameters import one_of, whole, with_parameters

MAX_DF = 200
_FAMILIES = {"gaussian": Gaussian, "poisson": Poisson, "gamma": Gamma}


@with_parameters
class _AdditiveModel(BaseEstimator):
    """What the regressor and the classifier share: a generalised additive model (GAM).

    Parameters
    ----------
    df : int or None
        The number of basis functions for each numeric input, without a penalty; 1 means the input
        itself. None lets the data choose each curve's smoothness, or with a ``selection`` means 4.
        Only that penalised fit takes gaps, unseen categories, more than two classes, or counts;
        it ignores ``criterion``, ``alphas`` and ``cv``.
    selection : {None, "backward", "forward", "stagewise", "lasso", "group_lasso"}
        How to choose among terms of a fixed ``df``; None keeps them all. Backward and forward move
        whole terms by ``criterion``. The others shrink, as far as cross-validation advises: the
        group Lasso drops whole terms, stagewise and the Lasso single basis functions.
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
    edf_ : Series
        Each kept term's effective degrees of freedom: about 1 for a straight line, and less for
        one that is shrunk. With ``df`` or ``selection``, its number of non-zero coefficients.
    basis_names_ : list of str
        The names of all basis functions.
    coef_ : ndarray
        Their coefficients; 0 for those that were dropped.
    intercept_ : float
        The constant term.
    deviance_ : float
        Twice the log-likelihood's shortfall from a perfect fit; for the Gaussian family, the
        residual sum of squares.
    n_parameters_ : int or float
        The sum of ``edf_``, and 1 for the intercept.
    aic_ : float
        ``n log(deviance_ / n) + 2 n_parameters_``; for classes, ``deviance_ + 2 n_parameters_``.
    path_ : DataFrame
        A row for each model on the way: each move, penalty or count of stagewise steps. The
        penalised model has none.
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

    Wood (2017). Generalized Additive Models: An Introduction with R, 2nd edition.
    """

    df: int | None = whole(None, high=MAX_DF)
    _: KW_ONLY
    selection: str | None = one_of(None, (None, "backward", "forward", *paths.PATHS))
    criterion: str = one_of("aic", ("aic", "bic"))
    alphas: ArrayLike | None = None
    cv: Any = 5

    _takes_categories = True

    @property
    def _penalised(self) -> bool:
        return self.df is None and self.selection is None

    _takes_unseen = _penalised

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Place the knots, choose the penalties or the terms, and fit them.

        ``sample_weight`` multiplies each row's deviance; 0 leaves the row out. Rows with the same
        label in ``groups`` are not independent: the penalised model allows for that, and predicts
        for new groups. A ``selection`` keeps them in one fold, or asks more of a term that they
        repeat. Without ``groups``, the copies and replicates of a row are its group, except in
        backward and forward selection.
        """
        given, labels = checks.training_data(self, X, y)
        self._groups = codes = None if groups is None else checks.group_codes(groups, len(given))
        table, families, used, samples = self._rows(given, labels, sample_weight, codes, reset=True)
        names, levels = checks.column_names(self), self.categories_
        for j in (j for j in levels if len(levels[j]) > MAX_LEVELS):
            raise ValueError(
                f"Column {names[j]!r} has {len(levels[j]):,} categories; the limit is "
                f"{MAX_LEVELS:,}. If it is an identifier, drop it."
            )
        if self._penalised:
            fits = [penalised.fit(table, names, levels, family, samples) for family in families]
            return self._describe(fits, families, {})

        # These two start from the full model.
        make = affordable_terms if self.selection in (None, "backward") else make_terms
        terms, family = make(table, names, levels, self.df or 4), families[0]
        design = Design(terms, table, family.prior, self.selection not in ("stagewise", "lasso"))

        def folds() -> Splits:
            # Ties in y go by leverage, so that the order of the rows does not matter.
            sizes = np.einsum("ij,ij->i", design.matrix, design.matrix).round(8)
            order = used[np.lexsort((sizes, family.y))]
            return within(used, make_splits(self.cv, given, labels, codes, order))

        if self.selection in paths.PATHS:
            best, found = paths.fit_path(design, family, self.selection, self.alphas, folds)
        else:
            best, found = stepwise.select(design, family, self.selection, self.criterion, samples)
        return self._describe([best], families, found)

    def _describe(self, fits: list[Predictor], families: list[Any], found: dict[str, Any]) -> Self:
        """Set the fitted attributes; those in ``found`` are particular to the way of fitting."""
        shifted = zip(fits, families, strict=True)
        self._predictors = predictors = [replace(p, mean=p.mean + f.offset) for p, f in shifted]
        kept = {effect.term.position for each in predictors for effect in each.kept.values()}
        names = checks.column_names(self)
        self.terms_ = [names[position] for position in sorted(kept)]
        self.coef_ = np.concatenate([[], *(e.coef for each in predictors for e in each.effects)])
        intercepts = [each.intercept for each in predictors]
        self.intercept_ = intercepts[0] if len(predictors) == 1 else np.array(intercepts)
        self.deviance_ = float(sum(each.deviance for each in predictors))
        self.n_parameters_, self.separated_ = sum(each.size for each in predictors), False
        self.__dict__.update(found)
        self.aic_ = float(families[0].misfit(self.deviance_)) + 2 * self.n_parameters_
        return self

    @property
    def edf_(self) -> pd.Series:
        edf = [sum(each.edf(name) for each in self._predictors) for name in self.terms_]
        return pd.Series(edf, self.terms_, dtype=float, name="edf")

    @property
    def basis_names_(self) -> list[str]:
        owners = [""] if len(self._predictors) == 1 else [f"{label}: " for label in self.classes_]
        named = zip(owners, self._predictors, strict=True)
        return [own + name for own, each in named for e in each.effects for name in e.term.labels]

    def term_curve(self, name: str, values: ArrayLike | None = None) -> pd.DataFrame:
        """A kept term's ``effect`` at each ``value``, its ``se``, and a band of two of them.

        Effects average zero over the training rows. The default values are the categories, or 200
        points across the training range; the penalised model gives a gap's effect for NaN. The
        band takes the penalties or the kept terms as given, and is NaN after a Lasso or stagewise
        fit. With more than two classes, the index names the class of each row.
        """
        check_is_fitted(self)
        checks.check_choice("name", name, self.terms_)
        term = next(each.kept[name].term for each in self._predictors if name in each.kept)
        if (levels := term.levels) is None:
            values = np.linspace(term.span[0], term.span[1], 200) if values is None else values
            x = np.asarray(values, dtype=np.float64).ravel()
        else:
            values = np.asarray(levels if values is None else values, dtype=object).ravel()
            x = category_codes(values, levels, name, self._takes_unseen)
        checks.require_finite(x[~np.isnan(x)] if self._penalised else x, name="values")
        curves = []
        for each in self._predictors:
            effect, se = each.kept[name].curve(x) if name in each.kept else np.zeros((2, len(x)))
            band = {"se": se, "lower": effect - 2 * se, "upper": effect + 2 * se}
            curves.append(pd.DataFrame({"value": np.ravel(values), "effect": effect, **band}))
        return self._by_class(curves, axis=0).infer_objects()

    def term_effects(self, X: ArrayLike) -> pd.DataFrame:
        """What each kept term adds to each row's prediction, or to its logarithm or log-odds.

        With more than two classes, the columns are pairs of a class and a term.
        """
        table = checks.new_inputs(self, X)
        index = X.index if isinstance(X, pd.DataFrame) else range(len(table))
        parts = [
            {name: effect.values(table) for name, effect in each.kept.items()}
            for each in self._predictors
        ]
        return self._by_class([pd.DataFrame(part, index) for part in parts], axis=1)

    def drop_one(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """Refit the kept terms on the training data, leaving out each in turn.

        The first row, "none", drops nothing. ``lrt`` is the likelihood-ratio statistic, and
        ``p_value`` its chi-squared tail, which makes no allowance for the selection. The penalised
        model chooses its penalties anew, and ``df`` is ``edf_``, but at least 1; the others refit
        without a penalty. Each ``lrt`` is divided by the number of rows of a group that count as
        one for that term (Rao and Scott's correction). ``groups`` default to those of ``fit``.
        """
        check_is_fitted(self)
        given, labels = checks.training_data(self, X, y, reset=False)
        groups = self._groups if groups is None else groups
        table, families, _, samples = self._rows(given, labels, sample_weight, groups, reset=False)
        drop_each: Any = partial(penalised.drop_each, groups=samples)
        drop_each = drop_each if self._penalised else stepwise.drop_each
        tables = []
        for each, family in zip(self._predictors, families, strict=True):
            terms = [effect.term for effect in each.kept.values()]
            deviance, sizes = np.transpose(drop_each(terms, table, family))
            alike = [intraclass_correlation(e.values(table), samples) for e in each.kept.values()]
            residuals = family.residuals(each.values(table) - family.offset)
            repeats = moulton_factor(np.array([0, *alike]), residuals, samples)
            lost = [max(each.edf(name), 1) for name in each.kept]
            df = np.append(np.nan, lost if self._penalised else sizes[0] - sizes[1:])
            misfit = family.misfit(deviance)
            lrt = np.where(df > 0, np.maximum(misfit - misfit[0], 0) / repeats, np.nan)
            columns = {"df": df, "deviance": deviance, "aic": misfit + 2 * sizes, "lrt": lrt}
            index = pd.Index(["none", *each.kept], name="term")
            tables.append(pd.DataFrame(columns | {"p_value": chdtrc(df, lrt)}, index))
        return self._by_class(tables, axis=0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._penalised
        return tags

    def _families(self, X: Floats, y: Any, weights: Floats, reset: bool) -> list[Any]:
        """The target of each linear predictor."""
        raise NotImplementedError

    def _by_class(self, parts: list[pd.DataFrame], axis: int) -> pd.DataFrame:
        if len(parts) == 1:
            return parts[0]
        return pd.concat(parts, axis=axis, keys=self.classes_, names=["class"])

    def _rows(
        self, X: Floats, y: Any, sample_weight: ArrayLike | None, groups: Any, reset: bool
    ) -> tuple[Floats, list[Any], Ints, Ints]:
        """Of the rows that have weight: the inputs, the families, their positions and samples."""
        weights = checks.row_weights(sample_weight, len(X))
        samples = checks.group_codes(groups, len(X))
        if groups is None and self._penalised:
            samples, weights = find_samples(X, y, weights)
        used = np.flatnonzero(weights)
        table = np.asfortranarray(X if weights.all() else X[used])  # every term reads one column
        samples = samples if weights.all() else pd.factorize(samples[used])[0]
        return table, self._families(table, y[used], weights[used], reset), used, samples

    def _linear_predictor(self, X: ArrayLike) -> Floats:
        table = checks.new_inputs(self, X)
        etas = [each.values(table) for each in self._predictors]
        return etas[0] if len(etas) == 1 else np.column_stack(etas)


@with_parameters
class AdditiveRegressor(RegressorMixin, _AdditiveModel):
    """A sum of smooth curves, one for each input.

    By default each curve is a penalised cubic spline whose smoothness REML chooses, and a useless
    one shrinks to nothing. Text and categorical columns get an effect for each level, and gaps an
    effect of their own. With ``df`` or ``selection`` they are natural splines of a fixed size.

    Parameters
    ----------
    family : {"gaussian", "poisson", "gamma"}
        For any numbers, for counts, or for positive amounts whose spread grows with their size. In
        the last two the curves add up to the logarithm of the prediction; they need the default
        ``df`` and ``selection``.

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
    >>> y = X[:, 0] + np.sin(3 * X[:, 2]) + rng.normal(0, 0.3, 200)
    >>> edf = AdditiveRegressor().fit(X, y).edf_
    >>> bool(edf["x0"] < 2 and edf["x2"] > 8)  # a line, and a wave
    True
    >>> AdditiveRegressor(selection="backward", criterion="bic").fit(X, y).terms_
    ['x0', 'x2']
    """

    _: KW_ONLY
    family: str = one_of("gaussian", _FAMILIES)

    def predict(self, X: ArrayLike) -> Floats:
        """The intercept plus every kept term; for counts and amounts, its exponential."""
        eta = self._linear_predictor(X)
        return eta if self.family == "gaussian" else np.exp(eta)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family != "gaussian"
        return tags

    def _families(self, X: Floats, y: Floats, weights: Floats, reset: bool) -> list[Any]:
        if self.family != "gaussian" and not self._penalised:
            raise ValueError(f"family={self.family!r} needs df=None and selection=None.")
        checks.require_varying(y)
        return [_FAMILIES[self.family](y, weights)]


@with_parameters
class AdditiveClassifier(ClassifierMixin, _AdditiveModel):
    """Logistic regression on a sum of smooth curves, one for each input.

    By default each curve is a penalised cubic spline whose smoothness REML chooses, and a useless
    one shrinks to nothing. Of more than two classes, each is fitted against the rest; ``coef_``
    then has their coefficients one after another, and ``edf_`` and ``deviance_`` are their sums.

    With ``df`` or ``selection`` the curves are natural splines of a fixed size, for two classes.
    ``df=1`` is plain logistic regression, and ``coef_`` is in the inputs' own units.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels. Of two, the terms add up to the log-odds of the second.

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
        """The log-odds of the second of two classes; of more, a column of log-odds for each."""
        return self._linear_predictor(X)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each class."""
        return softmax(log_expit(self._log_odds(X)), axis=1)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest class."""
        best = self._log_odds(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._penalised
        return tags

    def _log_odds(self, X: ArrayLike) -> Floats:
        eta = self._linear_predictor(X)
        return np.outer(eta, [-1, 1]) if eta.ndim == 1 else eta

    def _families(self, X: Floats, y: NDArray[Any], weights: Floats, reset: bool) -> list[Any]:
        check_classification_targets(y)
        classes = np.unique(y) if self._penalised else two_classes(y)
        if len(classes) == 1:
            raise ValueError(f"y has 1 class, {classes[0]!r}, so no column can explain it.")
        if reset:
            self.classes_ = classes
        cases = as_cases(X, y, weights) if self._penalised else weights
        modelled = classes[1:] if len(classes) == 2 else classes
        return [Binomial((y == label).astype(np.float64), cases, weights) for label in modelled]
