"""AutoPLS and its classifier."""

from __future__ import annotations

from dataclasses import KW_ONLY
from math import ceil
from numbers import Number
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets

from fslib.auto.calibration.domain import fit_domain
from fslib.auto.calibration.equation import Equation, Part
from fslib.auto.calibration.pretreatment import (
    DERIVATIVES,
    STEPS,
    Pretreatment,
    usual_pretreatments,
    without_scatter,
)
from fslib.auto.calibration.search import WHOLE, Model, Search, smoothed
from fslib.core.arrays import Bools, Floats, Ints
from fslib.core.checks import (
    LEVEL,
    check_choice,
    check_count,
    check_number,
    new_inputs,
    require_varying,
    row_weights,
    training_data,
)
from fslib.core.folds import (
    Splits,
    make_splits,
    samples_in_use,
    shuffled_order,
    target_order,
    within,
)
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
        The folds that weigh the models. A number deals the samples, or their groups, so that each
        fold spans the targets, and up to three times if there are under 200 samples.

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
        check_count("max_components", self.max_components)
        X, y = training_data(self, X, y, min_rows=3)
        weights = row_weights(sample_weight, len(y))
        used = np.flatnonzero(weights)
        Y = self._targets(y[used])
        units = samples_in_use(without_scatter(X), y, groups, used)
        codes = np.unique(units[used], return_inverse=True)[1]
        splits = [
            split
            for order in self._orders(Y, codes)
            for split in within(used, make_splits(self.cv, X, y, groups, used[order], units))
        ]
        X, weights = np.ascontiguousarray(X[used]), weights[used] / weights[used].mean()
        if constant_columns(X).all():
            raise ValueError("Every column of X is constant, so none can explain y.")

        search = Search(X, Y, weights, splits, int(self.max_components))
        if self.channels is None:
            models = search.blend(self._pretreatments(X), regions=Y.shape[1] == 1)
            shares = search.shares(models)
            error = float(shares @ [model.error for model in models])
        else:
            channels, every = self._positions(X.shape[1]), np.arange(X.shape[1])
            models = search.single(self._pretreatments(X), channels)
            best = min(models, key=lambda model: model.error)
            shares, error = np.array([float(model is best) for model in models]), best.error
            if len(channels) < len(every):
                # Channels that these samples chose look good in any folds, even if they are noise.
                unchosen = search.single([best.pretreatment], every)
                error = max(error, min(model.error for model in unchosen))
        self._describe(models, shares)

        totals, coefficients = _by_pretreatment(models, shares, X.shape[1])
        Z = np.hstack([pretreatment.transform(X) for pretreatment in totals])
        lines, intercept = self._outputs(Z, Y, weights, splits, coefficients)
        parts = tuple(map(Part, totals, totals.values(), np.hsplit(lines, len(totals))))
        sizes = np.linalg.norm(lines, axis=0).reshape(len(parts), -1)
        effects = (sizes * Z.std(axis=0).reshape(sizes.shape)).sum(axis=0)
        self.importances_ = effects / (effects.sum() or 1.0)
        n_components = round(self.models_["weight"] @ self.models_["components"])
        emphasis = np.sqrt(smoothed(sizes**2)) * (sizes > 0)  # an unused channel may be absent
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
        X = new_inputs(self, X)
        return self.equation_.is_outside(X)

    def _targets(self, y: Any) -> Floats:
        raise NotImplementedError

    def _outputs(
        self, Z: Floats, Y: Floats, weights: Floats, splits: Splits, coefficients: Floats
    ) -> tuple[Floats, Floats]:
        """The equation's coefficients and intercept, from the blend's in each fold."""
        lines = coefficients[-1]
        return lines, np.average(Y - Z @ lines.T, axis=0, weights=weights)

    def _orders(self, Y: Floats, codes: Ints) -> list[Ints]:
        """For each deal: the rows by class or by target, and otherwise shuffled."""
        random = np.random.default_rng(draw_seed(self.random_state))
        if not isinstance(self.cv, Number):
            return [np.arange(len(Y))]
        n_folds: Any = self.cv
        check_count("cv", n_folds, 2)
        strata = Y.argmax(axis=1)
        if Y.shape[1] == 1:  # each run of samples with like targets is spread over the folds
            strata = np.argsort(pd.unique(codes[target_order(Y[:, 0], codes)]))[codes] // n_folds
        n_deals = min(ceil(_HELD_OUT / len(Y)), _MOST_DEALS)
        return [shuffled_order(codes, strata, random) for _ in range(n_deals)]

    def _pretreatments(self, X: Floats) -> list[Pretreatment]:
        for position in self.breaks:
            check_count("each of breaks", position, 1, X.shape[1] - 1)
        breaks = tuple(sorted(set(map(int, self.breaks))))
        if self.preprocess is None:
            return usual_pretreatments(X.shape[1], breaks)
        is_list = isinstance(self.preprocess, list | tuple)
        steps = tuple(self.preprocess) if is_list else (self.preprocess,)
        for step in steps:
            check_choice("each step of preprocess", step, STEPS)
        if steps.count("msc") > 1:
            raise ValueError("preprocess may have 'msc' only once.")
        if set(steps).isdisjoint(DERIVATIVES):
            return [Pretreatment(steps).fitted(X)]
        check_count("window", self.window, 3)
        if self.window % 2 == 0 or self.window > X.shape[1]:
            raise ValueError(
                f"window must be odd, and at most the {X.shape[1]} channels; got {self.window}."
            )
        return [Pretreatment(steps, int(self.window), breaks).fitted(X)]

    def _positions(self, n_channels: int) -> Ints:
        given = np.asarray(self.channels)
        if given.dtype == bool and given.shape == (n_channels,):
            given = np.flatnonzero(given)
        are_positions = given.dtype.kind in "iu" and np.isin(given, range(n_channels)).all()
        if not (are_positions and given.size):
            raise ValueError(
                f"channels must be positions from 0 to {n_channels - 1}, or a mask of length "
                f"{n_channels}, and give at least one."
            )
        return np.unique(given)

    def _describe(self, models: list[Model], shares: Floats) -> None:
        rows = [
            (str(model.pretreatment), model.region, model.rmsecv.argmin() + 1, model.error, share)
            for model, share in zip(models, shares, strict=True)
        ]
        rows.sort(key=lambda row: (-row[-1], row[-2]))
        columns = ["pretreatment", "region", "components", "RMSECV", "weight"]
        self.models_ = pd.DataFrame(rows, columns=columns)
        self.rmsecv_ = models[shares.argmax()].rmsecv
        whole = (model for model in models if model.region.startswith(WHOLE))
        self.pretreatment_ = min(whole, key=lambda model: model.error).pretreatment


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
        X = new_inputs(self, X)
        return self.equation_.predict(X)

    def predict_interval(self, X: ArrayLike, level: float = LEVEL) -> Floats:
        """Lower and upper limits, as two columns, that hold a share ``level`` of reference values.

        They widen as a spectrum lies further from those in ``fit``, but do not hold for one that
        `is_outside`.
        """
        check_number("level", level, 0, 1, above=True)
        X = new_inputs(self, X)
        return self.equation_.interval(X, level)

    def _targets(self, y: Floats) -> Floats:
        require_varying(y)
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
        X = new_inputs(self, X)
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
        self, Z: Floats, Y: Floats, weights: Floats, splits: Splits, coefficients: Floats
    ) -> tuple[Floats, Floats]:
        lines, offset = super()._outputs(Z, Y, weights, splits, coefficients)
        held_out = []
        for (train, held), fold in zip(splits, coefficients, strict=False):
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


def _by_pretreatment(
    models: list[Model], shares: Floats, n_channels: int
) -> tuple[dict[Pretreatment, float], Floats]:
    """Each pretreatment's share, largest first, and their blended coefficients end to end."""
    totals: dict[Pretreatment, float] = {}
    lines: dict[Pretreatment, Floats] = {}
    for model, share in zip(models, shares, strict=True):
        if share > 0:
            key, shape = model.pretreatment, (*model.coefficients.shape[:2], n_channels)
            totals[key] = totals.get(key, 0.0) + float(share)
            lines.setdefault(key, np.zeros(shape))[..., model.span] += share * model.coefficients
    totals = dict(sorted(totals.items(), key=lambda item: -item[1]))
    return totals, np.concatenate([lines[key] for key in totals], axis=2)
