"""Sentence vectors: means of word vectors, plain or weighted by idf."""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Float32s, Int32s, Int64s, row_ids, select_rows
from fastlm._base.checks import check_choice
from fastlm._base.errors import SettingError
from fastlm._base.warning import warn
from fastlm._native.algebra.means import WordRows, read_words
from fastlm.text.batches import list_texts, map_batches
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.vectors.vector_table import VectorTable

WEIGHTINGS = ("mean", "idf")

_TOKENS_AT_ONCE = 1 << 18  # of a corpus
_WHITESPACE = Tokenizer("whitespace")
_WORDS = Tokenizer("words")


class Batch(NamedTuple):
    """The words of some texts, without those that have no vector."""

    ids: Int32s  # rows, or -1 - i for `unseen[i]`
    offsets: Int64s  # of the texts
    unseen: list[str]  # words that subwords give a vector


class _UnknownTokens:
    """Gives the ids that stand for a token without a row, and collects the `unseen` words."""

    def __init__(self, table: VectorTable, tokenizer: Tokenizer, respells: bool) -> None:
        self.unseen: dict[str, int] = {}
        self._table = table
        self._respells = respells and tokenizer.name in ("whitespace", "words")
        self._splitter = tokenizer if tokenizer.name == "words" else _WORDS

    def __call__(self, token: str) -> list[int]:
        """Find the token in another spelling or else, among lower-case words, split it."""
        if self._respells and not _is_clean(token):
            table = self._table
            if (row := table.respeller.find(token)) is not None:
                return [row]
            has_ngrams = table.subwords is not None and token == token.lower()
            if table.respeller.is_lower_case and not has_ngrams:
                return [id for word in self._splitter.split(token) for id in self._ids_of(word)]
        return self._unseen_ids(token)

    def _ids_of(self, word: str) -> list[int]:
        row = self._table.id_of(word)
        return self._unseen_ids(word) if row < 0 else [row]

    def _unseen_ids(self, word: str) -> list[int]:
        if self._table.subwords is None or not self._table.subwords.knows(word):
            return []
        return [self.unseen.setdefault(word, -1 - len(self.unseen))]


def _is_clean(token: str) -> bool:
    return token.isalnum() and token.islower() and unicodedata.is_normalized("NFKC", token)


def read_batches(
    source: Source, table: VectorTable, tokenizer: Tokenizer, respells: bool = True
) -> Iterable[Batch]:
    """Find the words of texts. With `respells`, unknown tokens are looked up in other spellings."""

    def read(texts: list[object], splitter: Tokenizer = tokenizer) -> Batch:
        unknown = _UnknownTokens(table, tokenizer, respells)
        return Batch(*read_words(table.reader(splitter), texts, unknown), list(unknown.unseen))

    texts, source = list_texts(source)
    if texts:
        return map_batches(read, texts, workers=1)
    corpus = _as_corpus(source, tokenizer)
    return _corpus_batches(corpus, read([[token] for token in corpus.vocabulary], _WHITESPACE))


def _as_corpus(source: Source, tokenizer: Tokenizer) -> Corpus:
    if not isinstance(source, Corpus):
        source = Corpus(as_texts(source), tokenizer=tokenizer)
    elif tokenizer != _WHITESPACE:  # which vectors of unknown origin have
        is_respelt = tokenizer.name == "words" and source.tokenizer == _WHITESPACE
        try:
            source = Corpus.of(source, tokenizer=tokenizer)
        except SettingError as error:  # its tokens may be right all the same
            if tokenizer.phrases or not is_respelt:
                warn(str(error))
    tokenizer._warn_if_other_edition(source.tokenizer)
    return source


def _corpus_batches(corpus: Corpus, types: Batch) -> Iterator[Batch]:
    """Replace each token by the words of its type, which is one text of `types`."""
    firsts = corpus.offsets.searchsorted(np.arange(0, corpus.token_count, _TOKENS_AT_ONCE))
    for first, last in pairwise([0, *firsts[1:], len(corpus)]):
        edges = corpus.offsets[first : last + 1]
        tokens = corpus.ids[edges[0] : edges[-1]]
        entries, starts = select_rows(types.offsets, tokens)
        yield Batch(types.ids[entries], starts[edges - edges[0]], types.unseen)


def document_frequencies(batches: Iterable[Batch], word_count: int) -> Int64s:
    """Count the texts that have each word of the vocabulary."""
    frequencies = np.zeros(word_count, np.int64)
    for ids, offsets, _ in batches:
        texts = row_ids(offsets)
        pairs = np.sort((texts * word_count + ids)[ids >= 0])
        np.add.at(frequencies, pairs[np.diff(pairs, prepend=-1) > 0] % word_count, 1)
    return frequencies


def frequency_weights(table: VectorTable, weighting: str) -> tuple[Float32s | None, float]:
    """Weigh each word and an unseen one by the counts, and so alike in every batch of texts."""
    check_choice("weighting", weighting, WEIGHTINGS)
    if weighting == "mean":
        return None, 1
    if table.count and not table.has_counts:
        warn(
            "these vectors have no counts, so the idf takes their words to be in the order of "
            "frequency: to learn it from texts, use fastlm.compat.SentenceVectorizer"
        )
    return table.frequency_idf


def weighted_means(
    table: VectorTable, batches: Iterable[Batch], weights: Float32s | None, unseen_weight: float
) -> Float32s:
    """Return the mean of each text's vectors. `weights` has one for each row, or all are 1."""

    def average(batch: Batch) -> Float32s:
        if not table.is_compressed:
            return table.word_rows.weighted_means(*batch, weights, unseen_weight)
        used, ids = np.unique(batch.ids, return_inverse=True)
        unseen = [batch.unseen[-1 - id] for id in used[used < 0].tolist()]
        decoded = WordRows(table.gather(used.clip(-1), unseen)[0], None)
        used_weights = np.full(len(used), unseen_weight, np.float32)
        used_weights[used >= 0] = 1 if weights is None else weights[used[used >= 0]]
        return decoded.weighted_means(ids.astype(np.int32), batch.offsets, [], used_weights, 0)

    means = list(map(average, batches))
    return means[0] if len(means) == 1 else np.concatenate(means)
