"""The hidden layer: drawn once, and never trained."""

from typing import Any, NamedTuple

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.checks import require_finite

ACTIVATIONS = ("sigmoid", "tanh")


class HiddenLayer(NamedTuple):
    """H = activation((X - mean) / scale @ weights + biases)."""

    weights: Floats
    biases: Floats
    activation: str
    mean: Floats | float = 0.0
    scale: Floats | float = 1.0

    def outputs(self, X: Floats) -> Floats:
        """H, with a row for each row of X and a column for each node."""
        sign = -1.0 if self.activation == "sigmoid" else 1.0
        H = (X - self.mean) / self.scale @ (sign * self.weights)
        H += sign * self.biases
        if self.activation == "tanh":
            return np.tanh(H, out=H)
        with np.errstate(over="ignore"):  # in place, and twice as fast as SciPy's expit
            np.exp(H, out=H)
        H += 1.0
        return np.divide(1.0, H, out=H)


def draw_weights(n_inputs: int, n_hidden: int, seed: int) -> tuple[Floats, Floats]:
    """Weights and biases from U(-1, 1), as in the papers."""
    drawn = np.random.default_rng(seed).uniform(-1.0, 1.0, (n_inputs + 1, n_hidden))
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
