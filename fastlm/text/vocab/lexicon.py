"""A model's words: how they are chosen from a corpus, and how a user's words are looked up."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import InputError, WrongTypeError
from fastlm.text.corpora.collapse import CollapsedVocabulary
from fastlm.text.tokenization.stopwords import normalize_stop_words
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.settings import WordSettings
from fastlm.text.vocab.vocabulary import Vocabulary, Word, first_nonzero


def look_up(word: str, tokenizer: Tokenizer, find: Callable[[str], int | None]) -> int | None:
    """Find a word that a user names: the first of its variants that is known."""
    return next((id for id in map(find, tokenizer._variants(word)) if id is not None), None)


class Lexicon(NamedTuple):
    """A model's words, with the tokeniser and the stop words that produced them."""

    vocabulary: Vocabulary
    tokenizer: Tokenizer
    stopped: Sequence[str] = ()

    def find(self, word: object) -> int | None:
        """Return the id of a word that a user names."""
        words = self.vocabulary
        if isinstance(word, str):
            return look_up(word, self.tokenizer, lambda variant: words.find(words._as_key(variant)))
        return words.find(words._as_key(word)) if isinstance(word, int | np.integer) else None

    def ids_of(self, text: str | Iterable[Word]) -> list[int]:
        """Return the id of each token of one text or list, or -1."""
        if isinstance(text, bytes) or not np.iterable(text):
            raise WrongTypeError(f"expected a text or a list of tokens, not {type(text).__name__}")
        if isinstance(text, str):  # it may have a lone surrogate, from a shell in another encoding
            tokens = self.tokenizer(text.encode(errors="replace").decode())
        else:
            tokens = self.tokenizer.join(list(text))
        for token in tokens:
            if not isinstance(token, str | int | np.integer):
                raise WrongTypeError(f"a token must be a string or an integer, not {token!r:.40}")
        index = self.vocabulary.index
        return [index.get(key, -1) for key in map(self.vocabulary._as_key, tokens)]


def choose_words(
    settings: WordSettings,
    words: Vocabulary,
    tokenizer: Tokenizer,
    allowed: NDArray[np.bool_] | None = None,
) -> Lexicon:
    """Choose a model's words among the `allowed` words of a corpus."""
    if not len(words):
        raise InputError("the corpus is empty: it has no tokens")
    all_words = words.full if isinstance(words, CollapsedVocabulary) else words
    stop_words = normalize_stop_words(settings.stop_words, all_words, tokenizer)
    kept = words._frequent(settings.min_count, stop_words)
    if not kept.any():
        cause = "`min_count`" if words.counts[0] < settings.min_count else "`stop_words`"
        raise InputError(
            f"no word is left by {cause}: the corpus has {words.counts.sum():,} tokens, its "
            f"top count is {words.counts[0]:,} and `min_count` is {settings.min_count:,}"
        )
    if allowed is not None:
        kept &= allowed
        if not kept.any():
            raise InputError("no word is left by `min_df` and `max_df`: widen them")
    return Lexicon(words.take(first_nonzero(kept, settings.max_vocab)), tokenizer, stop_words)
