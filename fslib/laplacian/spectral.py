"""How columns vary over a graph: the sums behind the Laplacian score and SPEC."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dsymv
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh

from fslib.core.arrays import Floats
from fslib.laplacian.columns import Table, bilinear, squared_norms, weighted_squares
from fslib.laplacian.graphs import Graph, Tile

MAX_DENSE_ROWS = 15_000
_ROUNDING = 1e-13  # a difference of sums below this share of them is 0


def scores(
    X: Table, graph: Graph, loop: float, function: str, origin: Floats, n_clusters: int
) -> Floats:
    """One of SPEC's functions for each column, or NaN for one that is constant on the graph.

    ``loop`` is added to W's diagonal. φ1 and φ3 measure a column from its ``origin``, and φ2 from
    its weighted mean.
    """
    ones = np.ones(X.shape[0])
    if function == "phi3":
        W = _assemble(graph, len(ones)) if isinstance(graph, Iterator) else graph
        degrees = W @ ones
        total = _leading_energy(X, W, degrees + loop, loop, n_clusters)
        squares = weighted_squares(X, degrees)
    else:
        degrees, smoothness = _degrees_and_smoothness(X, graph)
        squares = weighted_squares(X, degrees)
        total = squares - smoothness  # x'Lx, which loops do not change
        total[total < _ROUNDING * squares] = 0.0
    if loop:
        degrees, squares = degrees + loop, squares + loop * weighted_squares(X, ones)
    volume = degrees.sum()
    mean = degrees @ X / volume
    spread = squares - volume * mean**2
    spread[spread <= _ROUNDING * squares] = np.nan
    return total / (spread if function == "phi2" else spread + volume * (mean - origin) ** 2)


def _degrees_and_smoothness(X: Table, graph: Graph) -> tuple[Floats, Floats]:
    """The row sums of W, and x'Wx for each column x."""
    degrees, smoothness = np.zeros(X.shape[0]), np.zeros(X.shape[1])
    tiles = graph if isinstance(graph, Iterator) else [(slice(None), slice(None), graph)]
    for down, across, tile in tiles:
        forms = bilinear(X[down], tile, X[across])
        smoothness += forms
        degrees[down] += tile @ np.ones(tile.shape[1])
        if down != across:  # the tile stands for its mirror image too
            smoothness += forms
            degrees[across] += np.ones(tile.shape[0]) @ tile
    return degrees, smoothness


def _assemble(tiles: Iterator[Tile], n: int) -> Floats:
    """The whole of W."""
    if n > MAX_DENSE_ROWS:
        raise ValueError(
            f"phi3 on the complete graph of {n:,} rows needs {8 * n**2 / 1e9:.1f} GB of memory; "
            f"the limit is {MAX_DENSE_ROWS:,} rows. Set n_neighbors, or use phi1 or phi2."
        )
    W = np.empty((n, n))
    for down, across, tile in tiles:
        W[down, across], W[across, down] = tile, tile.T
    return W


def _leading_energy(X: Table, W: Table, degrees: Floats, loop: float, n_clusters: int) -> Floats:
    """The sum over j = 1 .. n_clusters - 1 of (2 - λ_j)(ξ_j'D^½x)², for each column x.

    ``loop`` is a weight on the diagonal that ``degrees`` includes and W does not.
    """
    n = len(degrees)
    root = np.sqrt(degrees)
    inverse_root = np.divide(1, root, out=np.zeros(n), where=root > 0)

    # Each separate piece of the graph has an eigenvector with λ = 0. These are known without a
    # search. All of them count, since no order among them is the right one.
    piece = np.zeros(n, np.intp)
    if sparse.issparse(W) or not W[0, 1:].all():
        piece = connected_components(sparse.csr_array(W > 0))[1]
    volumes = np.bincount(piece, degrees)
    unit = root / np.sqrt(np.where(volumes > 0, volumes, 1.0))[piece]
    on_pieces = squared_norms((sparse.csr_array((unit * root, (piece, np.arange(n)))) @ X).T)
    energy = 2 * np.maximum(on_pieces - (degrees @ X) ** 2 / degrees.sum(), 0)

    def deflated(vector: Floats) -> Floats:  # I - N, with the known eigenvalues moved to the bottom
        scaled = inverse_root * vector
        product = W @ scaled if sparse.issparse(W) else dsymv(1.0, W.T, scaled)
        known = unit * np.bincount(piece, unit * vector)[piece]
        return inverse_root * (product + loop * scaled) - 3 * known

    if (wanted := n_clusters - int(np.count_nonzero(volumes))) > 0:
        values, vectors = _largest_eigenpairs(deflated, n, wanted)
        energy += (1 + values) @ ((vectors.T * root) @ X) ** 2
    return energy


def _largest_eigenpairs(
    multiply: Callable[[Floats], Floats], n: int, count: int
) -> tuple[Floats, Floats]:
    """Lanczos iteration can miss copies of a repeated eigenvalue, so search until none is left."""
    values, vectors = np.empty(0), np.empty((n, 0))
    random = np.random.default_rng(0)

    def unseen(vector: Floats) -> Floats:
        return multiply(vector) - 3 * (vectors @ (vector @ vectors))

    operator = LinearOperator((n, n), unseen, dtype=np.float64)
    values, vectors = eigsh(operator, count, which="LA", v0=random.normal(size=n), tol=1e-10)
    while count > 1:
        value, vector = eigsh(operator, 1, which="LA", v0=random.normal(size=n), tol=1e-3)
        least = values.argmin()
        if value[0] <= values[least] + 1e-10:
            break
        value, vector = eigsh(operator, 1, which="LA", v0=vector[:, 0], tol=1e-10)
        values[least], vectors[:, least] = value[0], vector[:, 0]
    return values, vectors
