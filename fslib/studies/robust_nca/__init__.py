"""MathWorks' example "Robust Feature Selection Using NCA for Regression"."""
