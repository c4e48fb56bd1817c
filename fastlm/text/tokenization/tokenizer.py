"""Tokenisers. The built-in ones are tables that give each character a role in the native scan."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

from fastlm._base.checks import check_choice, check_int, invalid_unicode
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm._base.keywords import ChecksKeywords
from fastlm._base.warning import warn
from fastlm._native.text.rules import TokenRules
from fastlm._native.text.tokens import TokenBlock
from fastlm.io.container import Contents, container_bytes
from fastlm.io.saved import from_pickle
from fastlm.text.phrases.table import PhraseTable
from fastlm.text.tokenization.chinese import segment
from fastlm.text.tokenization.rules import ascii_space_rules, token_rules

TOKENIZERS = ("whitespace", "words", "characters", "chinese")
# A stored model holds words as they were split then, so a change to a tokeniser is a new edition.
EDITION = 3
_LAST_EDITIONS = {"words": EDITION, "chinese": 2}  # the others have only edition 1


@dataclass(frozen=True)
class Tokenizer(ChecksKeywords):
    """How a corpus or a model turns text into tokens. Call it on a text to see them.

    Args:
        name: "whitespace" splits as `str.split` does. "words" gives lower-cased, normalised runs of
            letters and digits; of scripts without spaces, each character and each pair of them.
            "characters" gives each character that is no space. "chinese" segments with rjieba.
            "custom" calls `function`.
        function: the custom function from a text to its tokens. Saved files do not hold it.
        phrases: the phrases that are joined after splitting, as `Phrases` learnt them: a table for
            each pass.
        edition: the version of the rules. A stored model keeps the one that it was made with.
            "words" has 3. Edition 2 applies NFC and drops invisible characters, splits at every
            apostrophe, and makes one token of a run of a script without spaces. Edition 1 is like
            2, but only lower-cases, and splits at invisible characters. "chinese" has 2, and its
            edition 1 splits foreign words at letters outside ASCII.
        ascii_spaces: let "whitespace" split only at ASCII white space and NUL, as fastText does,
            so that a no-break space is part of a word.

    Raises:
        SettingError: if there is no such `edition`.

    Example:
        >>> import fastlm
        >>> fastlm.Tokenizer("words")("The ox, the Elk!")
        ['the', 'ox', 'the', 'elk']
    """

    name: str
    function: Callable[[str], Iterable[str]] | None = None
    phrases: tuple[PhraseTable, ...] = ()
    edition: int = EDITION
    ascii_spaces: bool = False

    def __post_init__(self) -> None:
        check_int("edition", self.edition, 1, EDITION)
        if self.ascii_spaces and self.name != "whitespace":
            raise SettingError("`ascii_spaces` goes only with the whitespace tokeniser")
        object.__setattr__(self, "edition", min(self.edition, _LAST_EDITIONS.get(self.name, 1)))

    @staticmethod
    def of(tokenizer: "TokenizerLike | None") -> "Tokenizer":
        """Resolve a `tokenizer` setting.

        Args:
            tokenizer: a name, a function, a `Tokenizer`, or None for "whitespace".

        Returns:
            The tokeniser that it stands for.

        Raises:
            SettingError: if it is none of those.
        """
        if isinstance(tokenizer, Tokenizer):
            return tokenizer
        if callable(tokenizer):
            return Tokenizer("custom", tokenizer)
        name = "whitespace" if tokenizer is None else tokenizer
        check_choice("tokenizer", name, TOKENIZERS)
        return Tokenizer(name)

    def _overridden_by(self, given: "TokenizerLike | None") -> "Tokenizer":
        """Return the `given` tokeniser if there is one. If it has our name, it gets our rules."""
        other = self if given is None else Tokenizer.of(given)
        if other.name != self.name:
            return other
        return replace(other, edition=self.edition, ascii_spaces=self.ascii_spaces)

    def _as_setting(self) -> "TokenizerLike":
        """Return the simplest setting for a new fit. Only phrases tie that to an edition."""
        if self.phrases or self.ascii_spaces:
            return self
        return self.function or (self if self.is_custom else self.name)

    @property
    def is_custom(self) -> bool:
        """Whether a function of the user's does the splitting."""
        return self.name == "custom"

    def __call__(self, text: str) -> list[str]:
        tokens = self.split(text)
        return self.join(tokens) if self.phrases else tokens

    def join(self, tokens: list[Any]) -> list[Any]:
        """Join the phrases in a list of tokens.

        Args:
            tokens: one sentence. It stays as it is unless all tokens are strings.

        Returns:
            The tokens, with one for each phrase.
        """
        if self.phrases and all(map(isinstance, tokens, repeat(str))):
            for table in self.phrases:
                tokens = table.join_tokens(tokens)
        return tokens

    def split(self, text: str) -> list[str]:
        """Split a text into tokens, without joining phrases.

        Args:
            text: one text.

        Returns:
            Its tokens.

        Raises:
            InputError: if the text is not valid Unicode.
            SettingError: if a custom tokeniser was loaded without its function.
            WrongTypeError: if `text` is not a string, or the function returns no list.
        """
        if not isinstance(text, str):
            raise WrongTypeError(f"expected a text, not {type(text).__name__}")
        if self.is_custom:
            return self._call_function(text)
        try:
            return self._rules.split(self._segment(text))
        except UnicodeEncodeError as error:
            raise invalid_unicode(error) from error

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
    def _rules(self) -> TokenRules:
        return ascii_space_rules() if self.ascii_spaces else token_rules(self.name, self.edition)

    @property
    def _makes_pairs(self) -> bool:
        return self.name == "words" and self.edition > 2

    def fold(self, text: str) -> str:
        """Lower-case and normalise a text as tokenising does, without splitting it.

        Args:
            text: a word or a text.

        Returns:
            The changed text. Only the `words` tokeniser changes anything.
        """
        return self._rules.fold(text) if self.name == "words" else text

    def _segment(self, text: str) -> str:
        is_chinese = self.name == "chinese"
        return segment(text, whole_foreign_words=self.edition > 1) if is_chinese else text

    def _variants(self, word: str) -> Iterator[str]:
        """Yield a word as it is, then folded and trimmed, then as the one token it is split into.

        This is the order in which every word is looked up.
        """
        yield word
        folded = self.fold(word).removeprefix("\ufeff").strip() or word
        yield folded
        may_change = self.phrases or (self.name == "words" and not folded.isalnum())
        if may_change and not self.is_custom:
            tokens = self(word.encode(errors="replace").decode())
            yield from tokens if len(tokens) == 1 else ()

    def _normalize(self, word: str) -> str:
        """Return a word as the tokens of a text would have it."""
        return [*self._variants(word)][-1]

    def _scan(self, text: str | bytes | memoryview) -> TokenBlock:
        """Tokenise lines, or their valid UTF-8, with a built-in tokeniser and without the GIL."""
        if self.name == "chinese" and not isinstance(text, str):
            text = str(text, "utf-8")
        try:
            data = self._segment(text).encode() if isinstance(text, str) else text
        except UnicodeEncodeError as error:
            raise invalid_unicode(error) from error
        block = TokenBlock()
        block.add_text(data, self._rules)
        return block

    def _warn_if_other_edition(self, of_corpus: "Tokenizer") -> None:
        if self.name == of_corpus.name and self.edition != of_corpus.edition:
            warn(
                f"the model uses edition {self.edition} of the {self.name} `tokenizer` and the "
                f"corpus edition {of_corpus.edition}, so some words may not match: give "
                "the model the text itself"
            )

    def _store(self, contents: Contents) -> None:
        contents.facts.update(tokenizer=self.name, tokenizer_edition=self.edition)
        if self.ascii_spaces:
            contents.facts["ascii_spaces"] = True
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
        edition = contents.facts.get("tokenizer_edition", 1)
        if edition > EDITION:
            raise InputError("the file's tokeniser is from a newer fastlm. Upgrade fastlm")
        ascii_spaces = bool(contents.facts.get("ascii_spaces"))
        stored = Tokenizer(name, edition=edition, ascii_spaces=ascii_spaces)
        tokenizer = stored._overridden_by(given)
        if tokenizer.name != name:
            raise SettingError(f"the file was made with the {name} `tokenizer`: give no other")
        passes = range(contents.facts.get("phrase_passes", 0))
        tables = tuple(PhraseTable.restore(contents, f"phrases{n}_") for n in passes)
        return replace(tokenizer, phrases=tables)

    _from_contents = _restore

    def __reduce__(self) -> tuple[Any, ...]:
        contents = Contents("tokenizer")
        self._store(contents)
        arguments = "Tokenizer", container_bytes(contents), self.function
        if type(self) is Tokenizer:
            return from_pickle, arguments
        return from_pickle, (*arguments, type(self)), vars(self)


TokenizerLike = str | Callable[[str], Iterable[str]] | Tokenizer
ASCII_WHITESPACE = Tokenizer("whitespace", ascii_spaces=True)
