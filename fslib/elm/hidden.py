"""The hidden layer: drawn once, never trained, and evaluated a block of rows at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.checks import require_finite
from fslib.core.scaling import mean_and_scale, median_and_scale

ACTIVATIONS = ("sigmoid", "tanh")
BLOCK_ROWS = 1024  # a block of hidden outputs stays in the processor's cache

_SUSPECT, _WILD = 4.0, 10.0  # in standard deviations: plain, and robust


class HiddenLayer(NamedTuple):
    """H = activation((X - mean) / scale @ weights + biases)."""

    weights: Floats
    biases: Floats
    activation: str
    mean: Floats | float = 0.0
    scale: Floats | float = 1.0

    def outputs(self, X: Floats) -> Floats:
        """H, with a row for each row of X and a column for each node."""
        H = np.empty((len(X), len(self.biases)))
        for _ in self.blocks(X, H):
            pass
        return H

    def blocks(self, X: Floats, H: Floats | None = None) -> Iterator[tuple[slice, Floats]]:
        """Yield rows and their outputs, written into ``H`` or else into one reused block."""
        sign = -1.0 if self.activation == "sigmoid" else 1.0
        affine = sign * np.concatenate([self.weights, self.biases[None]])
        inputs = np.ones((min(len(X), BLOCK_ROWS), len(affine)))  # the last column meets the biases
        reused = np.empty((len(inputs), len(self.biases)))
        for rows in row_blocks(len(X)):
            count = rows.stop - rows.start
            block = reused[:count] if H is None else H[rows]
            inputs[:count, :-1] = (X[rows] - self.mean) / self.scale
            np.matmul(inputs[:count], affine, out=block)
            if self.activation == "tanh":
                np.tanh(block, out=block)
            else:  # twice as fast as scipy's expit
                with np.errstate(over="ignore"):
                    np.exp(block, out=block)
                block += 1.0
                np.divide(1.0, block, out=block)
            yield rows, block


def row_blocks(n_rows: int) -> Iterator[slice]:
    return (slice(i, min(i + BLOCK_ROWS, n_rows)) for i in range(0, n_rows, BLOCK_ROWS))


def draw_weights(n_inputs: int, n_hidden: int, random_state: Any) -> tuple[Floats, Floats]:
    """Weights and biases from U(-1, 1), as in the papers."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    drawn = np.random.default_rng(random_state).uniform(-1.0, 1.0, (n_inputs + 1, n_hidden))
    return drawn[:-1], drawn[-1]


def with_gains(weights: Floats, biases: Floats, n_varying: int) -> tuple[Floats, Floats]:
    """Suit the nodes to standardised inputs: from nearly linear to steep.

    Dividing by the number of inputs, not by its root, keeps nodes from saturating on columns
    that move together, as those of spectra do. The biases stay wide, since the curve is
    straight at 0 and only a node that is off centre can bend.
    """
    count = max(n_varying, 1)
    gains = np.geomspace(0.5, 8.0, len(biases))
    return weights * gains / count, biases * np.maximum(gains / np.sqrt(count), 2.0)


def given_weights(pair: Any, n_inputs: int) -> tuple[Floats, Floats]:
    """A user's weights and biases, checked and copied."""
    parts = [np.array(part, dtype=float) for part in pair] if np.iterable(pair) else []
    shapes = [part.shape for part in parts]
    if not parts or not parts[-1].size or shapes != [(n_inputs, parts[-1].size), (parts[-1].size,)]:
        raise ValueError(
            f"hidden_weights must be a pair (W, b) of shapes ({n_inputs}, L) and (L,), "
            f"for L nodes; got shapes {shapes}."
        )
    for part in parts:
        require_finite(part, name="hidden_weights")
    return parts[0], parts[1]


def input_scaling(X: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, without the wild values that would flatten it."""
    mean, scale = mean_and_scale(X)
    reach = np.maximum(X.max(axis=0) - mean, mean - X.min(axis=0))
    for j in np.flatnonzero(reach > _SUSPECT * scale):
        median, spread = median_and_scale(X[:, j])
        tamed = X[:, j].clip(median - _WILD * spread, median + _WILD * spread)
        mean[j], scale[j] = tamed.mean(), tamed.std(ddof=1)
    return mean, scale
