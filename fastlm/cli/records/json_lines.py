"""JSON lines. Native code takes the texts of regular records, and a record is never rewritten."""

import codecs
import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress

import numpy as np

from fastlm._base.errors import InputError
from fastlm._native.text import utf8
from fastlm._native.text.records import JsonParser
from fastlm.cli.records.batch import BATCH_ROWS, Batch, Part, Results, as_lines, json_line
from fastlm.cli.records.field_names import missing_field, names_of
from fastlm.cli.records.source import Source, split_lines
from fastlm.io.json_records import Record, parse_json_array, parse_json_lines
from fastlm.io.output_formats import JSON_LINES
from fastlm.io.tables.nested import find, value_at
from fastlm.text.sources.fields import text_of

_MAX_RECORDS_WITHOUT_FIELD = 10_000  # at a file's start, after which it is taken for a mistake
_MAX_LISTED_KEYS = 100
_CONTROLS_AS_SPACES = bytes.maketrans(bytes(range(32)), b" " * 32)


class JsonReader:
    output_format = JSON_LINES

    def __init__(self, source: Source) -> None:
        self._source = source
        self._names: list[str] = []  # the parts of the field
        self._paths: dict[str, tuple[str, ...]] = {}  # of those that some record has had
        self._keys: dict[str, None] = {}  # of the records before that, for a message
        self._searched = 0
        self._parser: JsonParser | None = None

    def tasks(self, max_texts: int) -> Iterator[Callable[[], Batch]]:
        """Until a record has the field, batches wait if they can, so that an error comes first."""
        waiting = []
        for number, data in self._blocks(max_texts):
            if self._parser is None:
                self._find_field(number, data)
            waiting.append(partial(self._parse, number, data))
            if self._parser or not self._searched or self._source.is_idle:
                yield from waiting
                waiting.clear()
        if self._parser is None and self._searched:
            raise self._missing_field()

    def _blocks(self, max_lines: int) -> Iterator[tuple[int, bytes]]:
        start = self._source.start  # a CR that does not end the first lines is a stray byte
        return self._source.numbered_blocks(max_lines, b"\n" not in start and b"}\r{" in start)

    def _find_field(self, first: int, data: bytes) -> None:
        for number, line in enumerate(split_lines(data), first):
            try:
                record = self._record(line, number)
            except InputError as error:
                if not self._source.skip_bad_lines:
                    self._source.reject(error, number)
                continue
            if record is None:
                continue
            self._names = self._names or names_of(
                self._source.field, list(record), self._source.name
            )
            for name in self._names:
                if found := find(record, name):
                    self._paths[name] = found.path
            if self._paths.keys() >= set(self._names):
                self._parser = JsonParser([self._paths[name] for name in self._names])
                return
            if len(self._keys) < _MAX_LISTED_KEYS:
                self._keys.update(dict.fromkeys(record))
            self._searched += 1
            if self._searched > _MAX_RECORDS_WITHOUT_FIELD:
                raise self._missing_field()

    def _missing_field(self) -> InputError:
        name = next(name for name in self._names if name not in self._paths)
        return missing_field(name, list(self._keys), self._source.name)

    def _record(self, line: bytes, number: int) -> Record | None:
        """A blank line has none."""
        return dict(parse_json_lines([_tidied(line)], self._source.name, number)).get(number)

    def _parse(self, first: int, data: bytes) -> Batch:
        valid = self._source.replace_invalid(data, first)
        lines = split_lines(data)
        regular = b""
        starts = np.zeros(len(lines) + 1, np.int64)
        if self._parser:
            extracted, starts, _ = self._parser.extract(valid, utf8.line_offsets(valid), 0)
            regular = extracted[: starts[-1]].tobytes()
        irregular = np.flatnonzero(starts[1:] == starts[:-1]).tolist()
        texts = []
        done = 0
        for index in irregular:
            text = self._text(lines[index], first + index)
            texts += [regular[done : starts[index]], text]
            done = starts[index]
            lines[index] = lines[index].removeprefix(codecs.BOM_UTF8) if text else b""
        is_tidy = valid is data and not irregular and b"\r" not in data
        return _JsonBatch(b"".join([*texts, regular[done:]]), list(filter(None, lines)), is_tidy)

    def _text(self, line: bytes, number: int) -> bytes:
        """Return a record's text as a line, or nothing if there is no record."""
        source = self._source
        try:
            record = self._record(line, number)
            if record is None:
                return b""
            values = [value_at(record, name) for name in self._names]
            text = text_of(values, source.field, lambda: f"{source.name}, line {number:,}")
        except InputError as error:
            source.reject(error, number)
            return b""
        return as_lines([text])


class JsonArrayReader(JsonReader):
    """One array of objects, which is read whole."""

    def _blocks(self, max_lines: int) -> Iterator[tuple[int, bytes]]:
        text = self._source.replace_invalid(b"".join(self._source.blocks()), 1).decode()
        records = parse_json_array(text, self._source.name)
        step = min(max_lines, BATCH_ROWS)
        for start in range(0, len(records), step):
            yield start + 1, b"".join(map(json_line, records[start : start + step]))


class _JsonBatch(Batch):
    def __init__(self, utf8: bytes, lines: list[bytes], is_tidy: bool) -> None:
        super().__init__(utf8)
        self._lines = lines
        self._is_tidy = is_tidy

    @property
    def records(self) -> list[Record]:
        return list(map(json.loads, self.json_lines()))

    def select(self, kept: list[bool]) -> None:
        self._lines = list(compress(self._lines, kept))

    def json_lines(self) -> list[bytes]:
        if self._is_tidy:
            return self._lines
        return [_tidied(line).encode() + b"\n" for line in self._lines]

    def write(self, results: Results | None, key: str | None) -> Part:
        return Part(b"".join(self._lines)) if results is None else self.write_json(results, key)


def _tidied(line: bytes) -> str:
    """A control character that was not escaped counts as a space."""
    return line.translate(_CONTROLS_AS_SPACES).decode("utf-8-sig", "replace").strip()
