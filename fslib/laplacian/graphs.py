"""Graphs that join similar rows.

A graph is its weight matrix W, or a stream of tiles that cover W's upper triangle: the complete
graph never has to be in memory.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import check_array

from fslib.core.arrays import Floats, Ints
from fslib.core.progress import progress
from fslib.laplacian.columns import Table, dense, squared_norms
from fslib.laplacian.kernels import offer_neighbours

Tile: TypeAlias = tuple[slice, slice, Table]
Graph: TypeAlias = Any  # a Table, or an Iterator[Tile]

WEIGHTS = ("heat", "binary", "cosine")
_TILE = 256  # rows: a tile stays in the processor's cache


def nearest_neighbours(X: Table, k: int) -> tuple[Ints, Floats]:
    """Each row's k nearest other rows, and their squared distances. X should be centred."""
    n, p = X.shape
    norms = squared_norms(X)
    if sparse.issparse(X):  # distances come from the products, and carry their rounding
        rough, rows, unit, blur = X, None, 1.0, 0.01 * float(np.median(norms))
    else:  # screen in single precision, with the norms lowered by the most that it can err
        unit = float(np.sqrt(norms.max())) or 1.0
        rough = np.multiply(X, 1 / unit, out=np.empty((n, p), np.float32))
        rows, blur = np.ascontiguousarray(X), 0.0
        norms = norms * (1 - (p + 4) * 2.0**-23) - 1e-36 * unit**2
    nearest, distances = np.full((n, k), n, np.intp), np.full((n, k), np.inf)
    measure, found = (norms, 2 * unit**2, blur), (nearest, distances, np.full(n, np.inf))
    for down, across, products in _inner_products(rough):
        offer_neighbours((products, down.start, across.start), rows, measure, found)
    return nearest, distances


def neighbour_graph(
    X: Table, k: int, weights: str, bandwidth: float | None
) -> tuple[Table, float | None]:
    """W with an edge where either row is among the other's k nearest, and the t that it used."""
    n = X.shape[0]
    if k >= n:
        raise ValueError(
            f"n_neighbors (k = {k}) must be below the number of rows (n = {n}): "
            "a row is not its own neighbour."
        )
    if weights == "cosine":
        X = normalize(X)
    nearest, squared = nearest_neighbours(X, k)
    if weights == "heat":
        bandwidth = bandwidth or float(squared.mean()) or 1.0
        edges = np.exp(-squared / bandwidth)
    elif weights == "cosine":
        lengths = squared_norms(X)  # 1, or 0 for a row of zeros
        edges = np.maximum(lengths[:, None] + lengths[nearest] - squared, 0) / 2
    else:
        edges = np.ones_like(squared)
    if not edges.any():
        raise _empty(bandwidth)
    W = sparse.csr_array((edges.ravel(), nearest.ravel(), np.arange(n + 1) * k), shape=(n, n))
    return W.maximum(W.T), bandwidth


def complete_graph(
    X: Table, weights: str, bandwidth: float | None
) -> tuple[Iterator[Tile], float | None]:
    """The tiles of W with an edge between all distinct rows, and the t that they use."""
    if weights == "binary":
        raise ValueError("Binary weights on the complete graph tell nothing: set n_neighbors.")
    if weights == "cosine":
        X = normalize(X)
    n, norms = X.shape[0], squared_norms(X)
    if weights == "heat" and bandwidth is None:  # the mean d² over all pairs
        bandwidth = 2 * float(norms.sum() - np.sum((np.ones(n) @ X) ** 2) / n) / (n - 1) or 1.0

    def tiles() -> Iterator[Tile]:
        empty = True
        for down, across, tile in _inner_products(X):
            if bandwidth is None:
                np.maximum(tile, 0, out=tile)
            else:
                tile -= norms[down, None] / 2
                tile -= norms[across] / 2  # now -d² / 2
                np.exp(tile.clip(max=0) * (2 / bandwidth), out=tile)
            if down == across:
                np.fill_diagonal(tile, 0)
            empty = empty and not tile.any()
            yield down, across, tile
        if empty:
            raise _empty(bandwidth)

    return tiles(), bandwidth


def given_graph(graph: ArrayLike, n: int) -> Table:
    """The user's W, checked."""
    W = check_array(
        graph, accept_sparse="csr", dtype=np.float64, ensure_non_negative=True, input_name="graph"
    )
    if W.shape != (n, n):
        raise ValueError(f"graph has shape {W.shape}, but X has {n} rows.")
    W = sparse.csr_array(W, copy=True) if sparse.issparse(W) else np.ascontiguousarray(W)
    if abs(W - W.T).max() > 1e-6 * W.max():
        raise ValueError("graph must be symmetric. For a sparse W, pass W.maximum(W.T).")
    if (W > 0).sum() == np.count_nonzero(W.diagonal()):
        raise ValueError("The given graph is empty: it joins no two rows.")
    return W


def _empty(bandwidth: float | None) -> ValueError:
    cause = "no two rows point the same way. Use weights='heat'"
    if bandwidth is not None:
        cause = f"bandwidth (t = {bandwidth:g}) is too small. Raise it, or leave it unset"
    return ValueError(f"The graph is empty: every weight is 0, because {cause}.")


def _inner_products(X: Table) -> Iterator[Tile]:
    """Tiles of XX', from the diagonal outwards: in sorted tables, near rows then come first."""
    spans = [slice(start, start + _TILE) for start in range(0, X.shape[0], _TILE)]
    blocks = [X[span] for span in spans]
    places = [(i, i + offset) for offset in range(len(spans)) for i in range(len(spans) - offset)]
    for i, j in progress(places, "Comparing rows"):
        yield spans[i], spans[j], np.ascontiguousarray(dense(blocks[i] @ blocks[j].T))
