import gzip
import http.server
import threading
import traceback

import pytest

import fastlm
from fastlm import Corpus, InputError
from fastlm.compat import fasttext
from fastlm.io.downloads import hide_password

pytest.importorskip("requests")

TEXT = b"a b c\n" * 2000
PASSWORD = "made-up"


@pytest.fixture(scope="module")
def server():
    finished = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if "silent" in self.path:
                finished.wait()
                return
            body = gzip.compress(TEXT) if self.path.endswith(".gz") else TEXT
            if "encoded" in self.path and ("twice" in self.path or body is TEXT):
                body = gzip.compress(body)
            self.send_response(404 if "missing" in self.path else 200)
            if "encoded" in self.path:
                self.send_header("Content-Encoding", "gzip")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if "half" in self.path else body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        finished.set()
        server.shutdown()


@pytest.fixture
def address(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return f"http://ann:{PASSWORD}@127.0.0.1:{server.server_port}"


@pytest.mark.parametrize(
    "name", ["a.txt", "a.txt.gz", "encoded.txt", "encoded.txt.gz", "encoded-twice.txt.gz"]
)
def test_any_compression_is_undone(address, name):
    assert len(Corpus(f"{address}/{name}")) == 2000


@pytest.mark.parametrize(
    ("read", "name", "error"),
    [
        (Corpus, "half.txt", InputError),
        (Corpus, "missing.txt", FileNotFoundError),
        (Corpus, "silent.txt", TimeoutError),
        (Corpus, "a.xml", InputError),
        (fastlm.load, "a.txt", InputError),
        (fastlm.WordVectors.load, "a.txt", InputError),
        (fastlm.compat.Phrases.load, "a.txt", InputError),
        (fasttext.load_model, "missing.bin", ValueError),
    ],
)
def test_a_failure_is_reported_without_the_password(address, monkeypatch, read, name, error):
    monkeypatch.setattr("fastlm.io.downloads.TIMEOUT_SECONDS", 0.1 if "silent" in name else 60)
    with pytest.raises(error, match=name) as caught:
        read(f"{address}/{name}")
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))


def test_only_a_password_is_hidden():
    assert hide_password("s3://key:a/b@c@bucket/x") == "s3://key:***@bucket/x"
    assert hide_password("https://host:8080/a@b") == "https://host:8080/a@b"


def test_published_vectors_are_unpacked(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fasttext.util, "_PUBLISHED", address)
    assert (tmp_path / fasttext.util.download_model("en")).read_bytes() == TEXT
