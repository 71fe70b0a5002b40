"""An output folder, in which fslib replaces its own files and no others."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from fslib.workbook.errors import Refusal

_BOOKKEEPING = ".fslib"


@dataclass(frozen=True)
class OutputFolder:
    """A ledger in the folder has its ``purpose`` and the checksums of what fslib wrote there.

    ``option`` is how the user named the folder.
    """

    path: Path
    purpose: str
    option: str = "--out"

    @property
    def _ledger(self) -> Path:
        return self.path / _BOOKKEEPING / "ledger.json"

    def _written(self) -> dict[str, list[str]]:
        if not self._ledger.exists():
            return {}
        ledger = json.loads(self._ledger.read_bytes())
        if ledger["purpose"] != self.purpose:
            raise Refusal(
                f"{self.path} holds the results of `fslib {ledger['purpose']}`. "
                f"Choose another folder with {self.option}."
            )
        return ledger["files"]

    def _is_foreign(self, name: str, written: Mapping[str, list[str]]) -> bool:
        path = self.path / name
        if not os.path.lexists(path):
            return False
        return not path.is_file() or set(_digests(name, path.read_bytes())).isdisjoint(
            written.get(name, ())
        )

    def check(self, *names: str) -> None:
        """Refuse if writing these files, or those of the last run, would overwrite the user's."""
        written = self._written()
        for name in [*names, *written]:
            if self._is_foreign(name, written):
                how = "was changed after fslib wrote it" if name in written else "is not fslib's"
                raise Refusal(
                    f"{self.path / name} {how}, and would be overwritten. "
                    f"Move it, or choose another folder with {self.option}."
                )

    def is_whole(self) -> bool:
        """Whether every file that was written is still there."""
        return all((self.path / name).is_file() for name in self._written())

    @contextmanager
    def claimed(self) -> Iterator["OutputFolder"]:
        """Hold a new, empty or formerly used folder against other fslib processes."""
        if self.path.exists() and not (self.path / _BOOKKEEPING).is_dir():
            if not self.path.is_dir():
                raise Refusal(f"{self.path} is a file. Give {self.option} a folder.")
            if any(not entry.name.startswith(".") for entry in self.path.iterdir()):
                raise Refusal(
                    f"{self.path} holds files that fslib did not write. "
                    f"Give {self.option} a new or empty folder."
                )
        self.check()
        (self.path / _BOOKKEEPING).mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / _BOOKKEEPING / "lock").acquire(blocking=False)
        except Timeout:
            raise Refusal(f"Another fslib command is writing to {self.path}.") from None
        with lock:
            yield self

    def write(self, files: Mapping[str, bytes], *, keep_others: bool = False) -> None:
        """Replace the last run's files, or with ``keep_others`` add to them.

        All is on disk before anything is replaced, and a replacement that fails is undone. So
        neither a full disk nor a file that is open in Excel costs the earlier result. The last of
        ``files`` goes first and comes back last: while it is there, the set is whole.
        """
        self.check(*files)
        staging = self.path / _BOOKKEEPING / "staging"
        staging.mkdir(parents=True, exist_ok=True)
        old = self._written()
        new = {name: _digests(name, content) for name, content in files.items()}
        either = {name: old.get(name, []) + new.get(name, []) for name in old | new}
        ledgers = {"during": either, "after": old | new if keep_others else new}
        dropped = [list(files)[-1], *(either.keys() - ledgers["after"].keys())]
        touched: list[str] = []
        begun = False
        try:
            for name, content in files.items():
                _write_through(staging / name, content)
            for stage, listed in ledgers.items():
                ledger = {"purpose": self.purpose, "files": listed}
                _write_through(staging / stage, json.dumps(ledger, indent=1).encode())
            for name in {*dropped, *files}:
                if (self.path / name).exists():
                    shutil.copy2(self.path / name, staging / f"{name}.earlier")
            _write_through(
                staging / "before", json.dumps({"purpose": self.purpose, "files": old}).encode()
            )
            os.replace(staging / "during", self._ledger)
            begun = True
            for name in dropped:
                (self.path / name).unlink(missing_ok=True)
                touched.append(name)
            for name in files:
                os.replace(staging / name, self.path / name)
                touched.append(name)
            os.replace(staging / "after", self._ledger)
        except BaseException as error:
            for name in reversed(dict.fromkeys(touched)):
                if (earlier := staging / f"{name}.earlier").exists():
                    os.replace(earlier, self.path / name)
                else:
                    (self.path / name).unlink(missing_ok=True)
            if begun:
                os.replace(staging / "before", self._ledger)
            if isinstance(error, PermissionError):
                raise Refusal(
                    f"{error.filename2 or error.filename} cannot be replaced. If it is open in "
                    "another program, close it and run again. The earlier result is unchanged."
                ) from None
            raise
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _digests(name: str, content: bytes) -> list[str]:
    """A notebook is also known by its cells, since JupyterLab rewrites any file that it opens."""
    forms = [content]
    if name.endswith(".ipynb"):
        with suppress(ValueError, LookupError, TypeError):
            cells = ("".join(cell["source"]) for cell in json.loads(content)["cells"])
            forms.append(json.dumps([source for source in cells if source]).encode())
    return [hashlib.sha256(form).hexdigest() for form in forms]


def _write_through(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
