"""Failures that the command line reports in a line, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class Refusal(ValueError):
    """The request is wrong, and nothing was run."""

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows this in place of a traceback."""
        return [str(self)]


class RunFailed(RuntimeError):
    """A notebook stopped at a cell."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """The closest known word as a question, or else all of them."""
    options = list(known)
    close = get_close_matches(word.lower(), options, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(options)}."
