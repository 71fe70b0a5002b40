"""The two kinds of target: their pair losses, predictions and held-out errors."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets

from fslib.core.arrays import Floats
from fslib.core.checks import check_choice, check_number, require_varying
from fslib.core.parameters import number, with_parameters
from fslib.core.scaling import median_and_scale
from fslib.nca.base import NCABase
from fslib.nca.objective import PairLoss

_LOSSES = ("absolute", "squared", "epsilon_insensitive", "bounded")


@with_parameters
class Regression(RegressorMixin, NCABase):
    """The target is a number.

    Parameters
    ----------
    loss : {"absolute", "squared", "epsilon_insensitive", "bounded"} or callable
        The cost of predicting one target by another. "bounded" is 1 - exp(-|a - b|), the choice
        for outliers in y. A callable takes vectors of N and M scaled targets, and returns an
        N x M matrix.
    epsilon : float or None
        The difference, in units of y, that "epsilon_insensitive" forgives. None is the
        interquartile range of y over 13.49.
    target_scale : "auto" or float
        The loss sees y divided by this. "auto" is a robust standard deviation.

    Attributes
    ----------
    target_scale_ : float
        The scale of y that was used.
    """

    _: KW_ONLY
    loss: str | PairLoss = "absolute"
    epsilon: float | None = number(None)
    target_scale: float | str = "auto"

    _ERRORS: ClassVar[tuple[str, ...]] = ("squared_error", "absolute_error")

    def predict(self, X: ArrayLike) -> Floats:
        """The mean of the training targets, each weighted by the chance that its row is picked."""
        means = [q @ self._sample.y for q in self._neighbours(X)]
        return np.concatenate(means) * self.target_scale_

    def _learn_target(self, y: Floats, weights: Floats) -> tuple[Floats, Floats, PairLoss]:
        require_varying(y)
        if self.target_scale == "auto":
            self.target_scale_ = median_and_scale(y)[1]
        else:
            check_number('target_scale, unless "auto",', self.target_scale, above=True)
            self.target_scale_ = float(self.target_scale)
        if callable(self.loss):
            return y / self.target_scale_, weights, partial(_users_loss, self.loss, None)
        check_choice("loss", self.loss, _LOSSES)
        if (epsilon := self.epsilon) is None:
            epsilon = np.subtract(*np.percentile(y, [75, 25], method="hazen")) / 13.49
        loss = partial(regression_loss, self.loss, epsilon / self.target_scale_)
        return y / self.target_scale_, weights, loss

    def _errors(self, kind: str, q: Floats, known: Floats, truth: Floats) -> Floats:
        gaps = np.abs(q @ known - truth) * self.target_scale_
        return gaps**2 if kind == "squared_error" else gaps


@with_parameters
class Classification(ClassifierMixin, NCABase):
    """The target is a class.

    Parameters
    ----------
    loss : "match" or callable
        The cost of predicting one label by another. "match" is -1 for equal labels and otherwise
        0. A callable takes vectors of N and M labels, and returns an N x M matrix.
    priors : {"empirical", "uniform"}, dict or array-like
        Each class's share of the total row weight, in training and in predictions.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns of ``predict_proba``.
    """

    _: KW_ONLY
    loss: str | PairLoss = "match"
    priors: str | Mapping[Any, float] | ArrayLike = "empirical"

    _ERRORS: ClassVar[tuple[str, ...]] = ("error_rate", "brier")

    def predict_proba(self, X: ArrayLike) -> Floats:
        """For each class in ``classes_``, the chance that one of its training rows is picked."""
        return np.vstack([self._by_class(q, self._sample.y) for q in self._neighbours(X)])

    def predict(self, X: ArrayLike) -> Any:
        """The most probable class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _by_class(self, q: Floats, codes: Floats) -> Floats:
        return q @ np.equal.outer(codes, np.arange(len(self.classes_)))

    def _as_numbers(self, y: Any) -> Floats:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return codes.astype(np.float64)

    def _learn_target(self, y: Floats, weights: Floats) -> tuple[Floats, Floats, PairLoss]:
        codes = y.astype(np.intp)
        if y.min() == y.max():
            only = self.classes_[codes[0]]
            raise ValueError(f"y has only one class ({only}), so no column can explain it.")
        totals = np.bincount(codes, weights, len(self.classes_)).astype(np.float64)
        weights = weights * self._class_shares(totals)[codes] / totals[codes]
        if callable(self.loss):
            return y, weights, partial(_users_loss, self.loss, self.classes_)
        check_choice("loss", self.loss, ["match"])
        return y, weights, _match

    def _class_shares(self, totals: Floats) -> Floats:
        priors: Any = self.priors
        if isinstance(priors, str):
            check_choice("priors", priors, ("empirical", "uniform"))
            return totals if priors == "empirical" else np.ones(len(totals))
        if isinstance(priors, Mapping):
            priors = [priors.get(label, np.nan) for label in self.classes_]
        shares = np.asarray(priors, dtype=np.float64)
        if shares.shape != totals.shape or not (np.isfinite(shares) & (shares > 0)).all():
            raise ValueError(
                f"priors must give a positive number for each of {self.classes_.tolist()}; "
                f"got {self.priors!r}."
            )
        return shares

    def _errors(self, kind: str, q: Floats, known: Floats, truth: Floats) -> Floats:
        probabilities = self._by_class(q, known)
        if kind == "error_rate":
            return probabilities.argmax(axis=1) != truth
        probabilities[np.arange(len(truth)), truth.astype(np.intp)] -= 1
        return (probabilities**2).sum(axis=1)


def regression_loss(name: str, epsilon: float, a: Floats, b: Floats) -> Floats:
    """One of the named losses, between each of a and each of b."""
    # In place: on large tables this runs in every evaluation of the objective.
    gap = np.subtract.outer(a, b)
    if name == "squared":
        return np.square(gap, out=gap)
    np.abs(gap, out=gap)
    if name == "epsilon_insensitive":
        np.maximum(np.subtract(gap, epsilon, out=gap), 0.0, out=gap)
    elif name == "bounded":
        np.subtract(1.0, np.exp(np.negative(gap, out=gap), out=gap), out=gap)
    return gap


def _match(a: Floats, b: Floats) -> Floats:
    """-1 for equal labels, otherwise 0."""
    return np.negative(np.equal.outer(a, b), dtype=np.float64)


def _users_loss(loss: PairLoss, labels: Any, a: Floats, b: Floats) -> Floats:
    """A user's loss, with checks. It is given ``labels[codes]`` if the targets are class codes."""
    if labels is not None:
        a, b = labels[a.astype(np.intp)], labels[b.astype(np.intp)]
    wanted = (
        f"Given vectors of {len(a)} and {len(b)} targets, loss must return a {len(a)} x {len(b)} "
        "matrix, as lambda a, b: abs(a[:, None] - b) does"
    )
    try:
        costs = np.array(loss(a.copy(), b.copy()), dtype=np.float64, order="C")
    except ValueError as error:
        raise ValueError(f"{wanted}; it failed with: {error}") from error
    if costs.shape != (len(a), len(b)):
        raise ValueError(f"{wanted}; it returned the shape {costs.shape}.")
    if not np.isfinite(costs).all():
        raise ValueError("loss returned NaN or infinity for some pair of targets.")
    return costs
