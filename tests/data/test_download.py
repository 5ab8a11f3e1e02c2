import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from daastar.cli import main
from daastar.data import download, open_split
from tests import layouts


@contextmanager
def serving(content, *, status=200, declared=None):
    """A loopback server that answers every request with `content`. Yields its address and the requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(status)
            self.send_header("Content-Length", str(declared or len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


@pytest.fixture
def content(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    content = layouts.write_mpd(tmp_path).read_bytes()
    files = {
        f"mpd/{name}_032_moore_c8.npz": hashlib.sha256(content).hexdigest() for name in ("forest", "mazes")
    }
    monkeypatch.setitem(download.DIRECT, "mpd", files)
    return content


def fetch(name, url, out):
    return main(["data", "download", name, "--mirror", url, "--out", str(out)])


@pytest.mark.parametrize(("name", "families"), [("mpd", ["forest", "mazes"]), ("csm", ["csm"])])
def test_a_download_opens_and_is_not_repeated(name, families, content, tmp_path):
    with serving(content) as (url, requests):
        assert fetch(name, url, tmp_path / "out") == fetch(name, url + "/", tmp_path / "out") == 0
    assert requests == [f"/{file}" for file in download.DIRECT[name]]
    assert [one.family for one in open_split(tmp_path / "out", "test")] == families


@pytest.mark.parametrize("name", ["mpd", "tmpd"])
@pytest.mark.parametrize(
    ("serve", "cause"),
    [
        (lambda content: serving(content[:300] + b"!!" + content[302:]), "checksum"),
        (lambda content: serving(b"<html>Sign in</html>"), "checksum"),
        (lambda content: serving(content[:1000], declared=len(content)), "closed after 1000"),
        (lambda content: serving(b"!", declared=10**12), "over the limit"),
        (lambda content: serving(b"", status=404), "404"),
    ],
)
def test_a_bad_download_leaves_nothing(name, serve, cause, content, tmp_path, capsys):
    with serve(content) as (url, _):
        assert fetch(name, url, tmp_path / "out") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and url in line
    assert not list((tmp_path / "out").iterdir())


def test_an_interrupted_download_reports_progress_and_leaves_nothing(content, tmp_path):
    def interrupt(name, done, total):
        assert (name, total) == ("forest_032_moore_c8.npz", len(content)) and done > 0
        raise KeyboardInterrupt

    with serving(content) as (url, _), pytest.raises(KeyboardInterrupt):
        list(download.download("mpd", tmp_path / "out", url, interrupt))
    assert not list((tmp_path / "out").iterdir())


def test_a_different_file_of_the_same_name_is_kept(content, tmp_path, capsys):
    mine = tmp_path / "forest_032_moore_c8.npz"
    mine.write_text("mine")
    with serving(content) as (url, requests):
        assert fetch("mpd", url, tmp_path) == 2
    assert (mine.read_text(), requests) == ("mine", []) and "fails its checksum" in capsys.readouterr().err


def test_a_set_without_a_link_says_where_to_get_it_and_where_to_put_it(content, tmp_path, capsys):
    with serving(content) as (url, requests):
        assert fetch("warcraft", url, tmp_path / "games") == 2
    message = capsys.readouterr().err
    assert "tilebased_navigation_datasets" in message and f"test.npz in {tmp_path / 'games'}" in message
    assert not requests


def test_the_checksums_are_those_of_the_published_files(shared):
    for family, digest in download.MPD_SHA256.items():
        assert (
            hashlib.sha256((shared / f"data/mpd/{family}_032_moore_c8.npz").read_bytes()).hexdigest()
            == digest
        )
