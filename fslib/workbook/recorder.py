"""The cells that a kernel has run, with the outputs that it sent to the screen."""

import sys
from collections.abc import Callable
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, output_from_msg

_OUTPUTS = ("stream", "display_data", "execute_result", "error")


class Recorder:
    """Listens to the messages of an IPython kernel, from the running cell on.

    A front end names each cell that it runs, and those that were deleted. So a cell that runs
    again replaces its record, and a new one goes after the cell that ran before it.
    """

    def __init__(self, shell: Any, after_cell: Callable[[str], None]) -> None:
        self.cells: dict[str, NotebookNode] = {}
        self.current = ""
        self._kernel, self._events, self._after_cell = shell.kernel, shell.events, after_cell
        self._by_request: dict[str, NotebookNode] = {}
        self._displays: list[tuple[str, NotebookNode]] = []
        # ipykernel has hooks for some kinds of output only, and each for one thread only.
        self._send, self._kernel.session.send = self._kernel.session.send, self._send_and_note
        self._events.register("pre_run_cell", self._start_cell)
        self._events.register("post_run_cell", self._end_cell)
        self._start_cell()

    def close(self) -> None:
        self._kernel.session.send = self._send
        self._events.unregister("pre_run_cell", self._start_cell)
        self._events.unregister("post_run_cell", self._end_cell)

    def _start_cell(self, _: Any = None) -> None:
        request = self._kernel.get_parent()
        if not request["content"].get("store_history", True):  # a front end's own query
            return
        identity, metadata = request["header"]["msg_id"], request.get("metadata") or {}
        key, order = metadata.get("cellId", identity), list(self.cells)
        if key not in order:
            order.insert(
                order.index(self.current) + 1 if self.current in order else len(order), key
            )
        cell = new_code_cell(request["content"]["code"])
        self.cells[key] = self._by_request[identity] = cell
        deleted = metadata.get("deletedCells", ())
        self.cells = {
            each: self.cells[each] for each in order if each == key or each not in deleted
        }
        self.current = key

    def _end_cell(self, result: Any) -> None:
        if self._kernel.get_parent()["header"]["msg_id"] not in self._by_request:
            return
        sys.stdout.flush()
        self.cells[self.current].execution_count = result.execution_count
        self._after_cell(self.current)

    def _send_and_note(self, *arguments: Any, **options: Any) -> Any:
        message = self._send(*arguments, **options)
        if message and (cell := self._by_request.get(message["parent_header"].get("msg_id"))):
            kind, content = message["header"]["msg_type"], message["content"]
            shown = (content.get("transient") or {}).get("display_id")
            if kind in _OUTPUTS:
                cell.outputs.append(output_from_msg(message))
                self._displays += [(shown, cell.outputs[-1])] if shown else []
            elif kind == "clear_output":
                cell.outputs.clear()
            elif kind == "update_display_data":
                for output in (output for name, output in self._displays if name == shown):
                    output.update(data=content["data"], metadata=content["metadata"])
        return message
