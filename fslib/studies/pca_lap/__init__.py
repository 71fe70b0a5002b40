"""PCA-LAP against maximum variance, Laplacian score and SPEC, on six data sets."""
