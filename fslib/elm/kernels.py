"""The compiled loops of the solvers."""

import numpy as np

from fslib.core.arrays import Floats
from fslib.core.jit import kernel


@kernel()
def root_weighted(H: Floats, weights: Floats) -> Floats:
    """Each row of H times the square root of its weight."""
    weighted = np.empty(H.shape)
    for i in range(len(H)):
        root = np.sqrt(weights[i])
        for j in range(H.shape[1]):
            weighted[i, j] = root * H[i, j]
    return weighted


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

    A step reads H once, four rows at a time: memory, not arithmetic, limits its speed.
    """
    n_fits, n_nodes = coefs.shape
    stride, last = (len(y) + 3) // 4, len(y) - 1
    for _ in range(n_steps):
        moments = np.zeros((n_fits, n_nodes))
        for i0 in range(stride):
            i1, i2, i3 = i0 + stride, i0 + 2 * stride, i0 + 3 * stride
            h0, h1, h2, h3 = H[i0], H[min(i1, last)], H[min(i2, last)], H[min(i3, last)]
            for k in range(n_fits):
                f0 = f1 = f2 = f3 = 0.0
                for j in range(n_nodes):
                    f0 += h0[j] * coefs[k, j]
                    f1 += h1[j] * coefs[k, j]
                    f2 += h2[j] * coefs[k, j]
                    f3 += h3[j] * coefs[k, j]
                t0 = _next_target(y, duals, k, i0, f0, threshold)
                t1 = _next_target(y, duals, k, i1, f1, threshold)
                t2 = _next_target(y, duals, k, i2, f2, threshold)
                t3 = _next_target(y, duals, k, i3, f3, threshold)
                for j in range(n_nodes):
                    moments[k, j] += t0 * h0[j] + t1 * h1[j] + t2 * h2[j] + t3 * h3[j]
        _solve(basis, gains, moments, coefs)


@kernel()
def _next_target(y: Floats, duals: Floats, k: int, i: int, fit: float, threshold: float) -> float:
    """Update row i's dual, the paper's lambda / mu, and give its y - e + lambda / mu.

    The paper's error e cancels out, so y enters only through a clipped residual.
    """
    if i >= len(y):
        return 0.0
    old = duals[k, i]
    duals[k, i] = new = min(max(y[i] - fit + old, -threshold), threshold)
    return fit + 2.0 * new - old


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
    force: Floats,
    parts: Floats,
    slacks: Floats,
) -> Floats:
    """Mehrotra's predictor and corrector: move ``parts`` and ``slacks``, and give coef's change.

    ``force`` is what acts on the coefficients besides these rows. ``basis`` and ``gains`` invert
    H' diag(weights) H plus the penalty.
    """
    n_rows, n_nodes = H.shape
    # At the solution each part times its slack is 0. The predictor aims straight there.
    goals, changes = np.zeros((2, n_rows)), np.zeros((4, n_rows))
    pulls, moments, d_coef = np.empty(n_rows), np.zeros((1, n_nodes)), np.zeros((1, n_nodes))
    (p, m), (s, t) = (parts[0], parts[1]), (slacks[0], slacks[1])
    dp, dm, du, falls = changes[0], changes[1], changes[2], changes[3]
    step = 0.0
    for phase in range(2):
        for i in range(n_rows):
            goals[0, i] = goals[0, i] / s[i] - p[i]
            goals[1, i] = goals[1, i] / t[i] - m[i]
            pulls[i] = weights[i] * (goals[1, i] - goals[0, i]) + 0.5 * (t[i] - s[i])
        pull = np.dot(pulls, H)
        for j in range(n_nodes):
            moments[0, j] = pull[j] + force[j]
        _solve(basis, gains, moments, d_coef)
        d_fit = np.dot(H, d_coef[0])
        for i in range(n_rows):
            du[i] = weights[i] * (goals[1, i] - goals[0, i] - d_fit[i])
            dp[i] = goals[0, i] + p[i] * du[i] / s[i]
            dm[i] = goals[1, i] - m[i] * du[i] / t[i]
        for i in range(n_rows):
            falls[i] = max(-dp[i] / p[i], -dm[i] / m[i], du[i] / s[i], -du[i] / t[i])
        fastest_fall = 0.99
        for fall in falls:
            fastest_fall = max(fastest_fall, fall)
        step = 0.99 / fastest_fall  # stop just short of the first value to reach 0
        if phase == 0:
            now = then = 0.0
            for i in range(n_rows):
                now += p[i] * s[i] + m[i] * t[i]
                then += (p[i] + step * dp[i]) * (s[i] - step * du[i])
                then += (m[i] + step * dm[i]) * (t[i] + step * du[i])
            shrinkage = then / now
            centre = shrinkage * shrinkage * then / (2 * n_rows)
            for i in range(n_rows):
                goals[0, i] = centre + dp[i] * du[i]
                goals[1, i] = centre - dm[i] * du[i]
    for i in range(n_rows):
        p[i] += step * dp[i]
        m[i] += step * dm[i]
        s[i] -= step * du[i]
        t[i] += step * du[i]
    for j in range(n_nodes):
        d_coef[0, j] *= step
    return d_coef[0]
