"""Reads a file over HTTP. smart_open's versions differ in how they decode one."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from fastlm._base.errors import InputError
from fastlm._base.extras import import_extra

TIMEOUT_SECONDS = 60  # of silence, however long the whole download takes

_CHUNK_BYTES = 1 << 16
_PASSWORD = re.compile(r"(://[^/:\s]*):(?!\d+(?:[/?#]|$))\S*@")  # but not a port


def hide_password(text: str) -> str:
    return _PASSWORD.sub(r"\1:***@", text) if "@" in text else text


def is_web_address(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


@contextmanager
def open_download(url: str) -> Iterator[tuple[IO[bytes], bool]]:
    """Yield the body, and whether the server had it gzipped for transport."""
    requests = import_extra("requests", "http")
    # The errors of requests quote the address, so none is passed on.
    try:
        headers = {"Accept-Encoding": "identity"}
        response = requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS)
    except ValueError:
        raise InputError(f"{hide_password(url)} is no URL that can be read") from None
    except requests.Timeout:
        raise TimeoutError(f"{hide_password(url)} gave no answer in {TIMEOUT_SECONDS} s") from None
    except requests.RequestException as error:
        reason = hide_password(str(error))
        raise ConnectionError(f"{hide_password(url)} cannot be reached: {reason}") from None
    with response:
        if not response.ok:
            kind = FileNotFoundError if response.status_code == 404 else OSError
            raise kind(f"{hide_password(url)} answers {response.status_code} {response.reason}")
        response.raw.enforce_content_length = True  # which urllib3 1 does not by default
        body = _Body(response.iter_content(_CHUNK_BYTES))
        yield io.BufferedReader(body), "gzip" in response.headers.get("Content-Encoding", "")


class _Body(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        unread = self._unread or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(unread))
        buffer[:size] = unread[:size]
        self._unread = unread[size:]
        return size
