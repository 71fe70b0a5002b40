"""Estimators that choose for the user, built from the published methods."""
