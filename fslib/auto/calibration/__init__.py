"""Calibrations from spectra that choose their own pretreatment and regions.

The names in ``__init__.pyi`` load on first use, so that applying a saved calibration needs none
of the code that fits one.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
