"""An output folder, in which fslib replaces its own files and no others."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from fslib.workbook.errors import Refusal

_BOOKKEEPING = ".fslib"


@dataclass(frozen=True)
class OutputFolder:
    """A ledger in the folder has its ``purpose`` and the checksums of what fslib wrote there.

    ``option`` is how the user named the folder, and ``inputs`` are files that the command reads.
    """

    path: Path
    purpose: str
    option: str = "--out"
    inputs: Sequence[Path] = ()

    @property
    def _ledger(self) -> Path:
        return self.path / _BOOKKEEPING / "ledger.json"

    def _refusal(self, cause: str) -> Refusal:
        return Refusal(f"{cause} Give {self.option} a new or empty folder.")

    def _written(self) -> dict[str, list[str]]:
        try:
            ledger = json.loads(self._ledger.read_bytes())
            purpose, files = ledger["purpose"], dict(ledger["files"])
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (ValueError, LookupError, TypeError):
            cause = f"{self._ledger} is damaged, so fslib cannot tell its own files from yours."
            raise self._refusal(cause) from None
        if purpose != self.purpose:
            raise self._refusal(f"{self.path} holds the results of `fslib {purpose}`.")
        return files

    def check(self, *names: str) -> None:
        """Refuse if writing these files, or those of the last run, would overwrite the user's."""
        written = self._written()
        for name in [*names, *written]:
            path, digests = self.path / name, set(written.get(name, ()))
            if not os.path.lexists(path):
                continue
            if not path.is_file() or digests.isdisjoint(_digests(name, path.read_bytes())):
                how = "was changed after fslib wrote it" if digests else "is not fslib's"
                raise self._refusal(f"{path} {how}, and would be overwritten.")
            if any(map(path.samefile, self.inputs)):
                raise self._refusal(f"{path} is an input, and would be overwritten.")

    def is_whole(self) -> bool:
        """Whether every file that was written is still there."""
        return all((self.path / name).is_file() for name in self._written())

    @contextmanager
    def claimed(self) -> Iterator["OutputFolder"]:
        """Hold a new, empty or formerly used folder against other fslib processes."""
        if self.path.is_file():
            raise self._refusal(f"{self.path} is a file.")
        if not (self.path / _BOOKKEEPING).is_dir() and any(self.path.glob("[!.]*")):
            raise self._refusal(f"{self.path} holds files that fslib did not write.")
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
        old = self._written()
        new = {name: _digests(name, content) for name, content in files.items()}
        after = old | new if keep_others else new
        # Should the process be killed, a file of either run is known to be fslib's.
        either = {name: old.get(name, []) + new.get(name, []) for name in old | new}
        leaving = [*reversed(list(files)), *(old.keys() - after.keys())]
        staging = self.path / _BOOKKEEPING / "staging"
        shutil.rmtree(staging, ignore_errors=True)  # that of a process that was killed
        staging.mkdir(parents=True, exist_ok=True)
        try:
            for name, content in files.items():
                _write_through(staging / name, content)
            for stage, listed in {"before": old, "during": either, "after": after}.items():
                ledger = {"purpose": self.purpose, "files": listed}
                _write_through(staging / stage, json.dumps(ledger, indent=1).encode())
            try:
                os.replace(staging / "during", self._ledger)
                for name in leaving:
                    with suppress(FileNotFoundError):
                        os.replace(self.path / name, staging / f"{name}.earlier")
                for name in files:
                    os.replace(staging / name, self.path / name)
                os.replace(staging / "after", self._ledger)
            except BaseException:
                # What has moved is read from the disk: Ctrl-C can come between any two lines.
                for name in leaving:
                    if name in files and not (staging / name).exists():
                        (self.path / name).unlink()
                for name in reversed(leaving):
                    if (earlier := staging / f"{name}.earlier").exists():
                        os.replace(earlier, self.path / name)
                os.replace(staging / "before", self._ledger)
                raise
        except PermissionError as error:
            raise Refusal(
                f"{error.filename} cannot be replaced. If it is open in another program, "
                "close it and run again. The earlier result is unchanged."
            ) from None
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
