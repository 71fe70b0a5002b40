"""How columns vary over a graph: the sums behind the Laplacian score and SPEC."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh

from fslib.core.arrays import Floats
from fslib.laplacian.columns import Table, bilinear, squared_norms, weighted_squares
from fslib.laplacian.graphs import Tile

MAX_DENSE_ROWS = 15_000


def degrees_and_roughness(X: Table, tiles: Iterable[Tile]) -> tuple[Floats, Floats]:
    """The row sums of W, and x'(D - W)x for each column x."""
    degrees, along_edges = np.zeros(X.shape[0]), np.zeros(X.shape[1])
    for down, across, tile in tiles:
        forms = bilinear(X[down], tile, X[across])
        along_edges += forms
        degrees[down] += tile @ np.ones(tile.shape[1])
        if down != across:  # the tile stands for its mirror image too
            along_edges += forms
            degrees[across] += np.ones(tile.shape[0]) @ tile
    squares = weighted_squares(X, degrees)
    roughness = squares - along_edges
    return degrees, np.where(roughness > 1e-13 * squares, roughness, 0.0)


def assemble(tiles: Iterable[Tile], n: int) -> Floats:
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


def leading_energy(X: Table, W: Table, degrees: Floats, loop: float, n_clusters: int) -> Floats:
    """The sum over j = 1 .. n_clusters - 1 of (2 - λ_j)(ξ_j'D^½x)², for each column x.

    ``loop`` is a weight on the diagonal that ``degrees`` includes and W does not.
    """
    n = len(degrees)
    linked = np.flatnonzero(degrees)
    root, inverse_root = np.sqrt(degrees), np.zeros(n)
    inverse_root[linked] = 1 / root[linked]

    # Each separate piece of the graph has an eigenvector with λ = 0. These are known without a
    # search. All of them count, since no order among them is the right one.
    piece = np.zeros(n, np.intp)
    if sparse.issparse(W) or not W[0, 1:].all():
        piece = connected_components(sparse.csr_array(W > 0))[1]
    piece = np.unique(piece[linked], return_inverse=True)[1]
    volumes = np.bincount(piece, degrees[linked])
    entries = root[linked] / np.sqrt(volumes[piece])
    flat = sparse.csr_array((entries, (piece, linked)), shape=(len(volumes), n))
    on_pieces = squared_norms(((flat * root).tocsr() @ X).T)
    energy = 2 * np.maximum(on_pieces - (degrees @ X) ** 2 / degrees.sum(), 0)

    def deflated(vector: Floats) -> Floats:  # I - N, with the known eigenvalues moved to the bottom
        scaled = inverse_root * vector
        return inverse_root * (W @ scaled + loop * scaled) - 3 * (flat.T @ (flat @ vector))

    if (wanted := n_clusters - len(volumes)) > 0:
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
    values, vectors = eigsh(operator, count, which="LA", v0=random.normal(size=n), tol=1e-12)
    while count > 1:
        value, vector = eigsh(operator, 1, which="LA", v0=random.normal(size=n), tol=1e-12)
        least = values.argmin()
        if value[0] <= values[least] + 1e-10:
            break
        values[least], vectors[:, least] = value[0], vector[:, 0]
    return values, vectors
