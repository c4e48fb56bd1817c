"""What the formats have in common: a reader gives batches, and a batch writes its records again."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import InputError
from fastlm.io.json_records import Record
from fastlm.io.output_formats import OutputFormat
from fastlm.text.sources.fields import as_string

Mask = NDArray[np.bool_]

BATCH_ROWS = 1024

_CLASH_PREFIX = "predicted_"


class Results(Protocol):
    """What a model says of some texts. Each list has a column for each of the `names`."""

    names: ClassVar[tuple[str, ...]]

    def select(self, kept: Mask) -> "Results": ...

    def as_text(self) -> str:
        """Return a line for each text."""

    def as_json(self) -> list[list[str]]: ...

    def as_cells(self) -> list[list[str]]: ...

    def as_arrow(self, arrow: Any) -> list[Any]: ...


class Part(NamedTuple):
    """The output of one batch."""

    body: Any
    """Bytes, or an Arrow table."""
    header: bytes = b""
    columns: object = None
    """Equal in all the parts that one file can hold."""


class Batch(ABC):
    """Some records. `utf8` is valid, and has the text of each on a line."""

    def __init__(self, utf8: bytes) -> None:
        self.utf8 = utf8

    @cached_property
    def texts(self) -> list[str]:
        return self.utf8.decode().split("\n")[:-1]

    @property
    def records(self) -> list[Record] | None:
        """The objects, if the input is JSON."""
        return None

    @abstractmethod
    def select(self, kept: list[bool]) -> None:
        """Leave the other records out of any output."""

    @abstractmethod
    def json_lines(self) -> list[bytes]:
        """Return each record as a JSON object on a line."""

    def write(self, results: Results | None, key: str | None) -> Part:
        """Write the records in the reader's own format, with any `results`."""
        return self.write_json(results, key)

    def write_json(self, results: Results | None, key: str | None) -> Part:
        lines = self.json_lines()
        return Part(b"".join(lines if results is None else _annotated(lines, results, key)))


class Reader(Protocol):
    output_format: OutputFormat
    """That of `Batch.write`."""

    def tasks(self, max_texts: int) -> Iterator[Callable[[], Batch]]:
        """Read on, and yield for each batch the rest of its parsing, which any thread may do."""


def as_lines(texts: Iterable[Any]) -> bytes:
    """Make one line of each text or list of tokens."""
    lines = [as_string(text).replace("\n", " ") + "\n" for text in texts]
    # JSON can escape a lone surrogate, and truncated texts often end in one.
    return "".join(lines).encode(errors="replace")


def json_line(record: Record, **options: Any) -> bytes:
    text = json.dumps(record, ensure_ascii=False, **options)
    return text.encode(errors="backslashreplace") + b"\n"  # for a surrogate, that is JSON's escape


def free_names(names: Sequence[str], key: str | None, taken: Collection[str]) -> list[str]:
    """Name new fields, so that they replace none. Those that the user named are not changed."""
    free = list(names)
    while clashes := [name for name in free if name in taken]:
        if key is not None:
            raise InputError(f"the records have {clashes[0]!r} already: choose another `key`")
        free = [_CLASH_PREFIX + name for name in free]
    return free


def _annotated(lines: list[bytes], results: Results, key: str | None) -> Iterator[bytes]:
    """Add to each object as it was written. Only one that may have our keys already is parsed."""
    columns = results.as_json()
    if key is not None and len(columns) > 1:
        template = _members(results.names)
        columns = [["{" + template % row + "}" for row in zip(*columns, strict=True)]]
    names = results.names if key is None else (key,)
    spellings = {_quoted(name, is_ascii) for name in names for is_ascii in (False, True)}
    data = b"".join(lines)
    found = [spelling for spelling in spellings if spelling in data]
    usual = _members(names)
    for line, row in zip(lines, zip(*columns, strict=True), strict=True):
        template = usual
        if found and any(spelling in line for spelling in found):
            template = _members(free_names(names, key, json.loads(line)))
        start = line.strip()[:-1].rstrip()
        yield b"%b%b%b}\n" % (start, b"" if start == b"{" else b", ", (template % row).encode())


def _quoted(name: str, is_ascii: bool) -> bytes:
    return json.dumps(name, ensure_ascii=is_ascii).encode(errors="replace")


def _members(names: Iterable[str]) -> str:
    """Return a template for the inside of an object."""
    return ", ".join(_quoted(name, False).decode().replace("%", "%%") + ": %s" for name in names)
