"""Sentence vectors: weighted means of word vectors."""

import numpy as np
from scipy.sparse import csr_matrix

from fastlm._base.checks import check_choice
from fastlm.counts.matrix import count_matrix, document_frequencies
from fastlm.counts.weighting import IDF
from fastlm.text.corpus import Corpus
from fastlm.text.sources import Source
from fastlm.text.tokenizers import TokenizerLike
from fastlm.vectors.neighbours import Matrix
from fastlm.vectors.table import VectorTable

WEIGHTINGS = ("mean", "idf")


def count_known_words(
    vectors: VectorTable, source: Source, tokenizer: TokenizerLike | None = None
) -> csr_matrix:
    if not isinstance(source, Corpus):
        source = Corpus(source, tokenizer=tokenizer or vectors.tokenizer)
    return count_matrix(source, vectors.vocabulary, np.float32)


def word_weights(counts: csr_matrix, weighting: str) -> Matrix:
    check_choice("weighting", weighting, WEIGHTINGS)
    idf = IDF["smooth" if weighting == "idf" else "none"]
    return idf(document_frequencies(counts), counts.shape[0], np.log).astype(np.float32)


def weighted_means(vectors: VectorTable, counts: csr_matrix, weights: Matrix) -> Matrix:
    weighted = counts.copy()
    weighted.data *= weights[weighted.indices]
    totals = np.asarray(weighted.sum(axis=1))
    return (weighted @ vectors.matrix) / np.where(totals > 0, totals, 1)
