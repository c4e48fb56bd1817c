"""Reads ARPA files: ours, kenlm's and SRILM's, whole or pruned."""

import re
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastlm._base.arrays import Bytes, Float32s, Int64s
from fastlm._base.errors import InputError
from fastlm._base.threads import map_in_threads
from fastlm._native.files.arpa import parse_entries
from fastlm._native.text import strings
from fastlm._native.text.tokens import Types
from fastlm.io.container import is_container
from fastlm.io.decoding import check_encoding
from fastlm.io.files import PathLike, Reader, check_path, open_bytes
from fastlm.io.signatures import naming_other_kinds
from fastlm.models.ngram.levels import Entries, add_level, keyed
from fastlm.models.ngram.lines import Blocks, Lines, decoded_blocks, may_be_plain, plain_blocks
from fastlm.models.ngram.sentences import END, MARKS, START, UNKNOWN
from fastlm.models.ngram.trie import MAX_BACKOFF, MAX_ORDER, Level, Trie
from fastlm.models.ngram.writing import EDITION_COMMENT, TOKENIZER_COMMENT
from fastlm.text.sources.spans import NotPlainError
from fastlm.text.tokenization.tokenizer import EDITION, TOKENIZERS, Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary

_MAX_PREAMBLE_LINES = 1000
_COUNT = re.compile(r"ngram\s+([0-9]{1,3})\s*=\s*([0-9]{1,18})")

# Takes a block, the start and stop of each word there, and the two numbers of each entry.
_Convert = Callable[[Bytes, Int64s, Float32s], Any]


class Arpa(NamedTuple):
    trie: Trie
    vocabulary: Vocabulary
    tokenizer: Tokenizer | None


class _LineError(Exception):
    """Holds a message, and a place in a block."""


class _Parsed(NamedTuple):
    """The entries that a block starts with."""

    entries: Any
    size: int
    lines: int
    length: int
    fault: str = ""
    """What is wrong with the last of the `lines`."""


def read_arpa(path: PathLike, encoding: str, threads: int) -> Arpa:
    check_path(path)
    check_encoding(encoding)
    if may_be_plain(path, encoding):
        with suppress(NotPlainError):
            return _read(path, partial(plain_blocks, threads=threads), threads)
    return _read(path, partial(decoded_blocks, encoding=encoding), threads)


def _read(path: PathLike, blocks_of: Callable[[Reader], Blocks], threads: int) -> Arpa:
    with open_bytes(path) as file, naming_other_kinds(file):
        if is_container(path):
            raise InputError(f"{file.name} is not an ARPA file: open it with fastlm.load")
        if file.peek().startswith(b"mmap lm "):
            raise InputError(f"{file.name} is a kenlm binary: give the ARPA file it was built from")
        with closing(blocks_of(file)) as blocks:
            return _Parser(file.name, Lines(blocks), threads).parse()


class _Parser:
    def __init__(self, name: str, lines: Lines, threads: int) -> None:
        self._name, self._lines, self._threads = name, lines, threads

    def parse(self) -> Arpa:
        tokenizer = self._preamble()
        sizes = self._sizes()
        unigrams, self._words = self._unigrams(self._section(1, sizes, _spelled))
        self._index = Types.of(self._words.text, self._words.offsets)
        trie = Trie([unigrams], backs_off=True)
        for order in range(2, len(sizes) + 1):
            trie.prepare(sizes[order - 1], self._threads)
            parts = self._section(order, sizes, partial(self._keyed, trie, order))
            if (again := add_level(trie, parts, order == len(sizes), self._threads)) is not None:
                raise self._twice([self._words.words[id] for id in again])
        trie.replace_from(len(sizes) - 1, trie.levels[-1]._replace(backoffs=np.empty(0)))
        self._lines.skip_rest()  # a compressed file's checksum is at its very end
        return Arpa(trie, self._words.take(np.arange(len(MARKS), trie.width)), tokenizer)

    def _error(self, message: str) -> InputError:
        return InputError(f"{self._name}, line {self._lines.number:,}: {message}")

    def _expect(self, line: str, heading: str, otherwise: str) -> None:
        if not line:
            raise InputError(f"{self._name} is cut short before {heading}: copy it again")
        if line.lower() != heading:
            raise self._error(f"expected {otherwise} or {heading}, and found {line[:80]!r}")

    def _preamble(self) -> Tokenizer | None:
        tokenizer, edition = None, "1"
        while (line := self._lines.next()).lower() != "\\data\\":
            if not line or self._lines.number > _MAX_PREAMBLE_LINES:
                raise InputError(f"{self._name} is not an ARPA file: it has no \\data\\ line")
            if line[:6].rstrip() in ("iARPA", "qARPA"):
                raise self._error(
                    f"this is IRSTLM's {line[:5]} format, whose numbers mean something else: "
                    "give a plain ARPA file, as compile-lm --text yes makes of iARPA"
                )
            if line.startswith(TOKENIZER_COMMENT):
                tokenizer = line.removeprefix(TOKENIZER_COMMENT)
                if tokenizer not in TOKENIZERS:
                    raise self._error(f"no tokeniser is called {tokenizer[:80]!r}")
            if line.startswith(EDITION_COMMENT):
                edition = line.removeprefix(EDITION_COMMENT)
                if edition not in map(str, range(1, EDITION + 1)):
                    raise self._error(f"no tokeniser has edition {edition[:80]!r}: upgrade fastlm")
        return Tokenizer(tokenizer, edition=int(edition)) if tokenizer else None

    def _sizes(self) -> list[int]:
        sizes: list[int] = []
        while (match := _COUNT.fullmatch((line := self._lines.next()).lower())) and (
            int(match[1]) == len(sizes) + 1
        ):
            sizes.append(int(match[2]))
            if len(sizes) > MAX_ORDER:
                raise self._error(f"the highest order that fastlm reads is {MAX_ORDER}")
        self._expect(line, "\\1-grams:", f"'ngram {len(sizes) + 1}=COUNT'")
        if not sizes:
            raise self._error("'ngram 1=COUNT' must come before this line")
        return sizes

    def _section(self, order: int, sizes: list[int], convert: _Convert) -> list[Any]:
        """Return what `convert` makes of each block of one order's entries."""
        parts, count = [], 0
        parse = partial(_parse, order, convert)
        for parsed in map_in_threads(parse, self._lines.ahead(), self._threads):
            goes_on = self._lines.take(parsed.lines, parsed.length)
            if parsed.fault:
                raise self._error(parsed.fault)
            parts.append(parsed.entries)
            count += parsed.size
            if not goes_on:
                break
        self._expect(
            self._lines.next(),
            f"\\{order + 1}-grams:" if order < len(sizes) else "\\end\\",
            f"a {order}-gram (a log probability, the words, perhaps a back-off)",
        )
        if count != sizes[order - 1]:
            raise self._error(
                f"the header promises {sizes[order - 1]:,} {order}-grams, and {count:,} "
                "come before this line"
            )
        return parts

    def _keyed(
        self, trie: Trie, order: int, text: Bytes, spans: Int64s, values: Float32s
    ) -> Entries:
        ids = self._index.find_spans(text, *spans.T)
        if ids.min(initial=0) < 0:
            start, stop = spans[ids.argmin()]
            word = text[start:stop].tobytes().decode()
            raise _LineError(f"the word {word!r} is not among the 1-grams", start)
        return keyed(trie, ids.reshape(-1, order), values)

    def _unigrams(self, parts: list[tuple[Bytes, Int64s, Float32s]]) -> tuple[Level, Vocabulary]:
        """Return the first level, and the words of its ids: the marks, and then the others."""
        text, lengths, values = map(np.concatenate, zip(*parts, strict=True))
        offsets = np.append(0, np.cumsum(lengths))
        listed = Vocabulary(text, offsets, np.zeros_like(lengths))
        again = Types(len(listed)).merge(text, offsets, listed.counts) != np.arange(len(listed))
        if again.any():
            raise self._twice(listed.take([again.argmax()]).words)
        marks = list(MARKS)
        if listed.find(MARKS[END]) is None:
            raise InputError(f"{self._name} has no </s> among its 1-grams, so no sentence can end")
        if listed.find(MARKS[UNKNOWN]) is None and listed.find("<UNK>") is not None:
            marks[UNKNOWN] = "<UNK>"  # as the CMU toolkit spells it
        ids = listed.ids_in(Vocabulary.of(marks))
        width = len(marks) + np.count_nonzero(ids < 0)
        ids[ids < 0] = np.arange(len(marks), width)
        level = Level(np.arange(width, dtype=np.int64), np.full(width, -np.inf), np.zeros(width))
        level.logs[ids], level.backoffs[ids] = values.T
        level.logs[START] = -np.inf
        return level, Vocabulary.of(marks).plus(listed)

    def _twice(self, gram: list[str]) -> InputError:
        return InputError(f"{self._name} lists the {len(gram)}-gram {' '.join(gram)!r} twice")


def _parse(order: int, convert: _Convert, text: Bytes) -> _Parsed:
    """Raise nothing, since a thread may be given a block from past the end of its section."""
    spans, values, lines, length = parse_entries(text, order)
    try:
        if (bad := (values[:, 0] > 0) | (values[:, 1] > MAX_BACKOFF)).any():
            fault = f"a log probability is at most 0, and a back-off at most {MAX_BACKOFF}"
            raise _LineError(fault, spans[bad.argmax() * order, 0])
        return _Parsed(convert(text, spans, values), len(values), lines, length)
    except _LineError as error:
        fault, place = error.args
        return _Parsed(None, 0, text[:place].tobytes().count(b"\n") + 1, place, fault)


def _spelled(text: Bytes, spans: Int64s, values: Float32s) -> tuple[Bytes, Int64s, Float32s]:
    words, offsets = strings.take(text, spans.ravel(), np.arange(0, spans.size, 2))
    return words, np.diff(offsets), values
