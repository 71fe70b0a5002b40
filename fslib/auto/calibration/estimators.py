"""AutoPLS and its classifier."""

from __future__ import annotations

from dataclasses import KW_ONLY
from math import ceil
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets

from fslib.auto.calibration.domain import fit_domain
from fslib.auto.calibration.equation import Equation, Part
from fslib.auto.calibration.pretreatment import Pretreatment, candidates, without_scatter
from fslib.auto.calibration.search import WHOLE, Search, shares, smoothed
from fslib.core import checks, folds
from fslib.core.arrays import Bools, Floats
from fslib.core.parameters import with_parameters
from fslib.core.repeats import same_sample
from fslib.core.scaling import constant_columns
from fslib.core.seeds import Seed, draw_seed

_HELD_OUT, _MOST_DEALS = 200, 3  # the folds are dealt again until this many errors are in
_RIDGE = 0.03  # of the class scores' mean variance, since they nearly sum to 1


@with_parameters
class Blend(BaseEstimator):
    """What the regressor and the classifier share.

    Parameters
    ----------
    preprocess : list of str or None
        None searches for the pretreatment. A list fixes it: any of "snv", "msc",
        "first_derivative" and "second_derivative", in order. An empty list is the raw spectrum.
    window : int
        The odd number of channels in the Savitzky-Golay window of a derivative in ``preprocess``.
    breaks : list of int
        The positions of the channels that follow a jump in the axis, as where a range was cut out.
        No derivative reaches across one.
    channels : array of int or bool, or None
        None blends many models. Positions, or a selector's mask, give instead the one best model
        of those channels of the pretreated spectrum. The same samples may have chosen them, so its
        interval starts from the error of all channels, if that is the larger.
    max_components : int
        The most PLS components to try in each model.
    cv : int, splitter or list of splits
        The folds that weigh the models. A number deals the samples, or their groups, at random
        within any classes, and up to three times if there are under 200 samples.

    Attributes
    ----------
    models_ : DataFrame
        Every model that was tried, best first: its pretreatment, region, number of components,
        RMSECV and weight. The same rows chose it, so report a nested error instead of its RMSECV.
    pretreatment_ : Pretreatment
        The best for one model of all channels. It has ``steps``, ``window`` and ``transform``.
    rmsecv_ : ndarray
        The cross-validated error of the heaviest model with 1, 2, ... components.
    importances_ : ndarray of shape (n_features,)
        Each channel's coefficient times its standard deviation, in absolute value and added over
        the pretreatments. They sum to 1.
    equation_ : Equation
        The plain numbers that predict: ``intercept``, and ``parts`` that each have a
        ``pretreatment``, its ``share`` and its ``coefficients``.

    References
    ----------
    Rinnan, van den Berg and Engelsen (2009). Review of the most common pre-processing techniques
    for near-infrared spectra. Trends in Analytical Chemistry 28(10), 1201-1222.
    """

    preprocess: Any = None
    _: KW_ONLY
    window: int = 11
    breaks: Any = ()
    channels: Any = None
    max_components: int = 20
    cv: Any = 5
    random_state: Seed = 0

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit to spectra whose columns are in the order of their wavelengths.

        Rows with the same label in ``groups`` stay together in every split. ``sample_weight``
        multiplies each row's squared error; 0 leaves the row out.
        """
        checks.check_count("max_components", self.max_components)
        X, y = checks.training_data(self, X, y, min_rows=3)
        weights = checks.row_weights(sample_weight, len(y))
        used = np.flatnonzero(weights)
        Y = self._targets(y[used])
        units = folds.samples_in_use(without_scatter(X), y, groups, used)
        codes = np.unique(units[used], return_inverse=True)[1]
        random = np.random.default_rng(draw_seed(self.random_state))
        n_deals = min(ceil(_HELD_OUT / len(Y)), _MOST_DEALS) if isinstance(self.cv, Integral) else 1
        orders = [used[folds.shuffled_order(codes, Y.argmax(1), random)] for _ in range(n_deals)]
        deals = [folds.make_splits(self.cv, X, y, groups, order, units) for order in orders]
        splits = [split for deal in deals for split in folds.within(used, deal)]
        X, weights = np.ascontiguousarray(X[used]), weights[used] / weights[used].mean()
        if constant_columns(X).all():
            raise ValueError("Every column of X is constant, so none can explain y.")

        kept, blended, error = self._blend(Search(X, Y, weights, splits, int(self.max_components)))
        Z = np.hstack([pretreatment.transform(X) for pretreatment in kept])
        lines, intercept = self._outputs(Z, Y, weights, splits, blended)
        parts = tuple(map(Part, kept, kept.values(), np.hsplit(lines, len(kept))))
        sizes = np.linalg.norm(lines, axis=0).reshape(len(parts), -1)
        effects = (sizes * Z.std(axis=0).reshape(sizes.shape)).sum(axis=0)
        self.importances_ = effects / (effects.sum() or 1.0)
        emphasis = np.sqrt(smoothed(sizes**2)) * (sizes > 0)  # an unused channel may be absent
        n_components = round(self.models_["weight"] @ self.models_["components"])
        domain = fit_domain(Z, Y, codes, emphasis.ravel(), n_components)
        # A group may be a whole harvest, so the samples behind an interval are counted apart.
        samples = codes if groups is None else same_sample(without_scatter(X), y[used])
        n_samples = int(max(samples.max(), codes.max())) + 1
        self.equation_ = Equation(parts, intercept, domain, n_samples, error)
        return self

    def is_outside(self, X: ArrayLike) -> Bools:
        """True for each spectrum that is unlike those in ``fit``, where the model looks.

        Do not trust its prediction. Its T² or Q is over three times the 90th percentile of the
        training spectra, each taken while it was held out.
        """
        X = checks.new_inputs(self, X)
        return self.equation_.is_outside(X)

    def _targets(self, y: Any) -> Floats:
        raise NotImplementedError

    def _outputs(
        self, Z: Floats, Y: Floats, weights: Floats, splits: folds.Splits, blended: Floats
    ) -> tuple[Floats, Floats]:
        """The equation's coefficients and intercept, from the blend's in each fold."""
        return blended[-1], np.average(Y - Z @ blended[-1].T, axis=0, weights=weights)

    def _blend(self, search: Search) -> tuple[dict[Pretreatment, float], Floats, float]:
        """Each kept pretreatment's share, their coefficients end to end, and the error."""
        pretreatments = candidates(search.X, self.preprocess, self.window, self.breaks)
        if self.channels is None:
            models, weights = search.blend(pretreatments)
            error = float(weights @ [model.error for model in models])
        else:
            channels = _mask(self.channels, search.X.shape[1])
            models = [model for each in pretreatments for model in search.models(each, channels)]
            best = min(models, key=lambda model: model.error)
            weights = np.array([float(model is best) for model in models])
            # Channels that these samples chose look good in any folds, even if they are noise.
            unchosen = [best] if channels.all() else search.models(best.pretreatment)
            error = max(best.error, min(model.error for model in unchosen))
        table = pd.DataFrame(models).drop(columns=["path", "coefficients"]).assign(weight=weights)
        table = table.sort_values(["weight", "error"], ascending=[False, True], ignore_index=True)
        whole = table[table["region"].str.startswith(WHOLE)]
        self.pretreatment_ = whole["pretreatment"][whole["error"].idxmin()]
        self.models_ = table.astype({"pretreatment": str}).rename(columns={"error": "RMSECV"})
        self.rmsecv_ = models[weights.argmax()].path

        kept = shares(models, weights)
        blended = {each: np.zeros_like(models[0].coefficients) for each in kept}
        for k in np.flatnonzero(weights):
            blended[models[k].pretreatment] += weights[k] * models[k].coefficients
        return kept, np.concatenate(list(blended.values()), axis=2), error


@with_parameters
class AutoPLS(RegressorMixin, Blend):
    """A calibration from spectra: PLS models of many pretreatments and regions, blended.

    Each of 14 pretreatments gets a model of the whole spectrum and of seven windows. The best five
    also get three models that stress the bands that matter. The models of the best three
    pretreatments are averaged, with weights that fall steeply with their cross-validated error.

    See Also
    --------
    AutoPLSClassifier : The same for classes.
    PLSCV : One model of the spectrum as it is given.
    RandomFrog : A short list of channels.
    nested_error : The error on samples that took no part in any choice.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 40)).cumsum(axis=1)
    >>> model = AutoPLS().fit(X[:50], X[:50, 20] - X[:50, 15])
    >>> round(model.score(X[50:], X[50:, 20] - X[50:, 15]), 3)
    1.0
    >>> model.is_outside([X[50], 20 * X[50]]).tolist()
    [False, True]
    """

    def predict(self, X: ArrayLike) -> Floats:
        """Predict from raw spectra."""
        X = checks.new_inputs(self, X)
        return self.equation_.predict(X)

    def predict_interval(self, X: ArrayLike, level: float = checks.LEVEL) -> Floats:
        """Lower and upper limits, as two columns, that hold a share ``level`` of reference values.

        They widen as a spectrum lies further from those in ``fit``, but do not hold for one that
        `is_outside`.
        """
        checks.check_number("level", level, 0, 1, above=True)
        X = checks.new_inputs(self, X)
        return self.equation_.interval(X, level)

    def _targets(self, y: Floats) -> Floats:
        checks.require_varying(y)
        return y[:, None]


@with_parameters
class AutoPLSClassifier(ClassifierMixin, Blend):
    """Classes from spectra: PLS models of 14 pretreatments, blended, then a linear discriminant.

    PLS predicts each class's indicator from the whole spectrum. The discriminant learns from
    held-out predictions, so its probabilities do not inherit the models' fit to their own rows.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the probabilities.

    See Also
    --------
    AutoPLS : The same for a number.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 40)).cumsum(axis=1)
    >>> y = np.tile(["pure", "mixed"], 30)
    >>> X[y == "mixed", 20:23] += 9
    >>> AutoPLSClassifier().fit(X[:50], y[:50]).score(X[50:], y[50:])
    1.0
    """

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each spectrum's probability of each of ``classes_``."""
        X = checks.new_inputs(self, X)
        return self.equation_.predict(X)

    def predict(self, X: ArrayLike) -> Any:
        """The likeliest class. A spectrum of none of them gets one too: see `is_outside`."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _targets(self, y: Any) -> Floats:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y has only one class, {y[0]}, so there is nothing to tell apart.")
        return np.eye(len(self.classes_))[codes]

    def _outputs(
        self, Z: Floats, Y: Floats, weights: Floats, splits: folds.Splits, blended: Floats
    ) -> tuple[Floats, Floats]:
        lines, offset = super()._outputs(Z, Y, weights, splits, blended)
        held_out = []
        for (train, held), fold in zip(splits, blended, strict=False):
            fitted = Z @ fold.T
            held_out.append(fitted[held] + np.average((Y - fitted)[train], 0, weights[train]))
        rows = np.concatenate([held for _, held in splits])
        scores, members = np.vstack(held_out), Y[rows] * weights[rows, None]
        # A class that was never both learnt and held out is expected at its own indicator.
        learnt = np.vstack([Y[held] * Y[train].any(axis=0) for train, held in splits]).any(axis=0)
        centres = np.eye(Y.shape[1])
        centres[learnt] = members.T[learnt] @ scores / members.sum(axis=0)[learnt, None]
        within = np.cov((scores - Y[rows] @ centres).T, aweights=weights[rows], ddof=0)
        within += (_RIDGE * within.diagonal().mean() + 1e-9) * np.eye(len(within))
        directions = np.linalg.solve(within, (centres - centres.mean(axis=0)).T).T
        middles = (centres + centres.mean(axis=0)) / 2
        priors = np.log(weights @ Y / weights.sum())
        return directions @ lines, priors + (directions * (offset - middles)).sum(axis=1)


def _mask(channels: ArrayLike, n_channels: int) -> Bools:
    given, every = np.asarray(channels), np.arange(n_channels)
    if given.dtype == bool and given.shape == every.shape:
        given = np.flatnonzero(given)
    if not (given.size and given.dtype.kind in "iu" and np.isin(given, every).all()):
        raise ValueError(
            f"channels must be positions from 0 to {n_channels - 1}, or a mask of length "
            f"{n_channels}, and give at least one."
        )
    return np.isin(every, given)
