"""Extreme learning machines: a random hidden layer, and five ways to fit its output weights."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
