"""A cell that draws again as its sliders move."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from IPython import get_ipython


def explore(draw: Callable[..., Any], **ranges: Any) -> None:
    """Call ``draw`` with sliders, such as ``noise=(0.0, 1.0, 0.1)`` or ``loss=["a", "b"]``.

    The sliders start at the defaults of ``draw``. Where no one can move them, as in a command's
    report, it is called once with those.
    """
    kernel = getattr(get_ipython(), "kernel", None)
    # Only a front end with a person at it lets a cell ask for input.
    if kernel and kernel.get_parent()["content"].get("allow_stdin") and find_spec("ipywidgets"):
        from ipywidgets import interact

        interact(draw, **ranges)
    else:
        draw()
