"""Reads any input in batches. From a pipe, a batch is as many lines as have arrived."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from typing import Any, TypeVar

from fastlm._base.threads import map_in_threads
from fastlm.cli.records.batch import Batch, Reader
from fastlm.cli.records.json_lines import JsonArrayReader, JsonReader
from fastlm.cli.records.parquet import ArrowReader
from fastlm.cli.records.pipes import open_if_pipe
from fastlm.cli.records.plain_lines import PlainReader
from fastlm.cli.records.rows import DelimitedReader, WorkbookReader
from fastlm.cli.records.source import Source
from fastlm.io.files import format_suffix
from fastlm.io.tables import arrow, excel
from fastlm.io.tables.table import JSON_OBJECT
from fastlm.text.sources.file_forms import Form, form_of

Result = TypeVar("Result")

_IDLE_SECONDS = 0.002  # without input, after which all the batches under way are finished
_START_BYTES = 1 << 10


class TextFile:
    """One open input: plain lines, JSON lines, or a table."""

    def __init__(self, source: Source) -> None:
        self._pipe = source.pipe
        self.reader = _reader_type(source)(source)

    def map(
        self, work: Callable[[Batch], Result], max_texts: int, threads: int
    ) -> Iterator[Result]:
        """Yield the result of each batch, in order. A batch may be empty."""
        tasks = self.reader.tasks(max_texts)
        pipe = self._pipe

        def run(task: Callable[[], Batch]) -> Result:
            return work(task())

        def next_if_ready() -> Callable[[], Batch] | None:
            return None if pipe and not pipe.has_line(_IDLE_SECONDS) else next(tasks, None)

        # Threads would wait after each idle row of a table.
        if threads == 1 or (pipe and isinstance(self.reader, DelimitedReader)):
            yield from map(run, tasks)
            return
        for first in tasks:  # the threads finish whenever the pipe is idle, and start again here
            available = chain([first], iter(next_if_ready, None))
            with closing(map_in_threads(run, available, threads)) as results:
                yield from results


@contextmanager
def open_texts(path: str, **reading: Any) -> Iterator[TextFile]:
    """`reading` has the options of a `Source`. What was replaced or skipped is reported last."""
    with open_if_pipe(path) as pipe, closing(Source(path, pipe=pipe, **reading)) as source:
        yield TextFile(source)
        source.report()


def _reader_type(source: Source) -> Callable[[Source], Reader]:
    suffix = format_suffix(source.path)
    if suffix in arrow.SUFFIXES:
        return ArrowReader
    if suffix in excel.SUFFIXES:
        return WorkbookReader
    form = form_of(source.path, source.encoding)
    if form is Form.LINES and source.field is None:
        return PlainReader
    if form is Form.TABLE and suffix == ".json":
        return JsonArrayReader
    if form is Form.JSON_LINES:
        return JsonReader
    is_json = JSON_OBJECT.match(source.start[:_START_BYTES].decode(errors="ignore").split("\n")[0])
    return JsonReader if is_json else DelimitedReader
