"""Tokenisers. The built-in ones are tables that give each character a role in the native scan."""

import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_choice, check_int
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm._base.keywords import ChecksKeywords
from fastlm._native.text import strings
from fastlm._native.text.tokens import Block, Role, Types
from fastlm.io.container import Contents
from fastlm.text.corpora.encoder import invalid_unicode
from fastlm.text.phrases.table import PhraseTable
from fastlm.text.tokenization.chinese import segment
from fastlm.text.tokenization.normalization import (
    INVISIBLE,
    respell,
    respell_block,
    show_word_breaks,
)

EDITION = 2
# What was stored holds words as they were cut then, so a change to a tokeniser is a new edition.
_REVISED = ("words", "chinese")

_LAST_SPACE = 0x3000
_IDEOGRAPH_PLANES = slice(0x20000, 0x40000)


def _between_spaces(role: Role) -> NDArray[np.uint8]:
    roles = np.full(sys.maxunicode + 1, role, np.uint8)
    roles[[code for code in range(_LAST_SPACE + 1) if chr(code).isspace()]] = Role.SEPARATOR
    return roles


def _letters_and_digits() -> NDArray[np.uint8]:
    # Marks belong to their word: many scripts write their vowels with them.
    by_category = {"L": Role.LETTER, "N": Role.LETTER, "M": Role.MARK}
    characters = map(chr, range(_IDEOGRAPH_PLANES.start))
    roles = np.full(sys.maxunicode + 1, Role.SEPARATOR, np.uint8)
    roles[: _IDEOGRAPH_PLANES.start] = [
        by_category.get(category[0], 0) for category in map(unicodedata.category, characters)
    ]
    roles[_IDEOGRAPH_PLANES] = Role.LETTER
    roles[[0x200C, 0x200D]] = Role.MARK  # the joiners inside Persian and Indic words
    return roles


_TABLES: dict[str, Callable[[], NDArray[np.uint8]]] = {
    "whitespace": lambda: _between_spaces(Role.LETTER),
    "words": _letters_and_digits,
    "characters": lambda: _between_spaces(Role.ALONE),
    "chinese": lambda: _between_spaces(Role.LETTER),  # once it is segmented
}
TOKENIZERS = tuple(_TABLES)


@cache
def _roles(name: str, edition: int) -> NDArray[np.uint8]:
    roles = _TABLES[name]()
    roles[ord("\n")] = Role.NEWLINE
    for first, last in INVISIBLE if name == "words" and edition > 1 else ():
        roles[first : last + 1] = Role.MARK
    return roles


@dataclass(frozen=True)
class Tokenizer(ChecksKeywords):
    """How a corpus or a model turns text into tokens. Call it on a text to see them."""

    name: str
    """One of `TOKENIZERS`, or "custom"."""
    function: Callable[[str], Iterable[str]] | None = None
    """The custom function. It is missing after loading, since files hold no code."""
    phrases: tuple[PhraseTable, ...] = ()
    """What is joined after cutting: a table for each pass."""
    edition: int = EDITION
    """Which rules it cuts by. A stored model keeps those that it was made with."""

    def __post_init__(self) -> None:
        check_int("edition", self.edition, 1, EDITION)
        if self.name not in _REVISED:
            object.__setattr__(self, "edition", 1)

    @staticmethod
    def of(tokenizer: "TokenizerLike | None") -> "Tokenizer":
        """Return the tokeniser that a `tokenizer` setting stands for: a name or a function."""
        if isinstance(tokenizer, Tokenizer):
            return tokenizer
        if callable(tokenizer):
            return Tokenizer("custom", tokenizer)
        name = "whitespace" if tokenizer is None else tokenizer
        check_choice("tokenizer", name, TOKENIZERS)
        return Tokenizer(name)

    def _overridden_by(self, given: "TokenizerLike | None") -> "Tokenizer":
        """Return the `given` tokeniser if there is one. Our own name means our own edition."""
        other = self if given is None else Tokenizer.of(given)
        return replace(other, edition=self.edition) if other.name == self.name else other

    def _as_setting(self) -> "TokenizerLike":
        """Return the simplest setting for a new fit. Only phrases tie that to an edition."""
        if self.phrases:
            return self
        return self.function or (self if self.is_custom else self.name)

    @property
    def is_custom(self) -> bool:
        """Whether a function of the user's does the cutting."""
        return self.name == "custom"

    def __call__(self, text: str) -> list[str]:
        return self.join(self.split(text))

    def join(self, tokens: list[Any]) -> list[Any]:
        """Join the phrases in a list of tokens. Only strings form them."""
        for table in self.phrases:
            if not all(isinstance(token, str) for token in tokens):
                break
            tokens = table.join_tokens(tokens)
        return tokens

    def split(self, text: str) -> list[str]:
        """Cut a text into tokens, without joining phrases."""
        if not isinstance(text, str):
            raise WrongTypeError(f"expected a text, not {type(text).__name__}")
        if self.is_custom:
            return self._call_function(text)
        types = Types()
        ids, _ = types.absorb(self._scan(text))
        words = strings.unpack(*types.arrays()[:2])
        return [words[i] for i in ids]

    def _call_function(self, text: str) -> list[str]:
        if self.function is None:
            raise SettingError(
                "this was made with a custom tokeniser, which files do not store: "
                "pass the function as `tokenizer` when loading, or give lists of tokens"
            )
        tokens = self.function(text)
        if isinstance(tokens, str | bytes) or not isinstance(tokens, Iterable):
            raise WrongTypeError(
                f"`tokenizer` must return a list of tokens, not {type(tokens).__name__}"
            )
        return list(tokens)

    @property
    def _respells(self) -> bool:
        return self.name == "words" and self.edition > 1

    def fold(self, text: str) -> str:
        """Change the case and the spelling of `text` as tokenising does."""
        return respell(self._prepare(text)) if self._respells else self._lower(text)

    def _lower(self, text: str) -> str:
        return text.lower() if self.name == "words" else text

    def _prepare(self, text: str) -> str:
        if self.name == "chinese":
            return segment(text, whole_foreign_words=self.edition > 1)
        return self._lower(show_word_breaks(text) if self._respells else text)

    def _spellings(self, word: str) -> Iterator[str]:
        """Yield a word as it is, then folded and trimmed, then as the one token it is cut into.

        This is the order in which every word is looked up.
        """
        yield word
        yield (folded := self.fold(word).removeprefix("\ufeff").strip() or word)
        may_change = self.phrases or (self.name == "words" and not folded.isalnum())
        if may_change and not self.is_custom:
            tokens = self(word.encode(errors="replace").decode())
            yield from tokens if len(tokens) == 1 else ()

    def _normalize(self, word: str) -> str:
        """Return the last of `spellings`: the one that a text would give."""
        return [*self._spellings(word)][-1]

    def _scan(self, text: str) -> Block:
        """Tokenise lines with a built-in tokeniser, mostly without the GIL."""
        block = Block()
        try:
            data = self._prepare(text).encode()
        except UnicodeEncodeError as error:
            raise invalid_unicode(error) from error
        block.add_text(data, _roles(self.name, self.edition))
        return self._respelled(block) if self._respells and not text.isascii() else block

    def _respelled(self, block: Block) -> Block:
        if (data := respell_block(block)) is not None:
            block = Block()
            block.add_text(data, _roles(self.name, self.edition))
        return block

    def _store(self, contents: Contents) -> None:
        contents.facts.update(tokenizer=self.name, tokenizer_edition=self.edition)
        if self.phrases:
            contents.facts["phrase_passes"] = len(self.phrases)
        for number, table in enumerate(self.phrases):
            table.store(contents, f"phrases{number}_")

    @staticmethod
    def _restore(contents: Contents, given: "TokenizerLike | None" = None) -> "Tokenizer":
        """Read a file's tokeniser. `given` supplies the function of a custom one."""
        name = contents.facts["tokenizer"]
        if name not in (*TOKENIZERS, "custom"):
            raise ValueError(f"no tokeniser is called {name!r}")
        if (edition := contents.facts.get("tokenizer_edition", 1)) > EDITION:
            raise InputError("the file's tokeniser is from a newer fastlm. Upgrade fastlm")
        tokenizer = Tokenizer(name, edition=edition)._overridden_by(given)
        if tokenizer.name != name:
            raise SettingError(f"the file was made with the {name} `tokenizer`: give no other")
        passes = range(contents.facts.get("phrase_passes", 0))
        tables = tuple(PhraseTable.restore(contents, f"phrases{n}_") for n in passes)
        return replace(tokenizer, phrases=tables)


TokenizerLike = str | Callable[[str], Iterable[str]] | Tokenizer


def scan_utf8(tokenizer: Tokenizer, data: NDArray[np.uint8]) -> Block:
    """Scan valid UTF-8. It becomes a string only for a tokeniser that changes the text."""
    if tokenizer.name not in ("whitespace", "characters"):
        return tokenizer._scan(str(data.data, "utf-8"))
    block = Block()
    block.add_text(data, _roles(tokenizer.name, tokenizer.edition))
    return block
