"""Running notebooks: parameters, papermill, reports, sweeps and the command line.

What notebooks call is listed in ``__init__.pyi``, and loads on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
