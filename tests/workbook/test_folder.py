import contextlib
import errno
import itertools
import os
import shutil
from pathlib import Path

import pytest

from fslib.workbook.errors import Refusal
from fslib.workbook.folder import OutputFolder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.path.iterdir() if path.is_file()}


@pytest.fixture
def folder(tmp_path):
    folder = OutputFolder(tmp_path / "out", "run toy")
    folder.write({"old.csv": b"1", "results.json": b"2"})
    return folder


def test_a_new_run_replaces_the_old_one_and_keeps_the_users_files(folder):
    (folder.path / "notes.txt").write_bytes(b"mine")
    folder.write({"new.csv": b"3", "results.json": b"4"})
    assert contents(folder) == {"notes.txt": b"mine", "new.csv": b"3", "results.json": b"4"}


@pytest.mark.parametrize("name", ["old.csv", "new.csv"])
def test_edited_and_foreign_files_are_never_overwritten(folder, name):
    (folder.path / name).write_bytes(b"mine")
    before = contents(folder)
    with pytest.raises(Refusal, match=name):
        folder.write({"new.csv": b"3", "results.json": b"4"})
    assert contents(folder) == before


def test_folders_in_other_use_are_refused(folder, tmp_path):
    for other, message in [
        (OutputFolder(tmp_path, "run toy"), "did not write"),
        (OutputFolder(folder.path, "reproduce"), "fslib run toy"),
        (OutputFolder(folder.path / "old.csv", "run toy"), "is a file"),
    ]:
        with pytest.raises(Refusal, match=message), other.claimed():
            pass
    with folder.claimed(), pytest.raises(Refusal, match="Another fslib"), folder.claimed():
        pass


def test_a_full_disk_costs_no_earlier_result(folder, monkeypatch):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(OSError, match="No space"):
        folder.write({"old.csv": b"3", "results.json": b"4"})
    assert contents(folder) == {"old.csv": b"1", "results.json": b"2"}


@pytest.mark.parametrize("has_moved", [False, True])
@pytest.mark.parametrize("move", range(7))
def test_ctrl_c_around_any_rename_leaves_the_earlier_result(folder, monkeypatch, move, has_moved):
    new = {"new.csv": b"3", "results.json": b"4"}
    old, replace, moves = contents(folder), os.replace, itertools.count()

    def interrupted(source, target):
        is_now = next(moves) == move
        if has_moved or not is_now:
            with contextlib.suppress(FileNotFoundError):
                replace(source, target)
        if is_now:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", interrupted)
        folder.write(new)
    assert contents(folder) == old
    folder.write(new)
    assert contents(folder) == new


@pytest.mark.parametrize("moves", range(7))
def test_a_write_that_is_killed_never_looks_whole_and_can_be_repeated(folder, monkeypatch, moves):
    new = {"old.csv": b"3", "results.json": b"4"}
    old, replace, allowed = contents(folder), os.replace, iter(range(moves))

    def cut_off(source, target):  # nothing moves any more, so nothing is undone either
        if next(allowed, None) is None:
            raise SystemExit
        replace(source, target)

    with monkeypatch.context() as patch, contextlib.suppress(SystemExit):
        patch.setattr(os, "replace", cut_off)
        folder.write(new)
    assert contents(folder) in (old, new) or not folder.is_whole()
    folder.write(new)
    assert contents(folder) == new


def test_an_input_is_never_replaced(folder):
    reading = OutputFolder(folder.path, "run toy", inputs=[folder.path / "../out/old.csv"])
    with pytest.raises(Refusal, match=r"old\.csv is an input"):
        reading.write({"results.json": b"4"})
    assert contents(folder) == {"old.csv": b"1", "results.json": b"2"}


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"purpose": "run toy", "files": 3}'])
def test_a_damaged_ledger_is_refused(folder, text):
    (folder.path / ".fslib/ledger.json").write_text(text)
    with pytest.raises(Refusal, match="is damaged"):
        folder.write({"results.json": b"4"})


@pytest.mark.parametrize("locked", ["old.csv", "kept.csv", "results.json"])
def test_a_file_that_is_open_in_excel_costs_no_earlier_result(folder, monkeypatch, locked):
    folder.write({"old.csv": b"1", "kept.csv": b"1", "results.json": b"2"})
    before, new = contents(folder), {"new.csv": b"3", "kept.csv": b"3", "results.json": b"4"}

    def as_on_windows(call):
        def guarded(*paths):
            if folder.path / locked in map(Path, paths):
                raise PermissionError(errno.EACCES, "in use", str(folder.path / locked))
            return call(*paths)

        return guarded

    with monkeypatch.context() as patch, pytest.raises(Refusal, match=f"{locked} cannot be"):
        for name in ("replace", "unlink"):
            patch.setattr(os, name, as_on_windows(getattr(os, name)))
        patch.setattr(shutil, "rmtree", lambda *_, **__: None)
        folder.write(new)
    assert contents(folder) == before
    assert folder.is_whole()
    folder.write(new)
    assert contents(folder) == new
