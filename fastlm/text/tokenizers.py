"""Tokenisers. The built-in ones are tables that give each character a role in the native scan."""

import sys
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_choice
from fastlm._base.container import Contents
from fastlm._base.errors import SettingError, WrongTypeError
from fastlm._native.text import strings
from fastlm._native.text.tokens import Block, Role, Types
from fastlm.text.chinese import segment
from fastlm.text.encoder import invalid_unicode
from fastlm.text.phrase_table import PhraseTable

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
def _roles(name: str) -> NDArray[np.uint8]:
    roles = _TABLES[name]()
    roles[ord("\n")] = Role.NEWLINE
    return roles


@dataclass(frozen=True)
class Tokenizer:
    """How a corpus or a model turns text into tokens. Call it on a text to see them."""

    name: str
    """One of `TOKENIZERS`, or "custom"."""
    function: Callable[[str], Iterable[str]] | None = None
    """The custom function. It is missing after loading, since files hold no code."""
    phrases: tuple[PhraseTable, ...] = ()
    """What is joined after cutting: a table for each pass."""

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

    def as_setting(self) -> "TokenizerLike":
        """Return the simplest value that `of` turns into this tokeniser."""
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
        ids, _ = types.absorb(self.scan(text))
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

    def fold(self, text: str) -> str:
        """Change the case of `text` as tokenising does."""
        return text.lower() if self.name == "words" else text

    def scan(self, text: str) -> Block:
        """Tokenise lines with a built-in tokeniser, mostly without the GIL."""
        block = Block()
        try:
            data = (segment(text) if self.name == "chinese" else self.fold(text)).encode()
        except UnicodeEncodeError as error:
            raise invalid_unicode(error) from error
        block.add_text(data, _roles(self.name))
        return block

    def store(self, contents: Contents) -> None:
        contents.facts["tokenizer"] = self.name
        if self.phrases:
            contents.facts["phrase_passes"] = len(self.phrases)
        for number, table in enumerate(self.phrases):
            table.store(contents, f"phrases{number}_")

    @staticmethod
    def restore(contents: Contents, given: "TokenizerLike | None" = None) -> "Tokenizer":
        """Read a file's tokeniser. `given` supplies the function of a custom one."""
        name = contents.facts["tokenizer"]
        if name not in (*TOKENIZERS, "custom"):
            raise ValueError(f"no tokeniser is called {name!r}")
        tokenizer = Tokenizer(name) if given is None else Tokenizer.of(given)
        if tokenizer.name != name:
            raise SettingError(f"the file was made with the {name} `tokenizer`: give no other")
        passes = range(contents.facts.get("phrase_passes", 0))
        tables = tuple(PhraseTable.restore(contents, f"phrases{n}_") for n in passes)
        return replace(tokenizer, phrases=tables)


TokenizerLike = str | Callable[[str], Iterable[str]] | Tokenizer
