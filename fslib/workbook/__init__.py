"""Running notebooks: parameters, papermill, reports, sweeps and the command line.

``__init__.pyi`` lists what notebooks call, and the modules that are slow to import. Each loads on
first use, as in ``workbook.kernel.execute``, so that help and refusals come at once.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
