"""Reads ARPA files: ours, kenlm's and SRILM's, whole or pruned."""

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.container import is_container
from fastlm._base.decoding import decode, whole_lines
from fastlm._base.errors import InputError
from fastlm._base.files import PathLike, Reader, open_bytes
from fastlm._base.signatures import naming_other_kinds
from fastlm._native.files.arpa import parse_entries
from fastlm._native.text import strings
from fastlm._native.text.tokens import Block, Role, Types
from fastlm.ngram.sentences import END, MARKS, START, UNKNOWN
from fastlm.ngram.trie import MAX_BACKOFF, MAX_ORDER, Level, Trie, find
from fastlm.ngram.writing import EDITION_COMMENT, TOKENIZER_COMMENT
from fastlm.text.tokenizers import EDITION, TOKENIZERS, Tokenizer
from fastlm.text.vocabulary import Vocabulary

_MAX_PREAMBLE_LINES = 1000
_COUNT = re.compile(r"ngram\s+([0-9]{1,3})\s*=\s*([0-9]{1,18})")


class Arpa(NamedTuple):
    trie: Trie
    vocabulary: Vocabulary
    tokenizer: Tokenizer | None


def read_arpa(path: PathLike, encoding: str) -> Arpa:
    with open_bytes(path) as file, naming_other_kinds(file):
        if is_container(path):
            raise InputError(f"{file.name} is not an ARPA file: open it with fastlm.load")
        if file.peek().startswith(b"mmap lm "):
            raise InputError(f"{file.name} is a kenlm binary: give the ARPA file it was built from")
        return _Parser(file, encoding).parse()


class _Parser:
    def __init__(self, file: Reader, encoding: str) -> None:
        self._name = file.name
        blocks = whole_lines(decode(file, encoding), file.name, prose=False)
        self._blocks = (text.encode(errors="replace") for text in blocks)
        self._data, self._at = b"", 0
        self._line = 0  # the last one taken
        self._types = Types()
        # Unlike a tokeniser, the format lets a word hold Unicode spaces.
        self._roles = np.full(sys.maxunicode + 1, Role.LETTER, np.uint8)
        self._roles[ord(" ")] = Role.SEPARATOR

    def parse(self) -> Arpa:
        tokenizer = self._preamble()
        sizes = self._sizes()
        unigrams, vocabulary = self._unigrams(*self._section(1, sizes))
        trie = Trie([unigrams], backs_off=True)
        for order in range(2, len(sizes) + 1):
            self._add_level(trie, *self._section(order, sizes))
        trie.levels[-1] = trie.levels[-1]._replace(backoffs=np.empty(0))
        for _ in self._blocks:  # a compressed file's checksum is at its very end
            pass
        return Arpa(trie, vocabulary, tokenizer)

    def _error(self, message: str, line: int | None = None) -> InputError:
        return InputError(f"{self._name}, line {line or self._line:,}: {message}")

    def _has_more(self) -> bool:
        if self._at == len(self._data):
            self._data, self._at = next(self._blocks, b""), 0
        return bool(self._data)

    def _next_line(self) -> str:
        """Take the next line that is not blank. At the file's end, return nothing."""
        while self._has_more():
            start, self._at = self._at, self._data.index(b"\n", self._at) + 1
            self._line += 1
            if line := self._data[start : self._at].decode().strip():
                return line
        return ""

    def _expect(self, line: str, heading: str, otherwise: str) -> None:
        if not line:
            raise InputError(f"{self._name} is cut short before {heading}: copy it again")
        if line.lower() != heading:
            raise self._error(f"expected {otherwise} or {heading}, and found {line[:80]!r}")

    def _preamble(self) -> Tokenizer | None:
        tokenizer, edition = None, "1"
        while (line := self._next_line()).lower() != "\\data\\":
            if not line or self._line > _MAX_PREAMBLE_LINES:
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
        while (match := _COUNT.fullmatch((line := self._next_line()).lower())) and (
            int(match[1]) == len(sizes) + 1
        ):
            sizes.append(int(match[2]))
            if len(sizes) > MAX_ORDER:
                raise self._error(f"the highest order that fastlm reads is {MAX_ORDER}")
        self._expect(line, "\\1-grams:", f"'ngram {len(sizes) + 1}=COUNT'")
        if not sizes:
            raise self._error("'ngram 1=COUNT' must come before this line")
        return sizes

    def _section(
        self, order: int, sizes: list[int]
    ) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """Return one order's rows of ids, with their log probabilities and back-offs."""
        nothing = np.empty((0, order), np.int32), np.empty((0, 2), np.float32)
        grams, values = map(np.concatenate, zip(nothing, *self._entries(order), strict=True))
        self._expect(
            self._next_line(),
            f"\\{order + 1}-grams:" if order < len(sizes) else "\\end\\",
            f"a {order}-gram (a log probability, the words, perhaps a back-off)",
        )
        if len(grams) != sizes[order - 1]:
            raise self._error(
                f"the header promises {sizes[order - 1]:,} {order}-grams, and {len(grams):,} "
                "come before this line"
            )
        return grams, values

    def _entries(self, order: int) -> Iterator[tuple[NDArray[np.int32], NDArray[np.float32]]]:
        while self._has_more():
            text, values, lines, taken, self._at = parse_entries(self._data, self._at, order)
            lines += self._line + 1
            self._line += taken
            if (bad := (values > [0, MAX_BACKOFF]).any(axis=1)).any():
                raise self._error(
                    f"a log probability is at most 0, and a back-off at most {MAX_BACKOFF}",
                    lines[bad][0],
                )
            known, grams = len(self._types), self._ids(text).reshape(-1, order)
            if order > 1 and len(self._types) > known:
                raise self._error(
                    f"the word {self._spell([known])!r} is not among the 1-grams",
                    lines[(grams == known).any(axis=1)][0],
                )
            yield grams, values
            if self._at < len(self._data):
                return

    def _ids(self, text: NDArray[np.uint8]) -> NDArray[np.int32]:
        block = Block()
        block.add_text(text.tobytes(), self._roles)
        return self._types.absorb(block)[0]

    def _spell(self, ids: list[int]) -> str:
        words = strings.unpack(*self._types.arrays()[:2])
        return " ".join(words[i] for i in ids)

    def _unigrams(
        self, grams: NDArray[np.int32], values: NDArray[np.float32]
    ) -> tuple[Level, Vocabulary]:
        text, offsets, uses = self._types.arrays()
        if len(uses) < len(grams):
            raise self._twice([int(uses.argmax())])
        words = strings.unpack(text, offsets)
        marks = list(MARKS)
        if MARKS[END] not in words:
            raise InputError(f"{self._name} has no </s> among its 1-grams, so no sentence can end")
        if MARKS[UNKNOWN] not in words and "<UNK>" in words:  # as the CMU toolkit spells it
            marks[UNKNOWN] = "<UNK>"
        # Number the words anew, with the marks first.
        self._types, block = Types(), Block()
        block.add_sentence(marks + words)
        ids = self._types.absorb(block)[0][len(marks) :]
        width = len(self._types)
        level = Level(np.arange(width, dtype=np.int64), np.full(width, -np.inf), np.zeros(width))
        level.logs[ids], level.backoffs[ids] = values.T
        level.logs[START] = -np.inf
        listed = Vocabulary(text, offsets, np.zeros_like(uses))
        return level, listed.take(np.flatnonzero(ids >= len(marks)))

    def _add_level(self, trie: Trie, grams: NDArray[np.int32], values: NDArray[np.float32]) -> None:
        keys = _context_nodes(trie, grams) * trie.width + grams[:, -1]
        order = np.argsort(keys)
        keys = keys[order]
        if len(again := np.flatnonzero(keys[1:] == keys[:-1])):
            raise self._twice(grams[order[again[0]]].tolist())
        logs, backoffs = (column[order].astype(np.float64) for column in values.T)
        trie.levels.append(Level(keys, logs, backoffs))

    def _twice(self, gram: list[int]) -> InputError:
        return InputError(f"{self._name} lists the {len(gram)}-gram {self._spell(gram)!r} twice")


def _context_nodes(trie: Trie, grams: NDArray[np.int32]) -> NDArray[np.int64]:
    """Find each n-gram without its last word. Put back those that pruning has removed."""
    nodes = grams[:, 0].astype(np.int64)
    for depth in range(1, grams.shape[1] - 1):
        keys = nodes * trie.width + grams[:, depth]
        nodes = find(trie.levels[depth].keys, keys)
        if len(lost := np.flatnonzero(nodes < 0)):
            new_keys, firsts = np.unique(keys[lost], return_index=True)
            _insert(trie, new_keys, grams[lost[firsts], : depth + 1])
            nodes = find(trie.levels[depth].keys, keys)
    return nodes


def _insert(trie: Trie, keys: NDArray[np.int64], grams: NDArray[np.int32]) -> None:
    """List n-grams at the probability that backing off gives them, which changes no score."""
    depth = grams.shape[1] - 1
    level, logs = trie.levels[depth], np.minimum(trie.score_last(grams), 0)
    places = np.searchsorted(level.keys, keys)
    trie.levels[depth] = Level(
        np.insert(level.keys, places, keys),
        np.insert(level.logs, places, logs),
        np.insert(level.backoffs, places, 0),
    )
    if depth + 1 < len(trie.levels):  # the nodes that its keys refer to have moved
        children = trie.levels[depth + 1].keys
        children += np.searchsorted(places, children // trie.width, "right") * trie.width
