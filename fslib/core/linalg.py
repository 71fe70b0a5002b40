"""Linear algebra on tall matrices."""

from collections.abc import Iterator

import numpy as np

from fslib.core.arrays import Floats

BLOCK_ROWS = 1024  # a block of this many rows stays in the processor's cache


def row_blocks(n_rows: int) -> Iterator[slice]:
    return (slice(i, min(i + BLOCK_ROWS, n_rows)) for i in range(0, n_rows, BLOCK_ROWS))


def weighted_gram(H: Floats, weights: Floats) -> Floats:
    """H' diag(weights) H, without a copy of H."""
    gram, roots = np.zeros((H.shape[1], H.shape[1])), np.sqrt(weights)[:, None]
    for rows in row_blocks(len(H)):
        block = H[rows] * roots[rows]
        gram += block.T @ block
    return gram
