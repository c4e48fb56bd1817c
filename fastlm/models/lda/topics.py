"""Using fitted topics: CVB0 fold-in of documents, held-out likelihood, and NPMI coherence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_matrix, csr_matrix

from fastlm._base.arrays import Float32s, Float64s, Int64s, aligned_zeros, padded
from fastlm._base.memory import require_memory
from fastlm._native.isa import kernels
from fastlm.text.count_matrix import largest_first, map_row_blocks, row_arrays
from fastlm.text.weighting import SparseRows

_CVB0_MAX_PASSES, _CVB0_TOLERANCE = 100, 1e-3
_WORK_AT_ONCE = 1 << 21  # a matrix's entries times the padded topics
_UNCHECKED_VALUES = 1 << 20  # asking for the memory limit takes longer than a short document


@dataclass(frozen=True, eq=False)
class Topics:
    counts: Float32s  # the topic-word counts, as words x topics, averaged over several samples
    alphas: Float64s
    beta: float

    @cached_property
    def phi(self) -> Float64s:
        """p(word | topic), as topics x words."""
        phi = self.counts.T.astype(np.float64, order="C")
        phi += self.beta
        phi /= phi.sum(axis=1, keepdims=True)
        return phi

    @cached_property
    def _scales(self) -> Float64s:
        return self.phi.sum(axis=0)

    @cached_property
    def _scaled_phi(self) -> Float32s:
        """Words x topics. Each row is scaled to sum to 1, so that its products do not underflow."""
        rows = aligned_zeros(*self.counts.shape)
        rows[:, : len(self.alphas)] = (self.phi / self._scales).T
        return rows

    @cached_property
    def _block_entries(self) -> int:
        return max(1, _WORK_AT_ONCE // padded(len(self.alphas)))

    def top_words(self, topn: int) -> Int64s:
        """Return a row of word ids for each topic, the likeliest first."""
        return np.array([largest_first(row, topn) for row in self.phi])

    def fold_in(self, counts: csr_matrix, workers: int) -> Float64s:
        """Return theta, each document's topic proportions, by CVB0. No row depends on another."""
        documents, topics = counts.shape[0], len(self.alphas)
        if documents * topics > _UNCHECKED_VALUES:
            what = f"{topics:,} topics for {documents:,} documents"
            require_memory(8 * documents * topics, what, "give fewer documents at a time")
        theta = np.empty((documents, topics))
        phi = self._scaled_phi
        fold_in = kernels().cvb0_fold_in

        def infer(rows: slice) -> None:
            values, words, offsets = row_arrays(counts, rows)
            block = values.astype(np.float32), words, offsets
            fold_in(*block, phi, self.alphas, theta[rows], _CVB0_MAX_PASSES, _CVB0_TOLERANCE)

        map_row_blocks(infer, counts.indptr, self._block_entries, workers)
        return theta

    def log_likelihood(self, counts: csr_matrix, theta: Float64s, workers: int) -> float:
        """Return the sum over all tokens of log sum_k theta_dk phi_kw."""
        phi = self._scaled_phi[:, : len(self.alphas)]

        def score(rows: slice) -> float:
            values, words, offsets = row_arrays(counts, rows)
            mixed = np.einsum("ij,ij->i", SparseRows(offsets).broadcast(theta[rows]), phi[words])
            return float((values * np.log(mixed * self._scales[words])).sum())

        return sum(map_row_blocks(score, counts.indptr, self._block_entries, workers))


def npmi_coherence(counts: csr_matrix, top_words: Int64s) -> Float64s:
    """Return the mean NPMI of the pairs in each row of `top_words` (Lau, Newman and Baldwin, 2014).

    Normalised pointwise mutual information is log(p(a) p(b)) / log p(a, b) - 1, where p is the
    fraction of the documents that contain the words. Words that never co-occur score -1. A pair
    scores 0 if no document has one of its words, or if all have both.
    """
    words, inverse = np.unique(top_words, return_inverse=True)
    contains = (counts[:, words] > 0).astype(np.int64).tocsc()
    columns = inverse.reshape(top_words.shape)
    a, b = np.triu_indices(top_words.shape[1], 1)
    step = max(1, _WORK_AT_ONCE // max(counts.shape[0], top_words.shape[1] ** 2))
    means = []
    for start in range(0, len(columns), step):
        p = _joint_frequencies(contains, columns[start : start + step]) / counts.shape[0]
        independent = p[:, a, a] * p[:, b, b]
        with np.errstate(divide="ignore", invalid="ignore"):
            npmi = np.log(independent) / np.log(p[:, a, b]) - 1
        means.append(np.where((independent > 0) & (independent < 1), npmi, 0).mean(axis=1))
    return np.concatenate(means)


def _joint_frequencies(contains: csc_matrix, columns: Int64s) -> Int64s:
    """Count the documents that have both of each pair in each row of `columns`.

    Each topic gets a copy of the documents, so that one block-diagonal product serves them all.
    """
    topics, topn = columns.shape
    documents = contains.shape[0]
    taken = contains[:, columns.ravel()]
    rows = taken.indices + np.repeat(np.arange(topics) * documents, np.diff(taken.indptr[::topn]))
    blocks = csc_matrix((taken.data, rows, taken.indptr), (topics * documents, columns.size))
    both = (blocks.T @ blocks).tocoo()
    frequencies = np.zeros((columns.size, topn), np.int64)
    frequencies[both.row, both.col % topn] = both.data
    return frequencies.reshape(topics, topn, topn)
