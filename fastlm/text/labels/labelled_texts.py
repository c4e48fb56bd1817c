"""Reads texts with their labels: from fastText's lines, from tables, or from Python."""

import os
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.errors import InputError, SettingError
from fastlm._base.warning import warn
from fastlm.io.container import is_container
from fastlm.io.dataframes import is_dataframe
from fastlm.io.decoding import BYTE_ORDER_MARK, read_lines, read_text, whole_lines
from fastlm.io.files import PathLike, display_name, format_suffix
from fastlm.io.tables.delimited import HEADER_ROWS
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.default_tokenizer import is_default
from fastlm.text.corpora.resources import Resources
from fastlm.text.labels import fasttext_lines
from fastlm.text.labels.class_folders import list_class_files
from fastlm.text.labels.fasttext_lines import LabelSplitter, check_names, line_advice
from fastlm.text.labels.headerless_table import read_headerless_table
from fastlm.text.labels.label_ids import Labels, number_cells
from fastlm.text.labels.label_names import PREFIX, LabelFormat
from fastlm.text.sources.fields import (
    Column,
    Field,
    check_field,
    columns_of,
    pick_field,
    read_field,
    read_items,
)
from fastlm.text.sources.file_forms import Form, form_of, has_record_suffix, head_lines, is_table
from fastlm.text.sources.listing import list_all_files
from fastlm.text.sources.reader import Source, as_paths, as_texts
from fastlm.text.sources.spans import can_reread
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike
from fastlm.text.vocab.lexicon import without_surrogates

_LABEL = "label"
_HEADER = re.compile(r'(^|[\t,;|])"?label"?\s*($|[\t,;|])', re.IGNORECASE)
_BATCH_LINES = 1000
_SAMPLE_FILES = 10
_NO_TYPES = np.zeros(0, np.int64)

_Result = tuple[Corpus, Labels, Int64s]
"""The texts, their labels, and the types of the corpus that are labels."""


class LabelledTexts(NamedTuple):
    """Text i of `corpus` has the `classes` at `ids[offsets[i]:offsets[i + 1]]`: one at least."""

    corpus: Corpus
    classes: list[Any]
    ids: Int32s
    offsets: Int64s
    unlabelled: Int64s = _NO_TYPES  # the indices, among all that were read, of the texts left out

    def check_trainable(self) -> None:
        """Refuse texts that a classifier can learn nothing from."""
        if len(self.classes) < 2:
            raise InputError(
                f"all {len(self.corpus):,} texts have the one label {self.classes[0]!r}: a "
                "classifier needs examples of two labels at least"
            )
        self.check_has_tokens()

    def check_has_tokens(self) -> None:
        if not self.corpus.token_count:
            raise InputError(f"all {len(self.corpus):,} texts are empty: they have only labels")


def read_labelled(
    source: Source,
    labels: Any = None,
    *,
    tokenizer: TokenizerLike | None = None,
    workers: int = -1,
    progress: bool = False,
    text_field: Field | None = None,
    label_field: Column | None = None,
    label_prefix: str = PREFIX,
    label_separator: str | None = None,
    exact_labels: bool = False,
    known: Collection[Any] = (),
    encoding: str = "utf-8",
) -> LabelledTexts:
    """Read any source once. Texts without a label are left out, with one warning.

    `known` are the classes of the model that the texts are for.
    """
    form = LabelFormat(label_prefix, label_separator, exact_labels, known)
    if labels is not None and label_field is not None:
        raise SettingError("give only one of `labels` and `label_field`")
    check_field(text_field, "text_field")
    check_field(label_field, "label_field")
    if labels is None and _fold_columns(text_field) & _fold_columns(label_field or _LABEL):
        raise SettingError("`text_field` and `label_field` name the same column: name two")
    name = "the source"
    if isinstance(source, str | os.PathLike):
        name = display_name(source)
        if is_container(source):
            source = Corpus.load(source, tokenizer=None if is_default(tokenizer) else tokenizer)
    encode = partial(
        Corpus.of, tokenizer=tokenizer, workers=workers, progress=progress, encoding=encoding
    )
    if labels is None:
        reader = _LabelReader(encode, tokenizer, form, text_field, label_field, encoding)
        corpus, found, label_types = reader.read(source)
    else:
        found = Labels.of(labels, form)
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
    offsets = np.delete(found.offsets, unlabelled + 1)
    return LabelledTexts(corpus, found.classes, found.ids, offsets, unlabelled)


def _surely_has_records(file: str) -> bool:
    """Go by the suffix. People also give fastText's lines the suffix .csv."""
    return has_record_suffix(file) and format_suffix(file) != ".csv"


def _fold_columns(field: Field | None) -> set[str]:
    return {str(column).lower() for column in columns_of(field)}


@dataclass
class _LabelReader:
    """Reads a source that has labels in it."""

    encode: Callable[..., Corpus]
    tokenizer: TokenizerLike | None
    form: LabelFormat
    text_field: Field | None
    label_field: Column | None
    encoding: str

    def __post_init__(self) -> None:
        self._label_column = self.label_field or _LABEL
        self._has_fields = bool(self.text_field or self.label_field)
        self._splitter = LabelSplitter(
            self.form.prefix, up_to_tab=self.form.separator == "\t", checked=not self.form.exact
        )

    def read(self, source: Any) -> _Result:
        if isinstance(source, Corpus):
            if source.labels is None:
                return self._of_tokens(source)
            labels = source.labels
            found = Labels.of_cells(labels.vocabulary.words, labels.ids, labels.offsets, self.form)
            return self.encode(source), found, _NO_TYPES
        if is_dataframe(source) or isinstance(source, Mapping):
            texts = pick_field(source, self.text_field, "the table", "text_field")
            values = pick_field(source, self._label_column, "the table", "label_field")
            return self.encode(as_texts(texts)), Labels.of(values, self.form), _NO_TYPES
        if paths := as_paths(source):
            return self._of_paths(source, paths)
        items = iter(source if np.iterable(source) else ())
        for first in items:
            source = chain([first], items)
            if isinstance(first, str):
                return self._of_lines(chain([first.removeprefix(BYTE_ORDER_MARK)], items))
            if isinstance(first, Mapping) or self._has_fields:
                label = self._label_column
                return self._of_pairs(
                    read_items(source, self.text_field, "text_field", label_field=label)
                )
            break
        return self._of_tokens(source)

    def _of_lines(self, lines: Iterator[str]) -> _Result:
        head = list(islice(lines, HEADER_ROWS))
        lines = self._check_label_column(chain(head, lines), head)
        if self._keeps_labels:
            return self._of_tokens(lines)
        return self._of_pairs(map(self._splitter, lines), are_lines=True)

    def _check_label_column(self, lines: Iterator[str], head: list[str]) -> Iterator[str]:
        """Pass lines on. If they start with labels and a tab, check those as they pass."""
        if not fasttext_lines.has_label_column(head, self.form):
            return lines
        batches = iter(lambda: list(islice(lines, _BATCH_LINES)), [])
        return chain.from_iterable(fasttext_lines.refuse_spaced_labels(batches, self.form))

    @property
    def _keeps_labels(self) -> bool:
        """Whether a label comes out of the tokeniser as it went in."""
        tokenizer = Tokenizer.of(None if is_default(self.tokenizer) else self.tokenizer)
        splits_at_spaces = tokenizer.name == "whitespace" and not tokenizer.phrases
        return splits_at_spaces and self.form.separator != "\t"

    def _of_paths(self, source: Any, paths: Sequence[PathLike]) -> _Result:
        files = list_all_files(paths)
        if not self._has_own_labels(files) and (classes := list_class_files(paths)):
            corpus = self.encode(list(map(Path, classes)), whole_files=True)
            return corpus, Labels.of(list(classes.values()), self.form), _NO_TYPES
        tables = {file: self._table_rows(file) for file in files}
        if self._keeps_labels and not any(tables.values()) and all(map(self._is_plain, files)):
            return self._of_tokens(source)
        pairs = (rows or self._split_lines(file) for file, rows in tables.items())
        are_lines = not any(tables.values())
        return self._of_pairs(chain.from_iterable(pairs), are_lines, from_file=True)

    def _split_lines(self, file: str) -> Iterator[tuple[str, list[str]]]:
        head = self._head(file)
        return map(self._splitter, self._check_label_column(read_lines(file, self.encoding), head))

    def _is_plain(self, file: str) -> bool:
        """Say if a file of lines can be read as a corpus, and if so check its labels' column."""
        if is_table(file, self.encoding):
            return False
        if not fasttext_lines.has_label_column(self._head(file), self.form):
            return True
        if not can_reread(file):
            return False
        blocks = whole_lines(read_text(file, self.encoding), file)
        deque(fasttext_lines.refuse_spaced_labels(([block] for block in blocks), self.form), 0)
        return True

    def _has_own_labels(self, files: list[str]) -> bool:
        """Say if files have labels inside them, so that their folders are no classes."""
        if self._has_fields or len(files) < 2:
            return True
        sample = files[:: max(1, len(files) // _SAMPLE_FILES)]
        return 2 * sum(map(self._is_labelled, sample)) >= len(sample)

    def _is_labelled(self, file: str) -> bool:
        words = " ".join(self._head(file)).split()
        has_labels = any(word.startswith(self.form.prefix) for word in words)
        return has_labels or self._table_rows(file) is not None

    def _head(self, file: str) -> list[str]:
        """A few lines may be longer than `head_lines` looks, so a file is read for them."""
        if _surely_has_records(file):
            return []
        if not can_reread(file):
            return head_lines(file, self.encoding)
        return next(read_text(file, self.encoding), "").split("\n", HEADER_ROWS)[:HEADER_ROWS]

    def _table_rows(self, file: str) -> Iterator[tuple[Any, Any]] | None:
        """Return a table's texts and labels, or None if the file has fastText's lines.

        People also give those lines the suffixes of delimited text, and the reverse.
        """
        label = self._label_column
        rows = read_field(file, self.text_field, self.encoding, "text_field", label_field=label)
        file_form = form_of(file, self.encoding)
        if self._has_fields or _surely_has_records(file) or file_form is Form.JSON_LINES:
            return rows
        head = self._head(file)
        prefixed = (index for index, line in enumerate(head) if self.form.prefix in line)
        first_label = next(prefixed, None)
        may_be_table = file_form is Form.TABLE or "\t" in "".join(head) or first_label is not None
        if may_be_table and any(map(_HEADER.search, head[:first_label])):
            return rows
        if first_label is not None or not may_be_table:
            return None
        pairs = read_headerless_table(file, self.encoding) if can_reread(file) else None
        return pairs or (rows if file_form is Form.TABLE else None)

    def _of_tokens(self, source: Any) -> _Result:
        corpus = self.encode(source)
        prefix = self.form.prefix
        if not self.form.exact:
            words = fasttext_lines.words_containing(corpus.vocabulary, prefix)
            fasttext_lines.refuse_hidden_labels(words, prefix)
        types, names, ids, offsets = fasttext_lines.find_labels(corpus._encoded, prefix)
        return corpus, self._labels_of_lines(names, ids, offsets), types

    def _labels_of_lines(self, names: list[str], ids: Int32s, offsets: Int64s) -> Labels:
        check_names(names, ids, self.form)
        cells = [self.form.prefix + name for name in names]
        return Labels.of_cells(cells, ids, offsets, self.form, from_file=True)

    def _of_pairs(
        self, pairs: Iterable[tuple[Any, Any]], are_lines: bool = False, from_file: bool = False
    ) -> _Result:
        values = []

        def texts() -> Iterator[Any]:
            for text, value in pairs:
                values.append(value)
                yield without_surrogates(text) if from_file else text  # JSON can hold half an emoji

        corpus = self.encode(as_texts(texts()))
        if are_lines:
            return corpus, self._labels_of_lines(*number_cells(values)), _NO_TYPES
        return corpus, Labels.of(values, self.form, from_file), _NO_TYPES
