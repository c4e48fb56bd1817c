"""A model's words, and the settings that choose them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.threads import check_workers
from fastlm._base.warning import warn
from fastlm.text.corpora.pooling import Pooled
from fastlm.text.tokenization.chinese import has_foreign_letters
from fastlm.text.tokenization.normalization import respell
from fastlm.text.tokenization.stopwords import StopWords, check_stop_words, spell_stop_words
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary, Word, first_marked

Chosen = TypeVar("Chosen", bound="WordSettings")


def look_up(word: str, tokenizer: Tokenizer, find: Callable[[str], int | None]) -> int | None:
    """The one rule for a word that a user names: the first of its spellings that is found."""
    return next((id for id in map(find, tokenizer.spellings(word)) if id is not None), None)


class Lexicon(NamedTuple):
    vocabulary: Vocabulary
    tokenizer: Tokenizer
    stopped: Sequence[str] = ()

    def find(self, word: object) -> int | None:
        """Return the id of a word that a user names."""
        words = self.vocabulary
        if not isinstance(word, str | int | np.integer):
            return None
        if not isinstance(word, str):
            return words.find(words.spell(word))
        return look_up(word, self.tokenizer, lambda spelling: words.find(words.spell(spelling)))

    def ids_of(self, text: str | Iterable[Word]) -> list[int]:
        """Return the id of each token of one text or list, or -1."""
        index, key = self.vocabulary.index, self.vocabulary.spell
        if isinstance(text, bytes) or not np.iterable(text):
            raise WrongTypeError(f"expected a text or a list of tokens, not {type(text).__name__}")
        if isinstance(text, str):  # a lone surrogate, as from a shell in another encoding
            text = self.tokenizer(text.encode(errors="replace").decode())
        else:
            text = self.tokenizer.join(list(text))
        for token in text:
            if not isinstance(token, str | int | np.integer):
                raise WrongTypeError(f"a token must be a string or an integer, not {token!r:.40}")
        return [index.get(key(token), -1) for token in text]

    def warn_of_other_edition(self, types: Vocabulary, tokenizer: Tokenizer) -> None:
        """Warn if a corpus was cut by another edition, and the older side has words that tell."""
        own = self.tokenizer
        if own.name != tokenizer.name or own.edition == tokenizer.edition:
            return
        older = self.vocabulary if own.edition < tokenizer.edition else types
        words = " ".join(map(str, older.words))
        if has_foreign_letters(words) if own.name == "chinese" else respell(words) != words:
            warn(
                f"the model cuts text by edition {own.edition} of the {own.name} `tokenizer` and "
                f"the corpus was cut by edition {tokenizer.edition}, so some words will not "
                "match: give the model the text itself"
            )


@dataclass(frozen=True, kw_only=True)
class WordSettings:
    """A checked copy of a model's settings, which no later assignment reaches."""

    min_count: int = 1
    max_vocab: int | None = None
    stop_words: StopWords = None
    workers: int = -1

    def __post_init__(self) -> None:
        check_int("min_count", self.min_count, 0)
        if self.max_vocab is not None:
            check_int("max_vocab", self.max_vocab, 1)
        check_stop_words(self.stop_words)
        check_workers(self.workers)

    @classmethod
    def of(cls: type[Chosen], model: Any) -> Chosen:
        return cls(**{setting.name: getattr(model, setting.name) for setting in fields(cls)})

    def choose_words(
        self, types: Vocabulary, tokenizer: Tokenizer, allowed: NDArray[np.bool_] | None = None
    ) -> Lexicon:
        """Choose among the `allowed` types of a corpus."""
        if not len(types):
            raise InputError("the corpus is empty: it has no tokens")
        whole = types.whole if isinstance(types, Pooled) else types
        stopped = spell_stop_words(self.stop_words, whole, tokenizer)
        kept = types.passing(self.min_count, stopped)
        if not kept.any():
            cause = "`min_count`" if types.counts[0] < self.min_count else "`stop_words`"
            raise InputError(
                f"no word is left by {cause}: the corpus has {types.counts.sum():,} tokens, its "
                f"top count is {types.counts[0]:,} and `min_count` is {self.min_count:,}"
            )
        if allowed is not None and not (kept := kept & allowed).any():
            raise InputError("no word is left by `min_df` and `max_df`: widen them")
        return Lexicon(types.take(first_marked(kept, self.max_vocab)), tokenizer, stopped)
