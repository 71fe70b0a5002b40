"""The compiled loops of the solvers."""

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

    A dual is the paper's lambda / mu. The paper's error e cancels out of the next targets,
    y - e + lambda / mu, so y enters only through a clipped residual. A step reads H once, a
    block at a time: memory, not arithmetic, limits its speed.
    """
    for _ in range(n_steps):
        moments = np.zeros(coefs.shape)
        for start in range(0, len(y), _BLOCK_ROWS):
            block = H[start : start + _BLOCK_ROWS]
            targets = np.dot(coefs, block.T)
            for k in range(len(coefs)):
                for i in range(len(block)):
                    fit, old = targets[k, i], duals[k, start + i]
                    new = min(max(y[start + i] - fit + old, -threshold), threshold)
                    duals[k, start + i], targets[k, i] = new, fit + 2.0 * new - old
            moments += np.dot(targets, block)
        _solve(basis, gains, moments, coefs)


@kernel()
def _solve(basis: Floats, gains: Floats, moments: Floats, coefs: Floats) -> None:
    rotated = np.dot(moments, basis)
    for k in range(len(rotated)):
        for j in range(len(basis)):
            rotated[k, j] *= gains[k, j]
    np.dot(rotated, basis.T, coefs)


@kernel()
def newton_step(
    H: Floats,
    basis: Floats,
    gains: Floats,
    weights: Floats,
    offset: Floats,
    parts: Floats,
    slacks: Floats,
) -> Floats:
    """Mehrotra's predictor and corrector: move ``parts`` and ``slacks``, and give coef's change.

    ``offset`` is the dual residual from the penalty and the fixed rows.
    ``basis`` and ``gains`` invert
    H' diag(weights) H plus the penalty.
    """
    n_rows, n_nodes = H.shape
    # At the solution each part times its slack is 0. The predictor aims straight there.
    targets, changes = np.zeros((2, n_rows)), np.zeros((4, n_rows))
    row_terms, moments, d_coef = np.empty(n_rows), np.zeros((1, n_nodes)), np.zeros((1, n_nodes))
    (p, m), (s, t) = (parts[0], parts[1]), (slacks[0], slacks[1])
    dp, dm, du, rates = changes[0], changes[1], changes[2], changes[3]
    step = 0.0
    for phase in range(2):
        for i in range(n_rows):
            targets[0, i] = targets[0, i] / s[i] - p[i]
            targets[1, i] = targets[1, i] / t[i] - m[i]
            row_terms[i] = weights[i] * (targets[1, i] - targets[0, i]) + 0.5 * (t[i] - s[i])
        moment = np.dot(row_terms, H)
        for j in range(n_nodes):
            moments[0, j] = moment[j] + offset[j]
        _solve(basis, gains, moments, d_coef)
        d_fit = np.dot(H, d_coef[0])
        for i in range(n_rows):
            du[i] = weights[i] * (targets[1, i] - targets[0, i] - d_fit[i])
            dp[i] = targets[0, i] + p[i] * du[i] / s[i]
            dm[i] = targets[1, i] - m[i] * du[i] / t[i]
        for i in range(n_rows):
            rates[i] = max(-dp[i] / p[i], -dm[i] / m[i], du[i] / s[i], -du[i] / t[i])
        largest_rate = 0.99
        for rate in rates:
            largest_rate = max(largest_rate, rate)
        step = 0.99 / largest_rate  # stop just short of the first value to reach 0
        if phase == 0:
            now = then = 0.0
            for i in range(n_rows):
                now += p[i] * s[i] + m[i] * t[i]
                then += (p[i] + step * dp[i]) * (s[i] - step * du[i])
                then += (m[i] + step * dm[i]) * (t[i] + step * du[i])
            ratio = then / now
            centre = ratio * ratio * then / (2 * n_rows)
            for i in range(n_rows):
                targets[0, i] = centre + dp[i] * du[i]
                targets[1, i] = centre - dm[i] * du[i]
    for i in range(n_rows):
        p[i] += step * dp[i]
        m[i] += step * dm[i]
        s[i] -= step * du[i]
        t[i] += step * du[i]
    for j in range(n_nodes):
        d_coef[0, j] *= step
    return d_coef[0]
