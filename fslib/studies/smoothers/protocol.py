"""Where the thin-plate surface has its knots, and where it is drawn."""

import numpy as np
import pandas as pd
from scipy.spatial import ConvexHull

from fslib.core.arrays import Floats


def inside_hull(points: Floats, sample: pd.DataFrame) -> np.ndarray:
    """Which points lie in or on the sample's convex hull."""
    faces = ConvexHull(sample).equations
    return (points @ faces[:, :-1].T + faces[:, -1]).max(axis=1) <= 1e-9


def lattice_over(sample: pd.DataFrame, size: int) -> Floats:
    """The points of a ``size`` by ``size`` lattice over the range of two columns."""
    axes = np.linspace(sample.min(), sample.max(), size).T
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)


def lattice_knots(sample: pd.DataFrame, size: int = 8) -> Floats:
    """The lattice points that the sample surrounds."""
    points = lattice_over(sample, size)
    return points[inside_hull(points, sample)]
