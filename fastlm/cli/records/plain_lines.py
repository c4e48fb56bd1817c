"""Plain text, of which each line is a record."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress

from fastlm.cli.records.batch import Batch, Part, Results, json_line
from fastlm.cli.records.source import Source, split_lines
from fastlm.io.output_formats import TEXT


class PlainReader:
    output_format = TEXT

    def __init__(self, source: Source) -> None:
        self._source = source

    def tasks(self, max_texts: int) -> Iterator[Callable[[], Batch]]:
        for number, data in self._source.numbered_blocks(max_texts):
            yield partial(self._parse, number, data)

    def _parse(self, number: int, data: bytes) -> Batch:
        return _PlainBatch(self._source.replace_invalid(data, number), data)


class _PlainBatch(Batch):
    def __init__(self, utf8: bytes, data: bytes) -> None:
        super().__init__(utf8)
        self._data = data
        self._is_filtered = False

    def select(self, kept: list[bool]) -> None:
        self._data = b"".join(compress(split_lines(self._data), kept))
        self._is_filtered = True

    def json_lines(self) -> list[bytes]:
        """A text is repeated only where filtering has lost the number of its line."""
        if not self._is_filtered:
            return [b"{}\n"] * self._data.count(b"\n")
        texts = (line.decode(errors="replace").rstrip("\r\n") for line in split_lines(self._data))
        return [json_line({"text": text}) for text in texts]

    def write(self, results: Results | None, key: str | None) -> Part:
        return Part(self._data if results is None else results.as_text().encode())
