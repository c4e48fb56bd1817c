"""Reads texts with their labels: from fastText's lines, from tables, or from Python."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.errors import InputError, SettingError
from fastlm._base.warning import warn
from fastlm.io.container import is_container
from fastlm.io.dataframes import is_dataframe
from fastlm.io.decoding import BYTE_ORDER_MARK, read_lines, read_text
from fastlm.io.files import display_name, format_suffix
from fastlm.io.tables.delimited import HEADER_ROWS
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.resources import Resources
from fastlm.text.labels import fasttext_lines
from fastlm.text.labels.fasttext_lines import PREFIX, LabelSplitter, check_names, line_advice
from fastlm.text.labels.headerless_table import read_headerless_table
from fastlm.text.labels.label_ids import Labels, labels_in_cell
from fastlm.text.sources.fields import has_record_suffix, read_field
from fastlm.text.sources.reader import Source, as_paths, as_texts, list_files, pick_field
from fastlm.text.sources.spans import can_reread
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike

_HEADER = re.compile(r'(^|[\t,;|])"?label"?\s*($|[\t,;|])', re.IGNORECASE)
_NO_TYPES = np.zeros(0, np.int64)

_Result = tuple[Corpus, Labels, Int64s]
"""The texts, their labels, and the types of the corpus that are labels."""


class LabelledTexts(NamedTuple):
    """Text i of `corpus` has the `classes` at `ids[offsets[i]:offsets[i + 1]]`: one at least."""

    corpus: Corpus
    classes: list[Any]
    ids: Int32s
    offsets: Int64s

    def check_trainable(self) -> None:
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
) -> LabelledTexts:
    """Read any source once. Texts without a label are left out, with one warning."""
    if not isinstance(label_prefix, str) or label_prefix.split() != [label_prefix]:
        raise SettingError(f"`label_prefix` must be a text without spaces, not {label_prefix!r}")
    if labels is not None and label_field is not None:
        raise SettingError("give only one of `labels` and `label_field`")
    if labels is None and (text_field or "text") == (label_field or "label"):
        raise SettingError("`text_field` and `label_field` name the same column: name two")
    name = "the source"
    if isinstance(source, str | os.PathLike):
        name = display_name(source)
        for option, field in (("text_field", text_field), ("label_field", label_field)):
            if not isinstance(field, str | None):
                raise SettingError(f"`{option}` must be a heading in the header, not {field!r}")
        if is_container(source):
            source = Corpus.load(source, tokenizer=tokenizer)
    encode = partial(
        Corpus.of, tokenizer=tokenizer, workers=workers, progress=progress, encoding=encoding
    )
    if labels is None:
        reader = _LabelReader(encode, tokenizer, label_prefix, text_field, label_field, encoding)
        corpus, found, label_types = reader.read(source)
    else:
        found = Labels.of(labels)
        corpus = encode(source, field=text_field)
        label_types = _NO_TYPES
    if len(corpus) != len(found.offsets) - 1:
        raise InputError(
            f"there are {len(corpus):,} texts and {len(found.offsets) - 1:,} labels: give one "
            "label, or one list of labels, for each text"
        )
    if not found.classes:
        fault = f"has no labels in its {len(corpus):,} texts" if len(corpus) else "is empty"
        raise InputError(
            f"{name} {fault}. {line_advice(label_prefix)}. For other data, set `label_prefix`, or "
            "name a table's `text_field` and `label_field`, or in Python give the labels beside "
            "the texts"
        )
    unlabelled = np.flatnonzero(np.diff(found.offsets) == 0)
    lost = unlabelled[np.diff(corpus.offsets)[unlabelled] > 0]  # blank lines are no loss
    if len(lost):
        warn(
            f"{name}: left out {len(lost):,} of {len(corpus) - len(unlabelled) + len(lost):,} "
            f"texts for having no label. The first is number {lost[0] + 1:,}"
        )
    if len(unlabelled) or len(label_types):
        resources = Resources.of(workers, None, None)
        encoded = fasttext_lines.drop_types_and_lines(
            corpus._encoded, label_types, unlabelled, resources
        )
        corpus = Corpus._of_encoded(encoded, corpus.tokenizer)
    return LabelledTexts(corpus, found.classes, found.ids, np.delete(found.offsets, unlabelled + 1))


@dataclass
class _LabelReader:
    """Reads a source that has labels in it."""

    encode: Callable[[Any], Corpus]
    tokenizer: TokenizerLike | None
    prefix: str
    text_field: str | None
    label_field: str | None
    encoding: str

    def __post_init__(self) -> None:
        self._fields = (self.text_field or "text", self.label_field or "label")

    def read(self, source: Any) -> _Result:
        if isinstance(source, Corpus):
            if source.labels is None:
                return self._of_tokens(source)
            labels = source.labels
            found = Labels.tidy(labels.vocabulary.words, labels.ids, labels.offsets)
            return self.encode(source), found, _NO_TYPES
        if is_dataframe(source) or isinstance(source, Mapping):
            texts, values = self._pick(source, "the table")
            return self.encode(as_texts(texts)), Labels.of(values), _NO_TYPES
        if paths := as_paths(source):
            return self._of_files(source, [file for path in paths for file in list_files(path)])
        items = iter(source if np.iterable(source) else ())
        for first in items:
            source = chain([first], items)
            if isinstance(first, Mapping):
                return self._of_pairs(self._pick(r, f"item {n:,}") for n, r in enumerate(source, 1))
            if isinstance(first, str) and not self._keeps_labels:
                lines = chain([first.removeprefix(BYTE_ORDER_MARK)], items)
                return self._of_pairs(map(LabelSplitter(self.prefix), lines), are_lines=True)
            break
        return self._of_tokens(source)

    @property
    def _keeps_labels(self) -> bool:
        """Whether a label comes out of the tokeniser as it went in."""
        tokenizer = Tokenizer.of(self.tokenizer)
        return tokenizer.name == "whitespace" and not tokenizer.phrases

    def _pick(self, record: Any, name: str) -> tuple[Any, Any]:
        text = pick_field(record, self._fields[0], name, "text_field")
        return text, pick_field(record, self._fields[1], name, "label_field")

    def _of_files(self, source: Any, files: list[str]) -> _Result:
        tables = {file: self._table_rows(file) for file in files}
        are_lines = not any(tables.values())
        if self._keeps_labels and are_lines and not any(map(has_record_suffix, files)):
            return self._of_tokens(source)
        pairs = (
            ((text, labels_in_cell(cell, self.prefix)) for text, cell in rows)
            if rows
            else map(LabelSplitter(self.prefix), read_lines(file, self.encoding))
            for file, rows in tables.items()
        )
        return self._of_pairs(chain.from_iterable(pairs), are_lines)

    def _table_rows(self, file: str) -> Iterator[tuple[Any, Any]] | None:
        """Return a table's texts and labels, or None if the file has fastText's lines.

        People also give those lines the suffixes of delimited text, and the reverse.
        """
        text, label = self._fields
        rows = read_field(file, text, self.encoding, "text_field", label_field=label)
        rows = (row for row in rows if row != self._fields)  # joined files repeat their header
        is_delimited = format_suffix(file) in (".csv", ".tsv")
        if self.text_field or self.label_field or (has_record_suffix(file) and not is_delimited):
            return rows
        if not can_reread(file):
            return rows if has_record_suffix(file) else None
        head = next(read_text(file, self.encoding), "").split("\n", HEADER_ROWS)[:HEADER_ROWS]
        if is_delimited and any(map(_HEADER.search, head)):
            return rows
        if any(self.prefix in line for line in head) or not (is_delimited or "\t" in "".join(head)):
            return None
        return read_headerless_table(file, self.encoding) or (rows if is_delimited else None)

    def _of_tokens(self, source: Any) -> _Result:
        corpus = self.encode(source)
        types, names, ids, offsets = fasttext_lines.find_labels(corpus._encoded, self.prefix)
        check_names(names, ids, self.prefix)
        return corpus, Labels.tidy(names, ids, offsets), types

    def _of_pairs(self, pairs: Iterable[tuple[Any, Any]], are_lines: bool = False) -> _Result:
        values = []

        def texts() -> Iterator[Any]:
            for text, value in pairs:
                values.append(value)
                yield text

        corpus = self.encode(as_texts(texts()))
        labels = Labels.of(values)
        if are_lines:
            nameless = [""] if any("" in names for names in values) else []
            check_names(labels.classes + nameless, labels.ids, self.prefix)
        return corpus, labels, _NO_TYPES
