"""Users' tables: from a file to a sheet of cells, to typed columns, to inputs and a target."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
