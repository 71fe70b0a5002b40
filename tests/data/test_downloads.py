import hashlib
import os
import socket
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fslib.data import DataUnavailable, files, missing

CONTENT = b"spectra " * 5000


class Host(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        status = self.server.busy.pop() if self.server.busy else self.server.status
        if status == "reset":  # closing without lingering sends one
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            os.close(self.connection.detach())
            return
        if status == "silence":
            self.rfile.read()  # until the client gives up
            return
        self.send_response(200 if status in ("cut", "stall") else status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(CONTENT[:1000] if status in ("cut", "stall") else self.server.body)
        if status == "stall":
            self.rfile.read()

    def log_message(self, *_):
        pass


@pytest.fixture
def host(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Host)
    server.requests, server.status, server.body = 0, 200, CONTENT
    server.busy = []
    monkeypatch.setattr(files, "_PAUSES", (0, 0, 0))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(files, "_GITHUB", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setitem(files.DOWNLOADS, "corn.mat", ("", hashlib.sha256(CONTENT).hexdigest()))
    monkeypatch.setattr(files.pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("FSLIB_DATA", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("FSLIB_OFFLINE")
    yield server
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once_with_a_progress_bar(host, capsys):
    assert files.locate("corn.mat").read_bytes() == CONTENT
    assert "100%" in capsys.readouterr().err
    files.locate("corn.mat")
    assert host.requests == 1


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (200, CONTENT[:1000], "download failed"),
        (200, CONTENT.upper(), "wrong checksum"),
        (404, CONTENT, "HTTP status 404"),
        (503, CONTENT, "HTTP status 503"),
    ],
    ids=["cut off", "corrupt", "gone", "always busy"],
)
def test_a_bad_download_is_neither_used_nor_left_behind(host, tmp_path, status, body, cause):
    host.status, host.body = status, body
    with pytest.raises(DataUnavailable, match=cause):
        files.locate("corn.mat")
    assert list((tmp_path / "cache").iterdir()) == []


def test_a_busy_server_is_asked_again_and_others_may_read_the_file(host):
    host.busy = [503, 429]
    assert files.locate("corn.mat").stat().st_mode & 0o044 == 0o044
    assert host.requests == 3


@pytest.mark.parametrize("fault", ["reset", "silence", "cut", "stall"])
def test_a_broken_line_is_tried_again(host, monkeypatch, fault):
    monkeypatch.setattr(files, "_TIMEOUT", 0.5)
    host.busy = [fault]
    assert files.locate("corn.mat").read_bytes() == CONTENT
    assert not host.busy


def test_without_a_server_nothing_is_waited_for(host, monkeypatch):
    monkeypatch.setattr(files.time, "sleep", lambda _: pytest.fail("It waited."))
    with socket.socket() as deaf, pytest.raises(DataUnavailable, match="download failed"):
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setattr(files, "_GITHUB", f"http://127.0.0.1:{deaf.getsockname()[1]}/")
        files.locate("corn.mat")


def test_an_intact_file_in_the_users_folder_needs_no_request(host, tmp_path):
    (tmp_path / "corn.mat").write_bytes(CONTENT)
    assert files.locate("corn.mat") == tmp_path / "corn.mat"
    assert host.requests == 0


def test_a_damaged_file_in_the_users_folder_is_neither_used_nor_touched(host, tmp_path):
    (tmp_path / "corn.mat").write_bytes(b"other")
    assert files.locate("corn.mat").read_bytes() == CONTENT
    assert (tmp_path / "corn.mat").read_bytes() == b"other"


def test_offline_contacts_nobody(host, monkeypatch):
    monkeypatch.setenv("FSLIB_OFFLINE", "1")
    assert missing("corn", "zoo") == ["corn"]
    assert host.requests == 0
