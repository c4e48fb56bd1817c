r"""The ARPA text format of back-off n-gram models, as kenlm and SRILM write it.

    \data\
    ngram 1=COUNT             one line for each order
    \1-grams:                 one section for each order
    LOG_PROBABILITY  WORDS  [LOG_BACKOFF]
    \end\

Threads parse and format blocks of lines. Logarithms are to base 10.
"""

import io
import re
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TypeVar

import numpy as np

from fastlm._base.arrays import Bytes, Float32s, Float64s, Int32s, Int64s, offsets_of
from fastlm._base.errors import InputError
from fastlm._base.threads import map_in_threads
from fastlm._base.warning import warn
from fastlm._native.files.arpa import format_entries, parse_entries
from fastlm._native.text import strings
from fastlm._native.text.tokens import StringTable
from fastlm.formats.words import WHITE_SPACE, refuse_bytes
from fastlm.io import decoding
from fastlm.io.container import is_container
from fastlm.io.files import ByteReader, PathLike, open_bytes, write_bytes
from fastlm.io.output_formats import ARPA, choose_format
from fastlm.text.tokenization.tokenizer import EDITION, TOKENIZERS, Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary

Converted = TypeVar("Converted")

MAX_ORDER = 6
MAX_BACKOFF = 50  # far above any real one, and low enough that no product of them overflows

# The format has no field for a tokeniser, but kenlm and SRILM skip a comment before \data\.
_TOKENIZER_COMMENT = "# fastlm tokenizer: "
_EDITION_COMMENT = "# fastlm tokenizer edition: "
_COUNT = re.compile(r"ngram\s+([0-9]{1,3})\s*=\s*([0-9]{1,18})")
_KENLM_SIGNATURE = b"mmap lm "
_MAX_PREAMBLE_LINES = 1000
_LINES_AT_ONCE = 1 << 16


def check_words(words: Vocabulary) -> None:
    """Refuse a word that would not be read back as one."""
    advice = "replace them in the text, or save the model as a .fastlm file"
    refuse_bytes(words, WHITE_SPACE, f"has spaces, which separate an ARPA file's words: {advice}")


def write_arpa(
    path: PathLike,
    words: Vocabulary,
    tokenizer: Tokenizer,
    sizes: list[int],
    entries: Callable[[int, slice], tuple[Int32s, Float64s, Float64s]],
    threads: int,
) -> None:
    """`entries(order, rows)` gives some n-grams' word ids, log probabilities and back-offs."""

    def format_block(order: int, start: int) -> Bytes:
        rows = slice(start, start + _LINES_AT_ONCE)
        return format_entries(words.text, words.offsets, *entries(order, rows))

    choose_format(path, ARPA)
    check_words(words)
    with write_bytes(path) as file:
        if tokenizer.name != "whitespace":
            file.write(f"{_TOKENIZER_COMMENT}{tokenizer.name}\n".encode())
        if tokenizer.edition > 1:
            file.write(f"{_EDITION_COMMENT}{tokenizer.edition}\n".encode())
        file.write(b"\\data\\\n" + b"".join(b"ngram %d=%d\n" % n for n in enumerate(sizes, 1)))
        for order, size in enumerate(sizes, 1):
            file.write(b"\n\\%d-grams:\n" % order)
            starts = range(0, size, _LINES_AT_ONCE)
            for lines in map_in_threads(partial(format_block, order), starts, threads):
                file.write(lines.data)
        file.write(b"\n\\end\\\n")


@contextmanager
def open_arpa(path: PathLike, encoding: str, threads: int) -> Iterator["ArpaReader"]:
    decoding.check_encoding(encoding)
    undecodable: list[InputError] = []
    with (
        open_bytes(path) as file,
        closing(_utf8_blocks(file, encoding, threads, undecodable)) as blocks,
    ):
        if is_container(path):
            raise InputError(f"{file.name} is not an ARPA file: open it with fastlm.load")
        if file.peek().startswith(_KENLM_SIGNATURE):
            raise InputError(f"{file.name} is a kenlm binary: give the ARPA file it was built from")
        try:
            yield ArpaReader(file.name, blocks, threads)
        except InputError as error:
            if undecodable:  # which is the likelier cause
                raise undecodable[0] from error
            raise
        deque(blocks, maxlen=0)  # read on, since a compressed file's checksum is at its very end
    if undecodable:
        warn(
            f"{file.name} has words that are not valid UTF-8: their bad bytes are escaped, unless "
            "you name the file's `encoding`"
        )


def _utf8_blocks(
    file: ByteReader, encoding: str, threads: int, undecodable: list[InputError]
) -> Generator[Bytes, None, None]:
    """Yield blocks of whole lines. UTF-8 needs no decoding, so threads only validate it."""

    def clean(block: tuple[int, bytes, memoryview]) -> Bytes:
        offset, head, tail = block
        text = np.concatenate([np.frombuffer(head, np.uint8), np.frombuffer(tail, np.uint8)])
        clean_text = partial(decoding.clean_utf8, text, file.name, offset, is_start=offset == 0)
        try:
            return clean_text()
        except InputError as error:
            undecodable.append(error)
            return clean_text(errors="backslashreplace")  # KenLM's words are any bytes

    if decoding.is_utf8(encoding):
        yield from map_in_threads(clean, _whole_lines(file), threads, ahead=1)
    else:
        for text in decoding.whole_lines(decoding.decode(file, encoding), file.name, prose=False):
            yield np.frombuffer(text.encode(errors="replace"), np.uint8)


def _whole_lines(file: ByteReader) -> Iterator[tuple[int, bytes, memoryview]]:
    """Yield a byte offset, the unfinished line there, and the next block's whole lines."""
    offset = 0
    unfinished = b""
    while data := file.read():
        end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1  # a final CR may precede an LF
        if end:
            yield offset, unfinished, memoryview(data)[:end]
            offset += len(unfinished) + end
            unfinished = b""
        unfinished += data[end:]
        if len(unfinished) > decoding.MAX_CHARACTERS:
            raise InputError(f"{file.name}, byte offset {offset:,}: this line is too long for ARPA")
    if unfinished:
        yield offset, unfinished, memoryview(b"\n")


class _EntryError(Exception):
    """Its arguments are a message, and a byte offset in a block."""


class ArpaReader:
    """Reads the header on construction. Then read the unigrams, and each higher order in turn."""

    def __init__(self, name: str, blocks: Iterator[Bytes], threads: int) -> None:
        self.name = name
        self._blocks = blocks
        self._threads = threads
        self._lookahead = deque[Bytes]()  # blocks that threads may have seen, but are not consumed
        self._line = 0  # the number of the last line consumed
        self.tokenizer = self._read_preamble()
        self.sizes = self._read_sizes()

    def read_unigrams(self) -> tuple[Vocabulary, Float32s]:
        """Return the words in the file's order, and each one's log probability and back-off."""

        def gather(text: Bytes, spans: Int64s, values: Float32s) -> tuple[Bytes, Int64s, Float32s]:
            words, offsets = strings.take(text, spans.ravel(), np.arange(0, spans.size, 2))
            return words, np.diff(offsets), values

        text, lengths, values = map(np.concatenate, zip(*self._section(1, gather), strict=True))
        words = Vocabulary(text, offsets_of(lengths), np.zeros_like(lengths))
        ids = StringTable(len(words)).merge(text, words.offsets, words.counts)
        if (is_repeat := ids != np.arange(len(words))).any():
            raise self.duplicate_error(words.take([is_repeat.argmax()]).words)
        return words, values

    def read_ngrams(
        self, order: int, index: StringTable, convert: Callable[[Int32s, Float32s], Converted]
    ) -> list[Converted]:
        """Return `convert(ids, values)` of each block, with ids from the hash table `index`."""

        def look_up(text: Bytes, spans: Int64s, values: Float32s) -> Converted:
            ids = index.find_spans(text, *spans.T)
            if ids.min(initial=0) < 0:
                start, stop = spans[ids.argmin()]
                word = text[start:stop].tobytes().decode()
                raise _EntryError(f"the word {word!r} is not among the 1-grams", start)
            return convert(ids.reshape(-1, order), values)

        return self._section(order, look_up)

    def duplicate_error(self, ngram: list[str]) -> InputError:
        return InputError(f"{self.name} lists the {len(ngram)}-gram {' '.join(ngram)!r} twice")

    def _section(
        self, order: int, convert: Callable[[Bytes, Int64s, Float32s], Converted]
    ) -> list[Converted]:
        """`convert` takes a block, each word's start and stop, and each entry's two numbers."""

        def parse(text: Bytes) -> tuple[Converted | _EntryError, int, int, int]:
            spans, values, lines, length = parse_entries(text, order)
            try:
                if (bad := (values[:, 0] > 0) | (values[:, 1] > MAX_BACKOFF)).any():
                    fault = f"a log probability is at most 0, and a back-off at most {MAX_BACKOFF}"
                    raise _EntryError(fault, spans[bad.argmax() * order, 0])
                return convert(text, spans, values), len(values), lines, length
            except _EntryError as error:  # returned, as the block may be past the section's end
                return error, 0, text[: error.args[1]].tobytes().count(b"\n") + 1, 0

        blocks = []
        found = 0
        for block, entries, lines, length in map_in_threads(parse, self._unread(), self._threads):
            is_whole = self._consume(lines, length)
            if isinstance(block, _EntryError):
                raise self._error(block.args[0])
            blocks.append(block)
            found += entries
            if not is_whole:
                break
        heading = f"\\{order + 1}-grams:" if order < len(self.sizes) else "\\end\\"
        entry = f"a {order}-gram (a log probability, the words, perhaps a back-off)"
        self._expect(self._next_line(), heading, entry)
        if found != (promised := self.sizes[order - 1]):
            raise self._error(f"the header promises {promised:,} {order}-grams, and {found:,} came")
        return blocks

    def _read_preamble(self) -> Tokenizer | None:
        tokenizer = None
        edition = "1"
        while (line := self._next_line()).lower() != "\\data\\":
            if not line or self._line > _MAX_PREAMBLE_LINES:
                raise InputError(f"{self.name} is not an ARPA file: it has no \\data\\ line")
            if line[:6].rstrip() in ("iARPA", "qARPA"):
                raise self._error(f"this is IRSTLM's {line[:5]}: convert it with compile-lm --text")
            if line.startswith(_TOKENIZER_COMMENT):
                tokenizer = line.removeprefix(_TOKENIZER_COMMENT)
                if tokenizer not in (*TOKENIZERS, "custom"):
                    raise self._error(f"no tokeniser is called {tokenizer[:80]!r}")
            if line.startswith(_EDITION_COMMENT):
                edition = line.removeprefix(_EDITION_COMMENT)
                if edition not in map(str, range(1, EDITION + 1)):
                    raise self._error(f"no tokeniser has edition {edition[:80]!r}: upgrade fastlm")
        return Tokenizer(tokenizer, edition=int(edition)) if tokenizer else None

    def _read_sizes(self) -> list[int]:
        sizes: list[int] = []
        line = self._next_line()
        while (match := _COUNT.fullmatch(line.lower())) and int(match[1]) == len(sizes) + 1:
            if len(sizes) == MAX_ORDER:
                raise self._error(f"the highest order that fastlm reads is {MAX_ORDER}")
            sizes.append(int(match[2]))
            line = self._next_line()
        self._expect(line, "\\1-grams:", f"'ngram {len(sizes) + 1}=COUNT'")
        if not sizes:
            raise self._error("'ngram 1=COUNT' must come before this line")
        return sizes

    def _expect(self, line: str, heading: str, alternative: str) -> None:
        if not line:
            raise InputError(f"{self.name} is cut short before {heading}: copy it again")
        if line.lower() != heading:
            raise self._error(f"expected {alternative} or {heading}, and found {line[:80]!r}")

    def _error(self, message: str) -> InputError:
        return InputError(f"{self.name}, line {self._line:,}: {message}")

    def _unread(self) -> Iterator[Bytes]:
        """Yield all blocks that are not consumed yet, without consuming them."""
        yield from list(self._lookahead)
        for block in self._blocks:
            self._lookahead.append(block)
            yield block

    def _consume(self, lines: int, length: int) -> bool:
        """Consume the start of the first block. Return whether that was all of it."""
        self._line += lines
        rest = self._lookahead.popleft()[length:]
        if len(rest):
            self._lookahead.appendleft(rest)
        return not len(rest)

    def _next_line(self) -> str:
        """Consume the next line that is not blank. The end of the file is an empty string."""
        for block in self._unread():
            for line in io.BytesIO(block.data):
                self._consume(1, len(line))
                if text := line.decode().strip():
                    return text
        return ""
