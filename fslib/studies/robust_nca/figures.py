"""The figures of the robust NCA notebook."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fslib.core.arrays import Bools, Floats
from fslib.display import BLACK, BLUE, GREY, RED, figure
from fslib.studies.curves import legend_below
from fslib.studies.robust_nca.protocol import PRINTED_POINT, RELEVANT, grid

_FEATURES = np.arange(1, len(RELEVANT) + 1)
_ABOVE = {"loc": "lower right", "bbox_to_anchor": (1, 0.98), "ncols": 3, "borderpad": 0}


def responses(X: Floats, y: Floats, is_outlier: Bools) -> None:
    """y by row, and against each relevant feature."""
    alt = "The response by row, with any outliers marked, and against each relevant feature."
    with figure(alt, 1, 4, height=2.5, sharey=True, width_ratios=[2, 1, 1, 1]) as axes:
        _responses(axes[0], np.arange(1, len(y) + 1), y, is_outlier, BLUE)
        axes[0].set(xlabel="row", ylabel="y")
        axes[0].legend(**_ABOVE)
        for ax, feature in zip(axes[1:], _FEATURES[RELEVANT], strict=True):
            _responses(ax, X[:, feature - 1], y, is_outlier, BLUE)
            ax.set_xlabel(f"feature {feature}")


def _responses(ax: Any, x: Any, y: Floats, is_outlier: Bools, colour: str) -> None:
    ax.plot(x[~is_outlier], y[~is_outlier], ".", color=colour, label="ordinary row")
    if is_outlier.any():
        ax.plot(x[is_outlier], y[is_outlier], "x", color=RED, label="outlier")


def _weights(ax: Any, weights: Floats) -> None:
    for among, colour, label in [(RELEVANT, BLUE, "relevant"), (~RELEVANT, GREY, "irrelevant")]:
        ax.bar(_FEATURES[among], weights[among], color=colour, label=label)
    ax.set(xlabel="feature", xticks=_FEATURES[RELEVANT], ylabel="weight")
    ax.set_ylim(0, 1.05 * max(1.5, weights.max()))
    ax.legend(**_ABOVE)


def picks(weights: Floats, p: Floats, y: Floats, is_outlier: Bools) -> None:
    """The weights, and the response that each ordinary row expects to borrow from the others."""
    alt = "The feature weights, and each ordinary row's response against the one that it borrows."
    p, y = p[np.ix_(~is_outlier, ~is_outlier)], y[~is_outlier]
    borrowed = p @ y / p.sum(axis=1)
    with figure(alt, 1, 2, height=2.7) as (left, right):
        _weights(left, weights)
        right.axline((0, 0), slope=1, color=GREY, linewidth=1)
        right.plot(y, borrowed, ".", color=BLUE)
        right.set(xlabel="a row's response", ylabel="the response that it borrows")
        right.set_title(f"Mean miss: {np.abs(borrowed - y).mean():.2f}")
        right.set_ylim(right.get_xlim())


def fit(weights: Floats, fitted: Floats, y: Floats, is_outlier: Bools) -> None:
    """The source's two plots of a fit: its weights, and its fitted values."""
    alt = "The weight of each feature, and the fitted beside the observed responses."
    with figure(alt, 1, 2, height=2.7, width_ratios=[2, 3]) as (left, right):
        _weights(left, weights)
        rows = np.arange(1, len(y) + 1)
        right.plot(rows, fitted, color=BLUE, linewidth=0.8, label="fitted")
        _responses(right, rows, y, is_outlier, BLACK)
        right.set(xlabel="row", ylabel="y")
        right.legend(**_ABOVE)


def path(lambdas: Floats, weights: Floats) -> None:
    """Each feature's weight, a column of ``weights``, as lambda grows."""
    with figure("The weight of each feature as lambda grows.", height=2.7) as ax:
        ax.plot(lambdas, weights[:, ~RELEVANT], color=GREY, linewidth=1)[0].set_label("irrelevant")
        ax.plot(lambdas, weights[:, RELEVANT], color=BLUE)[0].set_label("relevant")
        ax.set(xlabel="lambda", ylabel="weight")
        ax.legend(**_ABOVE)


def dealings(searches: Mapping[str, Sequence[Any]], y: Floats) -> None:
    """One curve for each dealing of the folds, with its lowest point and the printed lambda."""
    alt = "For each loss, the held-out error against lambda, with one curve for each set of folds."
    with figure(alt, 1, 3, sharey=True) as axes:
        for ax, (loss, models) in zip(axes, searches.items(), strict=True):
            for model in models:
                ax.plot(model.alphas_, model.cv_loss_, color=GREY, linewidth=0.6)
            lowest = np.transpose([(model.alpha_, model.cv_loss_.min()) for model in models])
            ax.plot(*lowest, "o", color=BLUE, label="lowest point of a curve")
            ax.axvline(grid(y)[PRINTED_POINT[loss]], color=RED, ls="--", label="printed lambda")
            ax.set(title=f"{loss} loss", xlabel="lambda")
            ax.locator_params("x", nbins=4)
        axes[0].set_ylabel("held-out mean squared error")
        legend_below(ax)
