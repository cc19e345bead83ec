import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.tracking.video import landmarker_file
from face_dynamics.core.tracking.video.landmarker_file import (
    URL,
    VARIABLE,
    NeedsLandmarker,
    download_landmarker,
    read_landmarker,
    stored_path,
)
from face_dynamics.core.tracking.video.landmarks import networks

MODEL = bytes(range(256)) * 1000


@pytest.fixture(autouse=True)
def new_computer(monkeypatch, tmp_path):
    for name in ("HOME", "XDG_DATA_HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv(VARIABLE, raising=False)
    monkeypatch.setattr(landmarker_file, "SHA256", hashlib.sha256(MODEL).hexdigest())


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            self.send_response(404 if self.path == "/missing" else 200)
            self.send_header("Content-Length", len(MODEL))
            self.end_headers()
            self.wfile.write({"/model": MODEL, "/cut": MODEL[:999], "/other": MODEL[::-1]}.get(self.path, b""))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_without_the_model_the_error_says_what_to_get_and_where_to_put_it():
    with pytest.raises(NeedsLandmarker) as raised:
        read_landmarker()
    assert URL in str(raised.value) and str(stored_path()) in str(raised.value)


def test_the_model_is_downloaded_once(server):
    for _ in range(2):
        download_landmarker(url=f"{server.url}/model")
    assert read_landmarker() == MODEL and server.asked == ["/model"]


@pytest.mark.parametrize("path", ["/missing", "/cut", "/other"])
def test_a_failed_download_leaves_nothing_and_says_how_to_do_it_by_hand(server, path, tmp_path):
    with pytest.raises(FaceDynamicsError, match="by hand"):
        download_landmarker(url=server.url + path)
    assert list(tmp_path.iterdir()) == []


def test_a_named_file_comes_before_the_variable_and_a_wrong_file_is_refused(tmp_path, monkeypatch):
    (tmp_path / "right").write_bytes(MODEL)
    (tmp_path / "wrong").write_bytes(MODEL[:-1])
    monkeypatch.setenv(VARIABLE, str(tmp_path / "wrong"))
    assert read_landmarker(tmp_path / "right") == MODEL
    with pytest.raises(FaceDynamicsError, match="wrong is not Google's"):
        read_landmarker()


def test_an_intel_mac_is_told_why_video_cannot_run(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    with pytest.raises(FaceDynamicsError, match="Intel Mac"):
        networks.litert()
