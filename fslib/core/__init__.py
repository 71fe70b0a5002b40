"""What the method families share: compilation, input checks, scaling, ranking and threads."""
