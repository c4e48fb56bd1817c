"""Takes an input through a model to an output: the work of `predict` and `perplexity --each`."""

from collections.abc import Generator, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

from fastlm._base.errors import InputError
from fastlm.cli.records.batch import Batch, Mask, Part, Reader, Results
from fastlm.cli.records.parquet import parquet_writer
from fastlm.cli.records.text_file import open_texts
from fastlm.io.files import display_name, format_suffix, is_stream, write_bytes
from fastlm.io.output_formats import JSON_LINES, PARQUET, TEXT, OutputFormat, choose_format


class Scorer(Protocol):
    """A model with its options. Threads share it."""

    filters: bool
    max_texts: int
    """Of a batch."""

    def __call__(self, batch: Batch) -> tuple[Results, Mask]:
        """Return the results, and which texts pass the filter."""


class Filtered(NamedTuple):
    """A batch of the input `name`, of whose records so many were read and kept."""

    part: Part
    name: str
    read: int
    kept: int


@dataclass(frozen=True)
class Filter:
    """All that it takes to filter a file. A cluster's workers get a copy."""

    scorer: Scorer
    reading: dict[str, Any]
    output: str
    as_json: bool
    key: str | None
    is_shard: bool = False

    def batches(self, path: str, threads: int) -> Generator[Filtered, None, None]:
        with open_texts(path, **self.reading) as file:
            chosen = self._choose_format(file.reader, path)
            work = partial(self._filter, display_name(path), chosen, file.reader.output_format)
            yield from file.map(work, self.scorer.max_texts, threads)

    def all_batches(self, path: str, threads: int) -> list[Filtered]:
        return list(self.batches(path, threads))

    def _choose_format(self, reader: Reader, path: str) -> OutputFormat:
        """Return the reader's own format, JSON lines, or else plain text for the bare results."""
        own = reader.output_format
        writes_records = self.scorer.filters or self.key is not None or self.is_shard
        if self.as_json or (own is TEXT and self.key is not None):
            formats = [JSON_LINES]
        elif not writes_records:
            formats = [TEXT, JSON_LINES, own]
        elif own is PARQUET and is_stream(self.output):
            formats = [JSON_LINES]
        else:
            formats = [own] if own is TEXT else [own, JSON_LINES]
        is_named_alike = format_suffix(self.output) == format_suffix(path) != ""
        if is_named_alike and own in formats and own is not PARQUET:
            return own if writes_records or format_suffix(path) not in TEXT.suffixes else TEXT
        return choose_format(self.output, *dict.fromkeys(formats))

    def _filter(self, name: str, chosen: OutputFormat, own: OutputFormat, batch: Batch) -> Filtered:
        scores, kept = self.scorer(batch)
        if self.scorer.filters:
            batch.select(kept.tolist())
            scores = scores.select(kept)
        annotates = self.as_json or self.key is not None or not self.scorer.filters
        results = scores if annotates else None
        try:
            if chosen is own:
                part = batch.write(results, self.key)
            elif chosen is JSON_LINES:
                part = batch.write_json(results, self.key)
            else:
                part = Part(scores.as_text().encode())
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        return Filtered(part, name, len(kept), int(kept.sum()))


def write_output(path: str, batches: Iterable[Filtered]) -> tuple[int, int]:
    """Write one file, which appears whole or not at all. Count the records read and kept."""
    is_pipe = is_stream(path)
    first = None
    read = kept = 0
    with write_bytes(path) as stream, ExitStack() as writers:
        write: Any = stream.write
        for batch in batches:
            part = batch.part
            if first is None:
                first = batch
                stream.write(part.header)
                if not isinstance(part.body, bytes):
                    write = writers.enter_context(parquet_writer(stream, part.body))
            elif part.columns != first.part.columns:
                raise InputError(
                    f"{batch.name} has other columns than {first.name}, so one table cannot hold "
                    "both: write JSON lines, or name a folder as the `output`"
                )
            write(part.body)
            if is_pipe:
                stream.flush()
            read += batch.read
            kept += batch.kept
    return read, kept
