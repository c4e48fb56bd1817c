"""Reads texts with their labels: from fastText's lines, from tables, or from Python."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.errors import InputError, SettingError
from fastlm._base.warning import warn
from fastlm.io.container import is_container
from fastlm.io.decoding import read_lines, read_text
from fastlm.io.files import display_name, format_suffix
from fastlm.io.tables.delimited import HEADER_ROWS
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Resources
from fastlm.text.labels import fasttext_lines as label_lines
from fastlm.text.labels.encoding import Labels, labels_in_cell
from fastlm.text.labels.fasttext_lines import PREFIX, LineCutter, example_line
from fastlm.text.labels.headerless_table import read_bare_table
from fastlm.text.sources.fields import holds_records, read_field
from fastlm.text.sources.reader import Source, as_texts, list_files, pick_field
from fastlm.text.sources.spans import can_reread
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike

_HEADER = re.compile(r'(^|[\t,;|])"?label"?\s*($|[\t,;|])', re.IGNORECASE)
_NONE = np.zeros(0, np.int64)


class Labelled(NamedTuple):
    """Text i of `corpus` has the `classes` at `ids[offsets[i]:offsets[i + 1]]`: one at least."""

    corpus: Corpus
    classes: list[Any]
    ids: Int32s
    offsets: Int64s

    def require_choice(self) -> None:
        """Refuse texts that a classifier can learn nothing from."""
        if len(self.classes) < 2:
            raise InputError(
                f"all {len(self.corpus):,} texts have the one label {self.classes[0]!r}: a "
                "classifier needs examples of two labels at least"
            )
        if not self.corpus.token_count:
            raise InputError(f"all {len(self.corpus):,} texts are empty: they have only labels")


def read_labelled(
    source: Source,
    labels: Any = None,
    *,
    tokenizer: TokenizerLike | None = None,
    workers: int = -1,
    progress: bool = False,
    text_field: str | None = None,
    label_field: str | None = None,
    label_prefix: str = PREFIX,
    encoding: str = "utf-8",
) -> Labelled:
    """Read any source once. Texts without a label are left out, with one warning."""
    label_lines.check_prefix(label_prefix)
    if labels is not None and label_field is not None:
        raise SettingError("give only one of `labels` and `label_field`")
    for option, field in (("text_field", text_field), ("label_field", label_field)):
        if isinstance(source, str | os.PathLike) and not isinstance(field, str | None):
            raise SettingError(f"`{option}` must be a heading in the file's header, not {field!r}")
    if labels is None and (text_field or "text") == (label_field or "label"):
        raise SettingError("`text_field` and `label_field` name the same column: name two")
    options = {"workers": workers, "progress": progress, "encoding": encoding}
    reader = _Reader(tokenizer, label_prefix, text_field, label_field, options)
    if isinstance(source, str | os.PathLike) and is_container(source):
        source = Corpus.load(source, tokenizer=tokenizer)
    if labels is None:
        corpus, found, label_types = reader.read(source)
    else:
        found, label_types = Labels.of(labels), _NONE
        corpus = reader.corpus(source, text_field)
    if len(corpus) != len(found.offsets) - 1:
        raise InputError(
            f"there are {len(corpus):,} texts and {len(found.offsets) - 1:,} labels: give one "
            "label, or one list of labels, for each text"
        )
    name = display_name(source) if isinstance(source, str | os.PathLike) else "the source"
    if not found.classes:
        fault = f"has no labels in its {len(corpus):,} texts" if len(corpus) else "is empty"
        raise InputError(
            f"{name} {fault}. Each line must be like "
            f"{example_line(label_prefix)}. For other data, set `label_prefix`, or name a table's "
            "`text_field` and `label_field`, or in Python give the labels beside the texts"
        )
    bare = np.flatnonzero(np.diff(found.offsets) == 0)
    if len(lost := bare[np.diff(corpus.offsets)[bare] > 0]):
        warn(
            f"{name}: left out {len(lost):,} of {len(corpus) - len(bare) + len(lost):,} texts for "
            f"having no label. The first is number {lost[0] + 1:,}"
        )
    if len(bare) or len(label_types):
        resources = Resources.of(workers, None, None)
        encoded = label_lines.leave_out(corpus._encoded, label_types, bare, resources)
        corpus = Corpus._of_encoded(encoded, corpus.tokenizer)
    return Labelled(corpus, found.classes, found.ids, np.delete(found.offsets, bare + 1))


@dataclass
class _Reader:
    tokenizer: TokenizerLike | None
    prefix: str
    text_field: str | None
    label_field: str | None
    options: dict[str, Any]

    def corpus(self, source: Any, field: str | None = None) -> Corpus:
        return Corpus.of(source, tokenizer=self.tokenizer, field=field, **self.options)

    def read(self, source: Any) -> tuple[Corpus, Labels, Int64s]:
        """Return the texts, their labels, and the types of the corpus that are labels."""
        if isinstance(source, Corpus):
            if source.labels is None:
                return self._of_tokens(source)
            names, (ids, offsets, _) = source.labels.vocabulary.words, source.labels._encoded
            return self.corpus(source), Labels.tidy(names, ids, offsets), _NONE
        if hasattr(source, "columns") or isinstance(source, Mapping):
            texts, labels = self._pick(source, "the table")
            return self.corpus(as_texts(texts)), Labels.of(labels), _NONE
        if isinstance(source, str | os.PathLike):
            return self._of_files(source, [source])
        if isinstance(source, list | tuple) and all(isinstance(s, os.PathLike) for s in source):
            return self._of_files(source, source)
        first = list(islice(items := iter(source), 1)) if np.iterable(source) else []
        source = chain(first, items) if first else source
        if first and isinstance(first[0], Mapping):
            records = enumerate(source, 1)
            return self._of_pairs(self._pick(record, f"item {n:,}") for n, record in records)
        if first and isinstance(first[0], str) and not self._keeps_labels:
            lines = chain([first[0].removeprefix("\ufeff")], items)
            return self._of_pairs(map(LineCutter(self.prefix), lines), True)
        return self._of_tokens(source)

    @property
    def _keeps_labels(self) -> bool:
        """Whether a label comes out of the tokeniser as it went in."""
        tokenizer = Tokenizer.of(self.tokenizer)
        return tokenizer.name == "whitespace" and not tokenizer.phrases

    @property
    def _fields(self) -> tuple[str, str]:
        return self.text_field or "text", self.label_field or "label"

    def _pick(self, record: Any, name: str) -> tuple[Any, Any]:
        text, label = self._fields
        return (
            pick_field(record, text, name, "text_field"),
            pick_field(record, label, name, "label_field"),
        )

    def _of_files(self, source: Any, paths: Iterable[Any]) -> tuple[Corpus, Labels, Int64s]:
        files = {file: self._reader_of(file) for path in paths for file in list_files(path)}
        are_lines = all(read == self._lines for read in files.values())
        if self._keeps_labels and are_lines and not any(map(holds_records, files)):
            return self._of_tokens(source)
        pairs = (read(file) for file, read in files.items())
        return self._of_pairs(chain.from_iterable(pairs), are_lines)

    def _reader_of(self, file: str) -> Callable[[str], Iterator[tuple[Any, Any]]]:
        """People also give fastText's lines the suffixes of delimited text, and the reverse."""
        is_delimited = format_suffix(file) in (".csv", ".tsv")
        if self.text_field or self.label_field or (holds_records(file) and not is_delimited):
            return self._rows
        if not can_reread(file):
            return self._rows if holds_records(file) else self._lines
        start = next(read_text(file, self.options["encoding"]), "")
        head = start.split("\n", HEADER_ROWS)[:HEADER_ROWS]
        if is_delimited and any(map(_HEADER.search, head)):
            return self._rows
        if any(self.prefix in line for line in head):
            return self._lines
        if (is_delimited or "\t" in "".join(head)) and next(self._bare_rows(file), None):
            return self._bare_rows
        return self._rows if is_delimited else self._lines

    def _bare_rows(self, file: str) -> Iterator[tuple[str, Any]]:
        rows = read_bare_table(file, self.options["encoding"])
        return ((text, labels_in_cell(cell, self.prefix)) for text, cell in rows)

    def _lines(self, file: str) -> Iterator[tuple[str, list[str]]]:
        return map(LineCutter(self.prefix), read_lines(file, self.options["encoding"]))

    def _rows(self, file: str) -> Iterator[tuple[Any, Any]]:
        text_field, label_field = self._fields
        encoding = self.options["encoding"]
        rows = read_field(file, text_field, encoding, "text_field", label_field=label_field)
        # Joined files repeat their header.
        return (
            (row[0], labels_in_cell(row[1], self.prefix)) for row in rows if row != self._fields
        )

    def _of_tokens(self, source: Any) -> tuple[Corpus, Labels, Int64s]:
        corpus = self.corpus(source)
        types, names, ids, offsets = label_lines.find_labels(corpus._encoded, self.prefix)
        label_lines.check_names(names, ids, self.prefix)
        return corpus, Labels.tidy(names, ids, offsets), types

    def _of_pairs(
        self, pairs: Iterable[tuple[Any, Any]], are_lines: bool = False
    ) -> tuple[Corpus, Labels, Int64s]:
        values = []

        def texts() -> Iterator[Any]:
            for text, value in pairs:
                values.append(value)
                yield text

        corpus, labels = self.corpus(as_texts(texts())), Labels.of(values)
        if are_lines:
            nameless = [""] * any("" in names for names in values)
            label_lines.check_names(labels.classes + nameless, labels.ids, self.prefix)
        return corpus, labels, _NONE
