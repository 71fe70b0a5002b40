"""A calibration from spectra: Random Frog's short list beside the full spectrum and the blend.

What the notebook calls is listed in ``__init__.pyi``.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
