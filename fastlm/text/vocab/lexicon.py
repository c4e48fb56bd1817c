"""A model's words: how they are chosen from a corpus, and how a user's words are looked up."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Bytes, Int32s, Int64s
from fastlm._base.errors import InputError
from fastlm._native.text import strings
from fastlm._native.text.reader import DROPPED, UNKNOWN, Reader, StringTable
from fastlm.text.corpora.collapse import CollapsedVocabulary
from fastlm.text.tokenization.stopwords import normalize_stop_words
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.settings import WordSettings
from fastlm.text.vocab.vocabulary import Vocabulary, Word, first_nonzero


def look_up(word: str, tokenizer: Tokenizer, find: Callable[[str], int | None]) -> int | None:
    """Find a word that a user names: the first of its variants that is known."""
    return next((id for id in map(find, tokenizer._variants(word)) if id is not None), None)


def make_reader(
    vocabulary: Vocabulary, tokenizer: Tokenizer, dropped: Collection[str] = ()
) -> Reader:
    """Make the reader that gives ids in `vocabulary`. Words that are `dropped` get no id at all."""
    rules = tokenizer._rules
    prepare = {"custom": tokenizer.split, "chinese": tokenizer._segment}.get(tokenizer.name)
    if not (tokenizer.phrases or dropped):
        return Reader(vocabulary._table, rules, prepare)
    table = StringTable.of(vocabulary.text, vocabulary.offsets)

    def add(text: Bytes, offsets: Int64s) -> Int32s:
        return table.merge(text, offsets, np.zeros(len(offsets) - 1, np.int64))

    dropped_ids = add(*strings.pack(filter(None, dropped)))
    parts = [add(phrases.words.text, phrases.words.offsets) for phrases in tokenizer.phrases]
    names = [add(*phrases._packed_names) for phrases in tokenizer.phrases]
    passes = []
    for phrases, part_ids, name_ids in zip(tokenizer.phrases, parts, names, strict=True):
        word_ids = np.zeros(len(table), np.int32)
        word_ids[part_ids] = np.arange(1, len(part_ids) + 1)
        passes.append((phrases._matcher, word_ids, name_ids))
    model_ids = np.arange(len(table), dtype=np.int32)
    model_ids[len(vocabulary) :] = UNKNOWN
    model_ids[dropped_ids] = DROPPED
    return Reader(table, rules, prepare, passes, model_ids)


class _Parts(NamedTuple):
    vocabulary: Vocabulary
    tokenizer: Tokenizer
    stopped: Sequence[str] = ()


class Lexicon(_Parts):
    """A model's words, with the tokeniser and the stop words that produced them."""

    @cached_property
    def reader(self) -> Reader:
        return make_reader(self.vocabulary, self.tokenizer)

    def __getstate__(self) -> None:
        """A copy makes its own reader."""

    def ids_of_types(self, types: Vocabulary) -> Int32s:
        """Return the id of each of a corpus's types, or -1."""
        return types.ids_in(self.vocabulary)

    def find(self, word: object) -> int | None:
        """Return the id of a word that a user names."""
        words = self.vocabulary
        if isinstance(word, str):
            return look_up(word, self.tokenizer, lambda variant: words.find(words._as_key(variant)))
        return words.find(words._as_key(word)) if isinstance(word, int | np.integer) else None

    def ids_of(self, text: str | Iterable[Word]) -> Int32s:
        """Return the id of each token of one text or list, or -1."""
        return self.reader.ids(without_surrogates(text))


def without_surrogates(text: Any) -> Any:
    """A query may have a lone surrogate, from a shell in another encoding."""
    is_doubtful = isinstance(text, str) and not text.isascii()
    return text.encode(errors="replace").decode() if is_doubtful else text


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
