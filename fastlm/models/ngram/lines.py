"""A text file as blocks of whole lines in UTF-8, which threads may read ahead in."""

import codecs
import io
from collections import deque
from collections.abc import Generator, Iterator

import numpy as np

from fastlm._base.arrays import Bytes
from fastlm._base.threads import map_in_threads
from fastlm._native.text import utf8
from fastlm.io.decoding import decode, whole_lines
from fastlm.io.files import PathLike, Reader
from fastlm.io.signatures import refuse_packed
from fastlm.text.sources.spans import NotPlainError, can_reread

Blocks = Generator[Bytes, None, None]


def decoded_blocks(file: Reader, encoding: str) -> Blocks:
    for text in whole_lines(decode(file, encoding), file.name, prose=False):
        yield np.frombuffer(text.encode(errors="replace"), np.uint8)


def may_be_plain(path: PathLike, encoding: str) -> bool:
    return codecs.lookup(encoding).name == "utf-8" and can_reread(path)


def plain_blocks(file: Reader, threads: int) -> Blocks:
    """A short cut that decodes nothing. At anything unusual it raises `NotPlainError`."""
    refuse_packed(file.peek(), file.name)
    if b"\0" in file.peek()[:1024]:  # perhaps UTF-16
        raise NotPlainError
    yield from map_in_threads(_checked, _cut_at_lines(file), threads, ahead=1)


def _cut_at_lines(file: Reader) -> Iterator[tuple[bytes, bytes, int]]:
    """Yield the unfinished line before each block, the block, and where its last line ends."""
    before, data = b"", file.read().removeprefix(codecs.BOM_UTF8)
    while data:
        if not (end := data.rfind(b"\n") + 1):
            raise NotPlainError
        yield before, data, end
        before, data = data[end:], file.read()
    if before:
        yield before, b"\n", 1


def _checked(block: tuple[bytes, bytes, int]) -> Bytes:
    before, data, end = block
    text = np.concatenate([np.frombuffer(before, np.uint8), np.frombuffer(data, np.uint8, end)])
    if not utf8.is_valid(text):
        raise NotPlainError
    return text[: utf8.translate_newlines(text)]


class Lines:
    """Hands out single lines, or whole blocks that count as read only once they are taken."""

    def __init__(self, blocks: Iterator[Bytes]) -> None:
        self._blocks, self._held = blocks, deque[Bytes]()
        self.number = 0
        """That of the last line taken."""

    def ahead(self) -> Iterator[Bytes]:
        """Yield all blocks that are not taken yet."""
        yield from list(self._held)
        for block in self._blocks:
            self._held.append(block)
            yield block

    def take(self, lines: int, length: int) -> bool:
        """Pass over the start of the first block. Say if that was all of it."""
        self.number += lines
        if len(rest := self._held.popleft()[length:]):
            self._held.appendleft(rest)
        return not len(rest)

    def next(self) -> str:
        """Take the next line that is not blank. At the file's end, return nothing."""
        for block in self.ahead():
            for line in io.BytesIO(block.data):
                self.take(1, len(line))
                if text := line.decode().strip():
                    return text
        return ""

    def skip_rest(self) -> None:
        for _ in self._blocks:
            pass
