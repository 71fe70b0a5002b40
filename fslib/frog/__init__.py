"""Wavelength selection for PLS calibrations: Random Frog and its usual rivals."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
