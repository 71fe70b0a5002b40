import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fslib.data import DataUnavailable, files

CONTENT = b"spectra " * 5000


class Host(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.busy.pop() if self.server.busy else self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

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
    assert files.missing("corn", "zoo") == ["corn"]
    assert host.requests == 0
