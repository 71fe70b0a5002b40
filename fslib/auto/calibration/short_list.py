"""A calibration from the few channels that Random Frog picks."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier

from fslib.auto.calibration.estimators import Blend
from fslib.core.arrays import Floats, Ints
from fslib.core.parameters import with_parameters
from fslib.frog import RandomFrog

_MOST_WALKS = 6  # for as many of the commonest classes; the walks share the steps
_SAME = 1e-8  # of a channel's range: it repeats its neighbour but for rounding


@with_parameters
class ShortList(BaseEstimator):
    """The best pretreatment of the full spectrum, then Random Frog, then PLS on its channels.

    Random Frog needs a number. For classes it walks once for each class against the rest, and the
    list takes the walks' best channels in turn.

    Parameters
    ----------
    full : AutoPLS or AutoPLSClassifier
        With every channel in ``channels``.
    frog : RandomFrog
        Its ``n_features_to_select``, if that is set, is the length of the whole list.
    """

    full: Blend
    frog: RandomFrog

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        self.pretreatment_ = best = clone(self.full).fit(X, y, groups=groups).pretreatment_
        Z = _without_copies(best.transform(np.array(X, order="C")))
        targets = _indicators(y) if is_classifier(self.full) else [y]
        frog = clone(self.frog).set_params(n_iter=max(self.frog.n_iter // len(targets), 10))
        self.frogs_ = [clone(frog).fit(Z, target, groups=groups) for target in targets]
        self.probability_ = np.max([each.probability_ for each in self.frogs_], axis=0)
        ranks = np.min([each.ranking_ for each in self.frogs_], axis=0)
        kept = np.any([each.support_ for each in self.frogs_], axis=0)
        in_turn = np.lexsort((-self.probability_, ranks))
        self.channels_: Ints = in_turn[kept[in_turn]][: frog.n_features_to_select or frog.max_size]
        settings = {"preprocess": best.steps, "window": best.window, "channels": self.channels_}
        self.model_ = clone(self.full).set_params(**settings).fit(X, y, groups=groups)
        self.classes_ = np.unique(y)  # the order of predict_proba, if y holds classes
        return self

    def predict(self, X: Any) -> Any:
        return self.model_.predict(X)

    def predict_proba(self, X: Any) -> Floats:
        return self.model_.predict_proba(X)


def _indicators(y: Any) -> list[Floats]:
    """Whether a sample is of a class, as 1 or 0. Of two classes, one says it all."""
    labels, sizes = np.unique(y, return_counts=True)
    commonest = labels[np.argsort(-sizes, kind="stable")][: _MOST_WALKS if len(labels) > 2 else 1]
    return [np.asarray(y == label, dtype=float) for label in commonest]


def _without_copies(Z: Floats) -> Floats:
    """Zeros for each channel that repeats the one before it, as a second derivative's ends do.

    Rounding would decide between such channels, and send the walk another way on each processor.
    """
    repeats = np.abs(np.diff(Z)).max(axis=0) <= _SAME * np.ptp(Z, axis=0)[1:]
    return Z * np.r_[True, ~repeats]
