"""A model's words: how they are chosen from a corpus, and how a user's words are looked up."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Bytes, Int32s, Int64s
from fastlm._base.errors import InputError
from fastlm._native.text import strings
from fastlm._native.text.reader import DROPPED, EXCLUDED, UNKNOWN, Reader, StringTable
from fastlm.text.corpora.collapse import CollapsedVocabulary
from fastlm.text.corpora.encoder import Encoded
from fastlm.text.tokenization.stopwords import normalize_stop_words
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.settings import WordSettings
from fastlm.text.vocab.stemming import NONE, Stemming, choose_language
from fastlm.text.vocab.vocabulary import Vocabulary, Word, first_nonzero

AnyCorpus = Any  # a `Corpus`, whose module imports this one to learn phrases


def look_up(word: str, tokenizer: Tokenizer, find: Callable[[str], int | None]) -> int | None:
    """Find a word that a user names: the first of its variants that is known."""
    return next((id for id in map(find, tokenizer._variants(word)) if id is not None), None)


def _stemming_reader(stems: Vocabulary, tokenizer: Tokenizer, stemming: Stemming) -> Reader:
    """Make the reader that gives each token the id of its stem."""

    def find_stem(word: str) -> int:
        return stems._table.id_of(stemming.stem(word))

    ids = stemming.ids_in(stems)
    ids[ids < 0] = EXCLUDED
    return make_reader(stemming.forms, tokenizer, ids=ids, resolve=find_stem)


def make_reader(
    words: Vocabulary,
    tokenizer: Tokenizer,
    dropped: Collection[str] = (),
    ids: Int32s | None = None,
    resolve: Callable[[str], int] | None = None,
) -> Reader:
    """Make the reader that gives each of the `words` its index, or else its entry in `ids`.

    Words that are `dropped` get no id at all, and `resolve` is asked for that of an unknown word.
    """
    rules = tokenizer._rules
    prepare = {"custom": tokenizer.split, "chinese": tokenizer._segment}.get(tokenizer.name)
    if not (tokenizer.phrases or dropped):
        return Reader(words._table, rules, prepare, (), ids, resolve)
    table = StringTable.of(words.text, words.offsets)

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
    model_ids = np.full(len(table), UNKNOWN, np.int32)
    model_ids[: len(words)] = np.arange(len(words)) if ids is None else ids
    model_ids[dropped_ids] = DROPPED
    return Reader(table, rules, prepare, passes, model_ids, resolve)


class _Parts(NamedTuple):
    vocabulary: Vocabulary
    tokenizer: Tokenizer
    stopped: Sequence[str] = ()
    stemming: Stemming | None = None  # with which the vocabulary holds stems


class Lexicon(_Parts):
    """A model's words, with the tokeniser, the stop words and the stemmer that produced them."""

    @cached_property
    def reader(self) -> Reader:
        if self.stemming is None:
            return make_reader(self.vocabulary, self.tokenizer)
        return _stemming_reader(self.vocabulary, self.tokenizer, self.stemming)

    @cached_property
    def word_reader(self) -> Reader:
        """A reader that drops the stop words and knows no other, so it spells all the rest."""
        stopped = self.stopped if self.stemming is None else self.stemming.stop_words.words
        return make_reader(Vocabulary.of([]), self.tokenizer, stopped)

    @property
    def stemmer(self) -> str:
        """The setting that stems as these words were stemmed."""
        return NONE if self.stemming is None else self.stemming.language

    def __getstate__(self) -> None:
        """A copy makes its own readers."""

    def ids_of_types(self, types: Vocabulary) -> Int32s:
        """Return the id of each of a corpus's types, or -1."""
        find_all = self.vocabulary._table.find_all
        if self.stemming is None:
            return find_all(types.text, types.offsets)
        stem_ids, stems = self.stemming.stem_types(types)
        return np.append(find_all(stems.text, stems.offsets), np.int32(-1))[stem_ids]

    def stemmed(self, corpus: AnyCorpus) -> AnyCorpus:
        """Return a corpus's stems, without the stop words. With no stemmer it stays as it is."""
        if self.stemming is None:
            return corpus
        stem_ids, stems = self.stemming.stem_types(corpus.vocabulary)
        ids = stem_ids[corpus.ids]
        offsets = corpus.offsets
        if (stem_ids < 0).any():
            offsets = offsets - np.searchsorted(np.flatnonzero(ids < 0), offsets)
            ids = ids[ids >= 0]
        return corpus._of_encoded(Encoded(ids, offsets, stems), corpus.tokenizer, corpus.labels)

    def find(self, word: object) -> int | None:
        """Return the id of a word that a user names."""
        if isinstance(word, str):
            return look_up(word, self.tokenizer, self._find_token)
        return self._find_token(word) if isinstance(word, int | np.integer) else None

    def _find_token(self, token: Word | np.integer) -> int | None:
        """A stem is taken as it is, since stemming it again may give another."""
        id = self.vocabulary.find(self.vocabulary._as_key(token))
        if id is not None or self.stemming is None:
            return id
        id = self.reader.find(token)
        return None if id < 0 else id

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
    stemmer: str | None = NONE,
) -> Lexicon:
    """Choose a model's words among the `allowed` words of a corpus, or else among their stems."""
    if not len(words):
        raise InputError("the corpus is empty: it has no tokens")
    all_words = words.full if isinstance(words, CollapsedVocabulary) else words
    stop_words = normalize_stop_words(settings.stop_words, all_words, tokenizer)
    stemming = None
    if language := choose_language(stemmer, words, tokenizer):
        stemming = Stemming.of_stop_words(language, stop_words).learn(words)
    if stemming and len(stemming.stems):
        words = stemming.stems
        kept = words._frequent(settings.min_count)
    else:
        kept = words._frequent(settings.min_count, stop_words)
    if not kept.any():
        are_too_rare = words.counts[0] < settings.min_count
        cause = "`min_count`" if are_too_rare else "`stop_words`"
        advice = "Lower it" if are_too_rare else "Stop fewer words"
        raise InputError(
            f"no word is left by {cause}: the corpus has {words.counts.sum():,} tokens, its "
            f"top count is {words.counts[0]:,} and `min_count` is {settings.min_count:,}. "
            f"{advice}, or give more text"
        )
    if allowed is not None:
        kept &= allowed
        if not kept.any():
            raise InputError("no word is left by `min_df` and `max_df`: widen them")
    chosen = words.take(first_nonzero(kept, settings.max_vocab))
    return Lexicon(chosen, tokenizer, stop_words, stemming)
