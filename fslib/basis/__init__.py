"""Basis expansions: spline bases, additive models and smoothers.

The names are listed in ``__init__.pyi`` and load on first use, so that the bases and additive
models do not wait for the smoothers' compiler.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
