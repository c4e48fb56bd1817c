"""Sentence vectors: means of word vectors, plain or weighted by idf.

Like SIF weighting (Arora, Liang and Ma, 2017), the idf can come from word frequencies alone. The
formula is another, and no common component is removed.
"""

import numpy as np
from scipy.sparse import csr_matrix

from fastlm._base.arrays import Float32s
from fastlm._base.checks import check_choice
from fastlm._base.errors import SettingError
from fastlm._base.warning import warn
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.count_matrix import count_matrix, document_frequencies
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.text.weighting import IDF

WEIGHTINGS = ("mean", "idf")

_TOKENS_PER_DOCUMENT = 100


def as_corpus(source: Source, tokenizer: TokenizerLike) -> Corpus:
    if not isinstance(source, Corpus):
        source = Corpus(as_texts(source), tokenizer=tokenizer)
    elif Tokenizer.of(tokenizer) != Tokenizer.of(None):  # which vectors of unknown origin have
        try:
            source = Corpus.of(source, tokenizer=tokenizer)
        except SettingError as error:  # its tokens may be right all the same
            warn(str(error))
    Tokenizer.of(tokenizer)._warn_if_other_edition(source.tokenizer)
    return source


def count_words(corpus: Corpus, words: Vocabulary) -> csr_matrix:
    return count_matrix(corpus, words, np.float32)


def idf_weights(counts: csr_matrix, weighting: str) -> Float32s:
    """Weigh each word by the documents that these `counts` have."""
    check_choice("weighting", weighting, WEIGHTINGS)
    idf = IDF["smooth" if weighting == "idf" else "none"]
    return idf(document_frequencies(counts), counts.shape[0], np.log).astype(np.float32)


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
