"""What the method families share: checks, folds, seeds, scaling, compilation and threads."""
