"""Reads any source once, as pieces: text to tokenise, spans of a file, or blocks of tokens."""

import os
import re
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import invalid_unicode
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm._base.warning import warn
from fastlm._native.text.tokens import TokenBlock
from fastlm.io.dataframes import column_names, is_dataframe, is_missing, plain_column
from fastlm.io.decoding import (
    BYTE_ORDER_MARK,
    MAX_CHARACTERS,
    check_encoding,
    clean_lines,
    count_characters,
    encode_utf8,
    is_utf8,
    read_lines,
    read_plain,
    read_utf8,
    split_lines,
    too_long_without_space,
)
from fastlm.io.files import (
    FileRange,
    PathLike,
    PlainLines,
    display_name,
    read_small,
)
from fastlm.text.batches import copy_if_mutable
from fastlm.text.corpora.encoder import Piece, Utf8
from fastlm.text.sources import spans
from fastlm.text.sources.fields import (
    Field,
    check_field,
    pick_field,
    read_document,
    read_field,
    read_items,
    read_runs,
)
from fastlm.text.sources.file_forms import is_table
from fastlm.text.sources.listing import list_files
from fastlm.text.sources.printed_lists import join_printed_lists
from fastlm.text.sources.spans import Span, has_spans, spans_of
from fastlm.text.tokenization.chinese import BREAK
from fastlm.text.tokenization.tokenizer import Tokenizer

Source = PathLike | Iterable[Any]

PIECE_CHARACTERS = 2 << 20
PIECE_TOKENS = 1 << 18

_JOINED_BYTES = 7 << 17  # a little under a block of a file, so that two of those are not joined
_TEXT_PIECES = (bytes, memoryview, Span)
_SAMPLE_ITEMS = 20
_MAX_ROW_WIDTH = 30
_MIN_BASKET_WIDTH = 3  # in a table of pairs of sentences, one may well stand on either side
_TEXT_SPACES = 2  # a token may be a phrase, but seldom so long a one
# What may end a token, if not only a space.
_BREAKS = {"chinese": BREAK, "words": BREAK, "characters": "."}


@dataclass
class _Texts:
    """A source whose strings are texts, even if they name files."""

    source: Any


def as_texts(source: Source) -> Any:
    """Mark strings as texts for a fitted model: a query may well be the name of a file."""
    is_unambiguous = isinstance(source, str | os.PathLike) or hasattr(source, "ids")
    return source if is_unambiguous else _Texts(source)


def as_paths(source: Any) -> Sequence[PathLike]:
    """Return the paths that a source consists of, if any. Strings in a list are texts."""
    if isinstance(source, str | os.PathLike):
        return [source]
    is_list = isinstance(source, list | tuple)
    return source if is_list and all(isinstance(item, os.PathLike) for item in source) else ()


@dataclass
class SourceReader:
    tokenizer: Tokenizer
    encoding: str
    field: Field | None = None
    whole_files: bool = False
    threads: int = 1
    tokenized_text: bool = False
    """Whether a built-in tokeniser has been given any text."""

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        check_field(self.field)
        if self.field is not None and self.whole_files:
            raise SettingError("give only one of `field` and `whole_files`")
        space = r"[ \t-\r]" if self.tokenizer.ascii_spaces else r"\s"
        self._up_to_break = re.compile("(?s).*" + _BREAKS.get(self.tokenizer.name, space))

    def scan(self, piece: Utf8 | Span) -> TokenBlock:
        return self.tokenizer._scan(piece.read() if isinstance(piece, Span) else piece)

    def pieces(self, source: Source) -> Generator[Piece, None, None]:
        are_texts = isinstance(source, _Texts)
        source = source.source if isinstance(source, _Texts) else source
        if paths := as_paths(source):
            return self._of_paths(paths)
        if is_dataframe(source) and (self.field is not None or len(column_names(source)) > 1):
            return self._of_items(pick_field(source, self.field, "the table"))
        source = plain_column(source)
        if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "iu":
            return _of_array(source)
        if isinstance(source, np.ndarray) and source.shape[1:] == (1,):  # one column of texts
            source = source[:, 0]
        # A table or a dict would be read as its column names.
        is_matrix = is_dataframe(source) or hasattr(source, "nnz")
        if is_matrix or isinstance(source, bytes | Mapping) or not np.iterable(source):
            raise WrongTypeError(
                "a source is a path, an iterable of texts or of token lists (such as one column "
                f"of a table, or the table and a `field`), or a 2-D integer array; "
                f"not {type(source).__name__}"
            )
        items = _texts_of_items(source, self.field)
        return self._of_items(items if self.field else _refuse_file_names(items, are_texts))

    def _of_paths(self, paths: Iterable[PathLike]) -> Generator[Piece, None, None]:
        """Look at no file until a piece is asked for: a pipe may keep the caller waiting."""
        files: list[Any] = []
        for path in paths:
            if isinstance(path, PlainLines):
                files += [PlainLines(file, path.errors) for file in list_files(path)]
            else:
                files += [path] if isinstance(path, FileRange) else list_files(path)
        yield from _join_small(self._of_files(files))

    def _of_files(self, files: list[Any]) -> Iterator[Piece]:
        parts = chain.from_iterable(map(self._read_file, files))
        for are_pieces, group in groupby(parts, lambda part: type(part) in _TEXT_PIECES):
            self.tokenized_text |= are_pieces
            pieces = group if are_pieces else self._of_items(group)  # noqa: B031
            yield from pieces

    def _read_file(self, file: Any) -> Iterable[Any]:
        """Give pieces of text where that can be done, and else texts or lists of tokens."""
        if isinstance(file, PlainLines):
            return self._read_plain(file)
        content = read_small(file, spans.MIN_FILE_BYTES) if is_utf8(self.encoding) else None
        has_records = is_table(file, self.encoding, content) or self.field is not None
        if self.whole_files and (has_records or self.tokenizer.is_custom):
            return [read_document(file, self.encoding)]
        if has_records:
            return self._read_table(file)
        if self.tokenizer.is_custom:
            return read_lines(file, self.encoding)
        if content is not None:
            return [self._as_lines(clean_lines(content, file, self.encoding, 1, is_start=True))]
        if not self.whole_files and has_spans(file, self.encoding):
            return spans_of(file, self._up_to_break)
        blocks: Iterable[bytes] = read_utf8(file, self.encoding)
        if self.whole_files:
            blocks = chain((data.replace(b"\n", b" ") for data in blocks), [b"\n"])
        return self._split_between_tokens(blocks, display_name(file))

    def _read_plain(self, file: PlainLines) -> Iterable[Any]:
        if self.tokenizer.is_custom:
            return split_lines(map(bytes.decode, read_plain(file)), display_name(file))
        if has_spans(file, "utf-8"):
            return spans_of(file, self._up_to_break)
        return self._split_between_tokens(filter(None, read_plain(file)), display_name(file))

    def _as_lines(self, content: bytes) -> bytes:
        if self.whole_files:
            return content.replace(b"\n", b" ") + b"\n"
        return content if content.endswith(b"\n") or not content else content + b"\n"

    def _read_table(self, file: PathLike) -> Iterable[Any]:
        if getattr(file, "start", 0):  # rows need their header, so the first range stands for all
            return ()
        if self.tokenizer.is_custom:
            return read_field(os.fspath(file), self.field, self.encoding)
        return read_runs(os.fspath(file), self.field, self.encoding, self.threads)

    def _split_between_tokens(self, blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
        """End each piece between tokens, so that even a corpus on one line comes in pieces."""
        rest: list[bytes] = []
        characters = 0
        data = b"\n"
        for data in blocks:
            if end := self._last_break(data):
                yield b"".join([*rest, memoryview(data)[:end]])
                rest = []
                characters = 0
            rest.append(data[end:])
            characters += count_characters(rest[-1])
            if characters > MAX_CHARACTERS:
                raise too_long_without_space(name)
        if not data.endswith(b"\n"):
            yield b"".join([*rest, b"\n"])

    def _last_break(self, data: bytes) -> int:
        """Return the offset after a break near the end, or 0 if there is none."""
        line_end = data.rfind(b"\n") + 1
        space_end = data.rfind(b" ", line_end) + 1
        if end := space_end or line_end:
            return end
        match = self._up_to_break.match(data.decode())
        return len(match[0].encode()) if match else 0

    def _of_lines(self, lines: list[str]) -> Iterable[bytes]:
        self.tokenized_text = True
        text = join_printed_lists("\n".join([*lines, ""]))
        step = 2 * PIECE_CHARACTERS
        if len(text) <= step:
            return [encode_utf8(text)]
        blocks = (encode_utf8(text[start : start + step]) for start in range(0, len(text), step))
        return self._split_between_tokens(blocks, "a text")

    def _of_items(self, items: Iterable[Any]) -> Generator[Piece, None, None]:
        """Batch texts into lines, and token lists into blocks, keeping their order."""
        lines: list[str] = []
        characters = 0
        block = TokenBlock()
        for number, item in enumerate(items, 1):
            is_line = isinstance(item, str) and not self.tokenizer.is_custom
            is_path = not is_line and hasattr(item, "__fspath__")
            if lines and (not is_line or characters >= PIECE_CHARACTERS):
                yield from self._of_lines(lines)
                lines = []
                characters = 0
            if len(block) >= (1 if is_line or is_path else PIECE_TOKENS):
                yield block
                block = TokenBlock()
            if is_line:
                lines.append(item.replace("\n", " "))
                characters += len(item) + 1
            elif is_path:
                yield from self._of_paths([item])
            else:
                tokens = self.tokenizer.split(item) if isinstance(item, str) else item
                _add_tokens(block, tokens, number)
        yield from self._of_lines(lines) if lines else [block]


def _join_small(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Put short texts together: a piece for each would cost more than its text."""
    waiting: list[Utf8] = []
    size = 0
    for piece in pieces:
        if isinstance(piece, Utf8):
            waiting.append(piece)
            size += len(piece)
            if size < _JOINED_BYTES:
                continue
        if waiting:
            yield b"".join(waiting)
            waiting = []
            size = 0
        if not isinstance(piece, Utf8):
            yield piece
    if waiting:
        yield b"".join(waiting)


def _texts_of_items(source: Iterable[Any], field: Field | None) -> Iterator[Any]:
    """Pass on texts, token lists and paths. Of dicts and rows, take the text."""
    items = iter(source)
    sample = [*map(copy_if_mutable, islice(items, 1))]
    if sample and isinstance(sample[0], list | tuple | np.ndarray) and field is None:
        sample += map(copy_if_mutable, islice(items, _SAMPLE_ITEMS))
    items = chain(sample, items)
    if not sample or isinstance(sample[0], os.PathLike):
        return items
    if field is not None or hasattr(sample[0], "keys") or hasattr(sample[0], "_asdict"):
        is_single = field is None and len(sample[0]) == 1 and not isinstance(sample[0], Mapping)
        return read_items(items, 1 if is_single else field)
    return (row[0] if len(row) == 1 else row for row in items) if _are_rows(sample) else items


def _are_rows(sample: list[Any]) -> bool:
    """Tell rows of one text, as from a database cursor, from token lists. Refuse wider rows."""
    if not all(isinstance(row, list | tuple | np.ndarray) for row in sample):
        return False
    width = len(sample[0])
    if any(len(row) != width for row in sample):
        return False
    are_tuples = isinstance(sample[0], tuple)
    if width == 1 and are_tuples:
        return all(isinstance(row[0], str) or is_missing(row[0]) for row in sample)
    if (len(sample) == 1 and not are_tuples) or width > _MAX_ROW_WIDTH:
        return False
    spaces = 1 if width == 1 else _TEXT_SPACES
    for number, column in enumerate(zip(*sample, strict=True), 1):
        texts = [cell for cell in column if isinstance(cell, str) and cell.count(" ") >= spaces]
        if 2 * len(texts) > len(sample):
            if width == 1:
                return True
            if _recur_in_other_columns(texts, sample, number - 1):
                return False
            raise InputError(
                f"the items of the source are rows, not lists of tokens: column {number} has texts "
                f"such as {texts[0][:40]!r}. Give `field` its number, or give only that column. "
                "If they are tokens, replace their spaces"
            )
    return False


def _recur_in_other_columns(texts: list[str], rows: list[Any], column: int) -> bool:
    """An item of a basket may stand anywhere in it, but a table's text keeps to its column."""
    if len(rows[0]) < _MIN_BASKET_WIDTH:
        return False
    cells = (cell for row in rows for cell in row if isinstance(cell, str) and cell != row[column])
    elsewhere = set(cells)
    return 2 * sum(text in elsewhere for text in texts) >= len(texts)


def _add_tokens(block: TokenBlock, tokens: Any, number: int) -> None:
    if not isinstance(tokens, list):
        if is_missing(tokens):
            tokens = ()
        if isinstance(tokens, bytes | bytearray | Mapping) or not np.iterable(tokens):
            raise WrongTypeError(
                f"item {number:,} of the source is {type(tokens).__name__}: "
                "give a text or a list of tokens, or name the `field` of a record"
            )
        tokens = list(tokens)  # so that an error that the source raises is not taken for ours
    try:
        block.add_sentence(tokens)
    except UnicodeEncodeError as error:
        raise invalid_unicode(error) from error
    except TypeError as error:
        raise WrongTypeError(
            f"item {number:,} of the source has a token that is no string or integer: {error}"
        ) from error


def _refuse_file_names(items: Iterable[Any], are_texts: bool) -> Iterator[Any]:
    """Pass items on. Strings that all name files were surely not meant as texts."""
    first = None
    all_files = True
    for item in items:
        all_files = all_files and isinstance(item, str) and os.path.isfile(item)
        if first is None:
            first = item
            if isinstance(item, str):  # as from a file that the user opened
                item = item.removeprefix(BYTE_ORDER_MARK)
        yield item
    if all_files and first is not None:
        message = (
            "strings in a list are texts, but these all name files: "
            f"to read the files, give [pathlib.Path({first!r}), ...]"
        )
        if not are_texts:
            raise InputError(message)
        if os.path.basename(first) != first or "." in first:
            warn(message)


def _of_array(array: NDArray[np.integer]) -> Generator[TokenBlock, None, None]:
    step = max(1, PIECE_TOKENS // max(1, array.shape[1]))
    for start in range(0, len(array), step):
        rows = array[start : start + step]
        block = TokenBlock()
        if rows.dtype == np.uint64:  # past int64
            for row in rows.tolist():
                block.add_sentence(row)
        else:
            block.add_integers(np.ascontiguousarray(rows, np.int64))
        yield block
