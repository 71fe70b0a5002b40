"""Basis expansions, in three parts.

``fixed`` has the bases of R's ``ns`` and ``bs``, and selection among their terms. ``penalised`` is
the additive model that chooses its own smoothness. ``smoothers`` has smoothing splines, wavelets
and MARS. The two estimators in ``additive`` call ``fixed`` or ``penalised``, as ``df`` says.

The names are listed in ``__init__.pyi`` and load on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
