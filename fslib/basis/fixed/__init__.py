"""Bases of a fixed size, and additive models that select among their terms without a penalty."""
