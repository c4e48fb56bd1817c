"""Sentence vectors: means of word vectors, plain or weighted by idf.

Like SIF weighting (Arora, Liang and Ma, 2017), the idf can come from word frequencies alone. The
formula is another, and no common component is removed.
"""

import unicodedata
from itertools import chain, filterfalse, pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from fastlm._base.arrays import Float32s
from fastlm._base.checks import check_choice
from fastlm._base.errors import SettingError
from fastlm._base.warning import warn
from fastlm._native.text import strings
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.count_matrix import count_matrix, document_frequencies
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.text.weighting import IDF
from fastlm.vectors.vector_table import VectorTable

WEIGHTINGS = ("mean", "idf")

_TOKENS_PER_DOCUMENT = 100


class WordCounts(NamedTuple):
    """Words with their vectors, and how often each text has each."""

    words: Vocabulary
    matrix: Float32s
    counts: csr_matrix


def as_corpus(source: Source, tokenizer: Tokenizer) -> Corpus:
    if not isinstance(source, Corpus):
        source = Corpus(as_texts(source), tokenizer=tokenizer)
    elif tokenizer != Tokenizer("whitespace"):  # which vectors of unknown origin have
        is_respelt = tokenizer.name == "words" and source.tokenizer == Tokenizer("whitespace")
        try:
            source = Corpus.of(source, tokenizer=tokenizer)
        except SettingError as error:  # its tokens may be right all the same
            if tokenizer.phrases or not is_respelt:
                warn(str(error))
    tokenizer._warn_if_other_edition(source.tokenizer)
    return source


def count_words(corpus: Corpus, table: VectorTable, tokenizer: Tokenizer | None) -> WordCounts:
    """Count the words that have a vector. Given their `tokenizer`, unknown tokens are respelt."""
    types = corpus.vocabulary
    rows = types.ids_in(table.vocabulary)
    unknown = types.take(np.flatnonzero(rows < 0))
    respelt = {} if tokenizer is None else _respell(unknown, table, tokenizer)
    if not respelt:
        words, matrix = table.vectors_for_types(types)
        ids = rows if words is table.vocabulary else None
        return WordCounts(words, matrix, count_matrix(corpus, words, np.float32, ids=ids))
    tokens = Vocabulary.of(list(respelt))
    pieces = list(chain.from_iterable(respelt.values()))
    kept = types.take(np.flatnonzero(types.ids_in(tokens) < 0))
    words, matrix = table.vectors_for_types(kept.plus(Vocabulary.of(list(dict.fromkeys(pieces)))))
    ids = rows if words is table.vocabulary else None
    # A row for each token, which counts its words.
    piece_rows = np.repeat(np.arange(len(tokens)), list(map(len, respelt.values())))
    columns = np.array([words.index.get(piece, -1) for piece in pieces], np.int64)
    cells = piece_rows[columns >= 0], columns[columns >= 0]
    token_words = csr_matrix((np.ones(len(cells[0]), np.float32), cells), (len(tokens), len(words)))
    counts = count_matrix(corpus, words, np.float32, ids=ids)
    counts += count_matrix(corpus, tokens, np.float32) @ token_words
    return WordCounts(words, matrix, counts)


def _respell(unknown: Vocabulary, table: VectorTable, tokenizer: Tokenizer) -> dict[str, list[str]]:
    """Give `unknown` tokens another spelling or else, among lower-case words, split them."""
    if unknown.integer or tokenizer.name not in ("whitespace", "words"):
        return {}
    respelt = {}
    to_split = []
    for token in filterfalse(_is_clean, unknown.words):
        if (spelling := table.respeller.find(token)) is not None:
            respelt[token] = [spelling]
        elif table.respeller.is_lower_case and (table.subwords is None or token != token.lower()):
            to_split.append(token)  # n-grams serve the others
    if to_split:
        splitter = tokenizer if tokenizer.name == "words" else Tokenizer("words")
        respelt.update(zip(to_split, _split_each(to_split, splitter), strict=True))
    return respelt


def _split_each(texts: list[str], tokenizer: Tokenizer) -> list[list[str]]:
    """Split short texts in one scan, which takes less time to start than a `Corpus` does."""
    block = tokenizer._scan("".join(text.replace("\n", " ") + "\n" for text in texts))
    words = strings.unpack(*block.words.arrays()[:2])
    tokens = [words[i] for i in block.token_ids().tolist()]
    return [tokens[start:end] for start, end in pairwise([0, *block.sentence_ends().tolist()])]


def _is_clean(token: str) -> bool:
    return token.isalnum() and token.islower() and unicodedata.is_normalized("NFKC", token)


def idf_weights(
    counted: WordCounts, known: Vocabulary, weighting: str
) -> tuple[Float32s, np.float32]:
    """Weigh each `known` word by the texts that have it. Also weigh a word that none has."""
    check_choice("weighting", weighting, WEIGHTINGS)
    idf = IDF["smooth" if weighting == "idf" else "none"]
    columns = known.ids_in(counted.words)  # -1 picks the 0 that is appended
    frequencies = np.append(document_frequencies(counted.counts), 0)[np.append(columns, -1)]
    weights = idf(frequencies, counted.counts.shape[0], np.log).astype(np.float32)
    return weights[:-1], weights[-1]


def frequency_weights(words: Vocabulary, known: Vocabulary, weighting: str) -> Float32s:
    """Weigh `words` by the counts of the `known` ones, and so alike in every batch of texts.

    The idf is that of documents of 100 tokens, drawn from those counts.
    """
    check_choice("weighting", weighting, WEIGHTINGS)
    if weighting == "mean" or not len(known):
        return np.ones(len(words), np.float32)
    counts = known.counts.astype(np.float64)
    if not counts.any():
        warn(
            "these vectors have no counts, so the idf takes their words to be in the order of "
            "frequency: to learn it from texts, use fastlm.compat.SentenceVectorizer"
        )
        counts = 1 / np.arange(1, len(known) + 1)  # Zipf's law
    rarest = counts[counts > 0].min()  # stands in for words that were never counted
    frequencies = np.maximum(np.append(counts, 0)[words.ids_in(known)], rarest) / counts.sum()
    return (1 - np.log(-np.expm1(-_TOKENS_PER_DOCUMENT * frequencies))).astype(np.float32)


def weighted_means(matrix: Float32s, counts: csr_matrix, weights: Float32s) -> Float32s:
    weighted = counts.copy()
    weighted.data *= weights[weighted.indices]
    totals = np.asarray(weighted.sum(axis=1))
    return (weighted @ matrix) / np.where(totals > 0, totals, 1)
