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
    """A loopback server of `content`: bytes, or a dict by address. Yields its address and the requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            body = content[self.path] if isinstance(content, dict) else content
            self.send_response(status)
            self.send_header("Content-Length", str(declared or len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def blob_id(content):
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


@pytest.fixture
def content(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    content = layouts.write_mpd(tmp_path).read_bytes()
    files = {
        f"mpd/{name}_032_moore_c8.npz": hashlib.sha256(content).hexdigest() for name in ("forest", "mazes")
    }
    monkeypatch.setitem(download.DIRECT, "mpd", files)
    for name in ("tmpd", "csm"):
        monkeypatch.setitem(download.DIRECT, name, dict.fromkeys(download.DIRECT[name], blob_id(content)))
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
        assert fetch("aug-tmpd", url, tmp_path / "games") == 2
    message = capsys.readouterr().err
    assert "TransPath" in message and f"test in {tmp_path / 'games'}" in message
    assert not requests


@pytest.mark.parametrize(("name", "remote"), [("warcraft", "warcraft"), ("pokemon", "pkmn")])
def test_a_game_set_is_fetched_and_checked(name, remote, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    served = {
        f"/{remote}/{file.name}": file.read_bytes() for file in layouts.write_warcraft(tmp_path).iterdir()
    }
    with serving(served) as (url, _):
        assert fetch(name, url, tmp_path / "out") == 2 and "checksum" in capsys.readouterr().err
        digests = {file: blob_id(served[f"/{file}"]) for file in download.DIRECT[name]}
        monkeypatch.setitem(download.DIRECT, name, digests)
        assert fetch(name, url, tmp_path / "out") == 0
    assert [len(open_split(tmp_path / "out", split)[0]) for split in ("train", "val", "test")] == [16, 4, 4]


def test_a_digest_is_the_one_that_git_gives(tmp_path, monkeypatch):
    monkeypatch.setitem(download.DIRECT, "csm", {"a": "ce013625030ba8dba906f756967f9e9ca394464a"})
    (tmp_path / "a").write_bytes(b"hello\n")  # as by `echo hello | git hash-object --stdin`
    monkeypatch.setattr(download, "_fetch", lambda *_: pytest.fail("it fetched"))
    assert list(download.download("csm", tmp_path)) == [tmp_path / "a"]


def test_the_checksums_are_those_of_the_published_files(shared):
    for family, digest in download.MPD_SHA256.items():
        assert (
            hashlib.sha256((shared / f"data/mpd/{family}_032_moore_c8.npz").read_bytes()).hexdigest()
            == digest
        )
