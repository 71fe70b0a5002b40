"""The published data sets.

Names load on first use. Whoever comes here for data also finds the reader of their own files, which
lives in ``fslib.tables``.
"""

import lazy_loader

_NAMES = {
    "data.datasets": "CORN_INSTRUMENTS CORN_TARGETS Dataset files_of load load_corn missing",
    "data.files": "DOWNLOADS HOW_TO_GET DataUnavailable checksum locate",
    "tables": "Table TableError read_new_samples read_new_targets read_table",
}
__getattr__, __dir__, __all__ = lazy_loader.attach(
    "fslib", submod_attrs={module: names.split() for module, names in _NAMES.items()}
)
