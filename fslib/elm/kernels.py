"""The compiled loop of the augmented Lagrangian method."""

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.jit import kernel

_BLOCK_ROWS = 128


@kernel()
def alm_steps(
    H: Floats,
    y: Floats,
    basis: Floats,
    gains: Floats,
    coefs: Floats,
    duals: Floats,
    threshold: float,
    n_steps: int,
) -> None:
    """Advance ``coefs`` (values of C x nodes) and ``duals`` (values of C x rows) in place.

    A dual is the paper's multiplier over mu. The paper's error vector e cancels out, so a target
    enters only through a clipped residual. Each block of H is used twice while it is in the cache.
    """
    n_fits, n_nodes = coefs.shape
    moments = np.empty((n_fits, n_nodes))
    for _ in range(n_steps):
        moments[:] = 0.0
        for start in range(0, len(y), _BLOCK_ROWS):
            stop = start + _BLOCK_ROWS
            block, targets = H[start:stop], y[start:stop]
            fitted = np.dot(coefs, block.T)
            for k in range(n_fits):
                values, old = fitted[k], duals[k, start:stop]
                for i in range(len(targets)):
                    new = min(max(targets[i] - values[i] + old[i], -threshold), threshold)
                    values[i] += 2.0 * new - old[i]
                    old[i] = new
            part = np.dot(fitted, block)
            for k in range(n_fits):
                for j in range(n_nodes):
                    moments[k, j] += part[k, j]
        rotated = np.dot(moments, basis)
        for k in range(n_fits):
            for j in range(n_nodes):
                rotated[k, j] *= gains[k, j]
        np.dot(rotated, basis.T, coefs)
