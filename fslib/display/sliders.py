"""A cell that draws again as its sliders move."""

from collections.abc import Callable
from functools import wraps
from importlib.util import find_spec
from typing import Any

from IPython import get_ipython
from IPython.display import display
from IPython.utils.capture import capture_output

_BLANK: Any = ({"text/html": ""}, {})


def explore(draw: Callable[..., Any], **ranges: Any) -> None:
    """Call ``draw`` with sliders, such as ``noise=(0.0, 1.0, 0.1)`` or ``loss=["a", "b"]``.

    The sliders start at the defaults of ``draw``. Where no one can move them, as in a command's
    report, it is called once with those.
    """
    kernel = getattr(get_ipython(), "kernel", None)
    # Only a front end with a person at it lets a cell ask for input.
    if kernel and kernel.get_parent()["content"].get("allow_stdin") and find_spec("ipywidgets"):
        _with_sliders(draw, ranges)
    else:
        draw()


def _with_sliders(draw: Callable[..., Any], ranges: dict[str, Any]) -> None:
    """Show what ``draw`` displays as ordinary outputs of the cell, and update those in place.

    Inside a widget, as ``ipywidgets.interact`` has them, they would be gone once the notebook is
    reopened.
    """
    from ipywidgets import VBox, interactive

    def drawn() -> list[tuple[dict[str, Any], dict[str, Any]]]:
        with capture_output(stdout=False, stderr=False) as captured:
            draw(**{slider.description: slider.value for slider in sliders})
        return [(output.data, output.metadata) for output in captured.outputs]

    def redraw(_: Any) -> None:
        try:
            outputs = drawn()
        except Exception as error:  # the last picture must not stay under other values
            advice = " Choose Run All Cells." if isinstance(error, NameError) else ""
            outputs = [({"text/plain": f"{type(error).__name__}: {error}.{advice}"}, {})]
        for place, (data, metadata) in zip(places, outputs + [_BLANK] * len(places), strict=False):
            place.update(data, metadata=metadata, raw=True)

    # ipywidgets makes the controls from the signature of a function, here one that does nothing.
    sliders = interactive(wraps(draw)(lambda **_: None), **ranges).kwargs_widgets
    for slider in sliders:
        slider.continuous_update = False
        slider.observe(redraw, "value")
    panel = VBox(sliders)._repr_mimebundle_() | {"text/plain": "Run All Cells to get the sliders."}
    display(panel, raw=True)
    places = [
        display(data, metadata=metadata, raw=True, display_id=True)
        for data, metadata in [*drawn(), _BLANK]  # one to spare, for a sentence that comes and goes
    ]
