"""The five reports on a user's table, and the frame that they share.

A report ``read``s a table, has ``evaluate`` compare its models with ``plain_baselines``, and hands
its own sentences to ``show_answer``. The other ``show_`` functions are the sections that follow.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
