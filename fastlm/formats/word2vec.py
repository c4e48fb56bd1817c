"""word2vec's text and binary vector files, and the text files of GloVe and fastText (.vec).

A file has a header line, "WORDS DIMENSIONS", which GloVe leaves out, and then a row for each word:
the word, a space, and its values as text or as little-endian float32.
"""

import codecs
import io
import re
import sys
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice, takewhile
from operator import methodcaller
from statistics import multimode
from typing import NamedTuple, Protocol

import numpy as np

from fastlm._base.arrays import Bytes, Float32s
from fastlm._base.checks import check_choice, check_int, check_type
from fastlm._base.errors import InputError, SettingError
from fastlm._base.threads import map_in_threads, usable_cores
from fastlm._base.warning import warn
from fastlm._native.files.rows import format_rows, parse_binary_rows, parse_text_rows
from fastlm._native.text.strings import pack
from fastlm.formats.pickles import starts_as_pickle
from fastlm.formats.words import WHITE_SPACE, drop_empty_and_repeated, refuse_bytes
from fastlm.io.container import starts_as_container
from fastlm.io.decoding import check_encoding, decode, whole_lines
from fastlm.io.files import ByteReader, PathLike, write_bytes
from fastlm.io.output_formats import WORD2VEC_BINARY, WORD2VEC_TEXT, OutputFormat
from fastlm.text.corpora.encoder import MAX_TOKEN_BYTES
from fastlm.text.vocab.vocabulary import Vocabulary

MAX_VECTOR_SIZE = 1 << 20
DECODING_ERRORS = ("strict", "replace", "ignore", "backslashreplace")

_MAX_SEARCHED_LINES = 1000  # for a sample of lines that are not blank
_SAMPLE_LINES = 20
_SAMPLE_CHARACTERS = 512
_VALUES_PER_BLOCK = 1 << 17
_FLOAT32_MAX = float(np.finfo(np.float32).max)

_HEADER = re.compile(r"[ \t]*(\d{1,18})[ \t]+(\d{1,18})\s*", re.ASCII)
_FIELD = re.compile(r"[^ \t]+")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?(e[-+]?\d+)?|\.\d+(e[-+]?\d+)?|nan|inf)", re.I | re.ASCII)
_WORD_HEADING = re.compile(r"|(word|token|term|key|name|label)s?|id|index|vocab\w*", re.I)
# Control characters, undecodable bytes, or a first row that ends as a float32 of 0.008 to 8 does.
_NOT_TEXT = re.compile(r"[\0-\x08\x0e-\x1f\ufffd]|\A.*[<=>?@]$", re.MULTILINE)

# Programs write long values, and end the last line. People who type a file may do neither.
_UNFINISHED_ROW = re.compile(r"\.\d{4}([^\n]*\S)?\Z")

RowBlocks = Generator[tuple[list[str], Float32s], None, None]


class TruncatedFileError(InputError, EOFError):
    """A file ends before the rows that its header counts."""


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `WordVectors.load` that concern these formats."""

    limit: int | None = None
    binary: bool | None = None
    header: bool | None = None
    vector_size: int | None = None
    encoding: str = "utf-8"
    errors: str = "strict"

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        check_choice("errors", self.errors, DECODING_ERRORS)
        if self.vector_size is not None:
            check_int("vector_size", self.vector_size, 1, MAX_VECTOR_SIZE)


class VectorFileLayout(NamedTuple):
    word_count: int | None  # as the header says
    vector_size: int
    header_lines: int  # above the first row
    binary: bool = False


class SlicedMatrix(Protocol):
    """An array, or a compressed matrix that decodes a slice of rows at a time."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __getitem__(self, rows: slice, /) -> Float32s: ...


# Reading


def read_word2vec(file: ByteReader, options: ReadOptions) -> tuple[Vocabulary, Float32s]:
    has_header = _first_line_as_header(file)
    words: list[str] = []
    values = io.BytesIO()  # grows with the rows that are found, so a wrong header allocates nothing
    try:
        layout, blocks = open_rows(file, options)
        with closing(blocks):
            for keys, rows in blocks:
                wanted = None if options.limit is None else options.limit - len(words)
                words += keys[:wanted]
                values.write(rows[:wanted].ravel().data)
                if len(words) == options.limit:
                    break
    except InputError as error:
        if has_header and not options.binary and len(words) <= 2:  # a wrong guess fails early
            error.args = (f"{error}. If it is mistaken for text or for floats, set `binary`",)
        raise
    _check_word_count(words, layout, options.limit, file.name)
    if layout.word_count is None and options.vector_size is None:
        _refuse_bare_matrix(words, layout.vector_size, file.name)
    matrix = np.frombuffer(values.getbuffer(), np.float32).reshape(-1, layout.vector_size)
    vocabulary = Vocabulary(*pack(words), np.zeros(len(words), np.int64))
    vocabulary, kept = drop_empty_and_repeated(vocabulary, file.name)
    return vocabulary, matrix if len(kept) == len(matrix) else matrix[kept]


def open_rows(file: ByteReader, options: ReadOptions) -> tuple[VectorFileLayout, RowBlocks]:
    """Find the layout from the first block. The rows are parsed as they are asked for."""
    refuse_other_formats(file.peek(), file.name)
    header = _first_line_as_header(file)
    if header and options.header is not False:
        size = _stated_size(header, file.name, options)
        if _is_binary(file, size, options):
            layout = VectorFileLayout(int(header[1]), size, 1, binary=True)
            return layout, _binary_rows(file, layout, options)
    if options.binary:
        raise InputError(
            f"{file.name} is not `binary` word2vec, which needs a `header`. For a .bin of "
            "GloVe, use the text file that comes with it"
        )
    text = decode(file, options.encoding, options.errors)
    ending: list[str] = []
    blocks = whole_lines(_record_ending(text, ending), file.name, prose=False)
    first = next(blocks, "")
    layout = _text_layout(first, file.name, options)
    blocks = chain([first.split("\n", layout.header_lines)[-1]], blocks)
    return layout, _text_rows(blocks, ending, layout, options, file.name)


def refuse_other_formats(start: bytes, name: str) -> None:
    if starts_as_pickle(start) and not starts_as_container(start):
        raise InputError(
            f"{name} is a pickle. If gensim saved it, open it with the `load` of its class in "
            "fastlm.compat, or its vectors with WordVectors.load. Other pickles can run any code: "
            "export their vectors with the program that wrote them, as by save_word2vec_format"
        )
    if starts_as_container(start):
        raise InputError(f"{name} looks like a file that fastlm saved: unpack it to a local file")


def _first_line_as_header(file: ByteReader) -> re.Match[str] | None:
    """Only a file that starts with a header can be binary."""
    return _HEADER.fullmatch(file.peek()[:80].partition(b"\n")[0].decode("latin-1"))


def _stated_size(header: re.Match[str], name: str, options: ReadOptions) -> int:
    size = int(header[2])
    if not 0 < size <= MAX_VECTOR_SIZE or options.vector_size not in (None, size):
        raise InputError(
            f"{name}: the header says {size:,} dimensions. Correct it or `vector_size` or, if that "
            "line is a word and its value, turn `header` off"
        )
    return size


def _check_word_count(
    words: list[str], layout: VectorFileLayout, limit: int | None, name: str
) -> None:
    stated = len(words) if layout.word_count is None else layout.word_count
    stopped_at_limit = limit == len(words) < stated
    has_uncounted_unk = words[stated:] == ["<unk>"]  # as Stanford's GloVe writes
    if stated != len(words) and not (stopped_at_limit or has_uncounted_unk):
        raise TruncatedFileError(
            f"{name}, line {layout.header_lines}: the header says {stated:,} words, but "
            f"{len(words):,} follow. The file is cut short, or the header needs correcting"
        )
    if not any(words):
        raise InputError(f"{name} holds no word vectors")


def _refuse_bare_matrix(words: list[str], size: int, name: str) -> None:
    """Its first column would pass for the words. Ids, and codes such as 401.9, may be words."""
    if len(words) > 1 and all(map(_NUMBER.fullmatch, words)) and "." in "".join(words):
        raise InputError(
            f"{name} looks like a matrix without words: every row starts with a number, such as "
            f"{words[0][:40]}. Use WordVectors(words, numpy.loadtxt(path)) or, if those "
            f"are the words, say so by giving the `vector_size`, {size}"
        )


# The binary format


def _is_binary(file: ByteReader, size: int, options: ReadOptions) -> bool:
    """Below a header, a file is text if its first row parses as text, and otherwise binary.

    Damaged text could pass for floats. So it is text too if its second row parses, or if it
    starts with none of the bytes that floats are full of and text lacks.
    """
    body = file.peek().partition(b"\n")[2]
    rows = [row[0] for row in islice(re.finditer(rb"\S[^\r\n]*", body), 2)]
    # Latin-1 maps any bytes to characters, and only the values matter here.
    parses = any(parse_text_rows(f"{row.decode('latin-1')}\n".encode(), size)[0] for row in rows)
    sample = body[: 8 * _SAMPLE_CHARACTERS].decode(options.encoding, "replace")
    is_printable = not _NOT_TEXT.search(sample[:_SAMPLE_CHARACTERS])
    if options.binary is None:
        return not (parses or is_printable)
    if options.binary and parses and is_printable and len(rows[0].partition(b" ")[2]) != 4 * size:
        raise InputError(f"{file.name} has its values as text: leave out `binary`")
    return options.binary


def _binary_rows(file: ByteReader, layout: VectorFileLayout, options: ReadOptions) -> RowBlocks:
    size = layout.vector_size
    data = file.read().partition(b"\n")[2]
    done = 0

    def where(row: int | np.intp) -> str:
        return f"{file.name}, binary row {done + row + 1:,}"

    while True:
        keys, rows, used = parse_binary_rows(data, size, (options.limit or sys.maxsize) - done)
        words: list[str] = []
        try:
            words.extend(map(methodcaller("decode", options.encoding, options.errors), keys))
        except UnicodeError as error:
            raise InputError(
                f"{where(len(words))}: the word is not {options.encoding}. Name the file's "
                "`encoding`, or set `errors` to replace"
            ) from error
        # A blank word is believed only where the next row shows that no bytes have shifted.
        ends_blank = words[-1:] == [""] and done + len(words) == layout.word_count
        if ends_blank or "\n" in "".join(words):
            row = next((i for i, word in enumerate(words) if "\n" in word), len(words) - 1)
            raise InputError(
                f"{where(row)}: no word stands here. The file or its header is damaged"
            )
        if not np.isfinite(rows).all():
            raise InputError(f"{where(np.isfinite(rows).all(1).argmin())}: a value is not finite")
        yield words, rows
        data = data[used:]
        done += len(words)
        more = file.read()
        if not more or len(data) > MAX_TOKEN_BYTES + 4 * size:
            break
        data += more
    if data.strip():
        raise TruncatedFileError(
            f"{where(0)}: this row is not whole. The file is cut short, or the header is wrong in "
            f"saying {layout.word_count:,} words of {size:,} values"
        )


# The text format


def _last_fields(line: str) -> Iterator[str]:
    """Yield the fields after the first, from the end. Lazily, as the line may be a whole corpus."""
    backwards = line.lstrip(" \t")[::-1]
    fields = takewhile(lambda field: field.end() < len(backwards), _FIELD.finditer(backwards))
    return (field[0][::-1] for field in fields)


def _is_float32(field: str) -> bool:
    return bool(_NUMBER.fullmatch(field)) and abs(float(field)) <= _FLOAT32_MAX


def _count_values(line: str) -> int:
    """Count the numbers that end a line."""
    numbers = takewhile(_NUMBER.fullmatch, _last_fields(line))
    return sum(1 for _ in islice(numbers, MAX_VECTOR_SIZE + 1))


def _text_layout(text: str, name: str, options: ReadOptions) -> VectorFileLayout:
    """Find the header, below a title if there is one, and the number of values in a row."""
    first_lines = text.split("\n", _MAX_SEARCHED_LINES)[:-1]
    numbered = [(n, line) for n, line in enumerate(first_lines, 1) if line.strip()]
    lines = [line for _, line in numbered[:_SAMPLE_LINES]]
    counts = list(map(_count_values, lines))

    def usual_size(first: int) -> int:
        """Of the commonest counts take the lowest, as a word such as "route 66" adds one."""
        return options.vector_size or min(multimode(filter(None, counts[first:])), default=0)

    if options.header is not False:
        for index, line in enumerate(lines):
            header = _HEADER.fullmatch(line)
            if header and int(header[2]) not in counts[:index]:  # else it is a row like those above
                size = _stated_size(header, name, options)
                return VectorFileLayout(int(header[1]), size, numbered[index][0])
            if header or counts[index] > 1:  # a title may end in one number, but this is a row
                break
        if _numbers_columns(lines, usual_size(1), name, options):
            return VectorFileLayout(None, usual_size(1), numbered[0][0])
    if options.header:
        raise InputError(f"{name} has no header line with its numbers of words and dimensions")
    size = usual_size(0)
    is_corpus = options.vector_size is None and 2 * sum(map(_is_prose, lines, counts)) > len(lines)
    if is_corpus or not 0 < size <= MAX_VECTOR_SIZE:
        raise InputError(
            f"{name} holds no word vectors: each line must be a word and its values, between "
            "spaces or tabs and without commas. From a corpus, train vectors first. From JSON or "
            "CSV, give the words and rows to WordVectors in Python"
        )
    return VectorFileLayout(None, size, 0)


def _is_prose(line: str, value_count: int) -> bool:
    """A sentence may end in a number or two."""
    words_before = list(islice(_last_fields(line), value_count, value_count + 2))
    return value_count == 0 or (value_count <= 2 and len(words_before) == 2)


def _numbers_columns(lines: list[str], size: int, name: str, options: ReadOptions) -> bool:
    """Say if the first line is a header that numbers the columns, as pandas' "word 0 1 2" is."""
    if not 0 < size <= MAX_VECTOR_SIZE or len(lines) < 2:
        return False
    fields = _FIELD.findall(lines[0][: 100 + 12 * size].replace('"', ""))
    if fields[-size:] not in (list(map(str, range(first, first + size))) for first in (0, 1)):
        return False
    # Among rows of integers it may well be a row itself.
    values = chain.from_iterable(islice(_last_fields(line), size) for line in lines[1:])
    stands_out = size > 1 and not all(value.lstrip("-").isdecimal() for value in values)
    has_heading = _WORD_HEADING.fullmatch(" ".join(fields[:-size]))
    if options.header or (has_heading and (stands_out or size > 2)):
        return True
    if (stands_out and size > 2) or size > 4:
        raise InputError(
            f"{name}: the first row, {lines[0][:30]!r}, may be a word or may number the columns: "
            "turn `header` on to skip it, or off to read it"
        )
    return False


def _record_ending(blocks: Iterator[str], ending: list[str]) -> Iterator[str]:
    """Pass the blocks on, and keep the ends of the last two in `ending`."""
    for text in blocks:
        ending[:] = *ending[-1:], text[-100:]
        yield text


def _text_rows(
    blocks: Iterator[str],
    ending: list[str],
    layout: VectorFileLayout,
    options: ReadOptions,
    name: str,
) -> RowBlocks:
    size = layout.vector_size
    first_line = layout.header_lines + 1
    parsed = map_in_threads(
        lambda text: (text, parse_text_rows(text.encode(), size)), blocks, usable_cores(), ahead=1
    )

    def bad_row(text: str, index: int) -> InputError:
        line = text.split("\n", index + 1)[index]
        last_values = islice(_last_fields(line), size)
        wrong = [repr(field[:40]) for field in last_values if not _is_float32(field)]
        return InputError(
            f"{name}, line {first_line + index:,}: expected a word and {size:,} finite numbers, "
            f"and found {wrong[0] if wrong else _count_values(line)}. Correct the row or the "
            "header or, if the word ends in a number, give the `vector_size`"
        )

    for text, (words, rows, line_numbers, good_lines, all_parsed) in parsed:
        if options.vector_size is None:
            for i in [i for i, word in enumerate(words) if " " in word or "\t" in word]:
                if _is_too_long(words[i], rows[i], layout):
                    raise bad_row(text, line_numbers[i])
        yield words, rows
        if not all_parsed:
            raise bad_row(text, good_lines)
        first_line += good_lines
    if _UNFINISHED_ROW.search("".join(ending)):
        warn(f"{name} ends without a newline: if it is cut short, its last value is wrong")


def _is_too_long(word: str, row: Float32s, layout: VectorFileLayout) -> bool:
    """Tell a word such as "route 66" from running text, or from a word and surplus values."""
    # Without a header to count them, two rows that have run together would pass for one.
    fields = islice(_last_fields(word), None if layout.word_count is None else 1)
    numbers = filter(_NUMBER.fullmatch, fields)
    has_values = (not number.isdecimal() or (row == row.round()).all() for number in numbers)
    return len(word) > MAX_TOKEN_BYTES or any(has_values)


# Writing


def word2vec_formats(binary: bool | None) -> list[OutputFormat]:
    """Return the formats that a `binary` argument leaves for a file's name to choose from."""
    if binary is None:
        return [WORD2VEC_TEXT, WORD2VEC_BINARY]
    return [WORD2VEC_BINARY if binary else WORD2VEC_TEXT]


def write_word2vec(
    path: PathLike,
    vocabulary: Vocabulary,
    matrix: SlicedMatrix,
    binary: bool,
    header: bool,
    replace_spaces: str | None,
) -> None:
    if binary and not header:
        raise SettingError("a `binary` file cannot be read without its `header`: keep it")
    if replace_spaces is not None:
        check_type("replace_spaces", replace_spaces, str)
    words = writable_words(vocabulary, replace_spaces)
    if not header and words.text[:3].tobytes() == codecs.BOM_UTF8:
        raise InputError("the first word would lose its byte-order mark: keep the `header`")
    step = max(1, _VALUES_PER_BLOCK // matrix.shape[1])

    def format_block(start: int) -> Bytes:
        offsets = words.offsets[start : start + step + 1]
        text = words.text[offsets[0] : offsets[-1]]
        rows = np.ascontiguousarray(matrix[start : start + step])  # a model's rows are padded
        return format_rows(text, offsets - offsets[0], rows, binary)

    with write_bytes(path) as file:
        if header:
            file.write(b"%d %d\n" % matrix.shape)
        for block in map_in_threads(format_block, range(0, len(words), step), usable_cores()):
            file.write(block.data)


def writable_words(words: Vocabulary, stand_in: str | None) -> Vocabulary:
    """Return the words with `stand_in` for each space, or refuse one that the formats lose."""
    if stand_in is not None and np.isin(words.text, list(WHITE_SPACE)).any():
        replacements = dict.fromkeys(WHITE_SPACE, stand_in)
        try:
            words = Vocabulary.of([word.translate(replacements) for word in words.words])
        except InputError as error:
            raise InputError(f"with spaces replaced, {error}: change `replace_spaces`") from error
    advice = "set `replace_spaces` to a stand-in such as _"
    refuse_bytes(words, WHITE_SPACE, f"has white space, which word2vec's formats lose: {advice}")
    refuse_bytes(words, b"\0", "has a NUL, which only a .fastlm file can keep")
    return words
