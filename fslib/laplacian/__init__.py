"""Unsupervised selection: maximum variance, Laplacian score, SPEC and PCA-LAP."""

from fslib.laplacian.clustering import cluster_sweep
from fslib.laplacian.components import PrincipalComponents, count_components
from fslib.laplacian.measures import agreement, class_error
from fslib.laplacian.pca_lap import PCALAP, bootstrap_split
from fslib.laplacian.selectors import SPEC, LaplacianScore, MaxVariance

__all__ = [
    "PCALAP",
    "SPEC",
    "LaplacianScore",
    "MaxVariance",
    "PrincipalComponents",
    "agreement",
    "bootstrap_split",
    "class_error",
    "cluster_sweep",
    "count_components",
]
