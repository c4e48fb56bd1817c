"""Using fitted topics: CVB0 fold-in of documents, held-out likelihood, and NPMI coherence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix

from fastlm._base.arrays import Float32s, Float64s, Int64s, aligned_zeros, padded
from fastlm._base.memory import require_memory
from fastlm._native.isa import kernels
from fastlm.models.lda.priors import pad_priors
from fastlm.text.count_matrix import map_row_blocks

_CVB0_MAX_PASSES, _CVB0_TOLERANCE = 100, 1e-3
_WORK_AT_ONCE = 1 << 21  # a matrix's entries times the padded topics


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
    def _scaled_phi(self) -> Float32s:
        """Words x topics. Each row is scaled to sum to 1, so that its products do not underflow."""
        rows = aligned_zeros(*self.counts.shape)
        rows[:, : len(self.alphas)] = (self.phi / self.phi.sum(axis=0)).T
        return rows

    @property
    def _block_entries(self) -> int:
        return max(1, _WORK_AT_ONCE // padded(len(self.alphas)))

    def fold_in(self, counts: csr_matrix, threads: int) -> Float64s:
        """Return theta, each document's topic proportions, by CVB0. No row depends on another."""
        documents, topics = counts.shape[0], len(self.alphas)
        what = f"{topics:,} topics for {documents:,} documents"
        require_memory(8 * documents * topics, what, "give fewer documents at a time")
        theta = np.empty((documents, topics))
        phi, alphas = self._scaled_phi, pad_priors(self.alphas)

        def infer(rows: slice) -> None:
            block = counts[rows]
            expected = np.zeros((block.shape[0], padded(topics)), np.float32)
            csr = block.indptr.astype("i8"), block.indices.astype("i4"), block.data.astype("f4")
            kernels().cvb0_fold_in(*csr, phi, alphas, expected, _CVB0_MAX_PASSES, _CVB0_TOLERANCE)
            weights = np.maximum(expected[:, :topics], 0) + self.alphas
            theta[rows] = weights / weights.sum(axis=1, keepdims=True)

        map_row_blocks(infer, counts.indptr, self._block_entries, threads)
        return theta

    def log_likelihood(self, counts: csr_matrix, theta: Float64s, threads: int) -> float:
        """Return the sum over all tokens of log sum_k theta_dk phi_kw."""
        phi, scales = self._scaled_phi[:, : len(self.alphas)], self.phi.sum(axis=0)

        def score(rows: slice) -> float:
            block = counts[rows].tocoo()
            mixed = np.einsum("ij,ij->i", theta[rows][block.row], phi[block.col])
            return float((block.data * np.log(mixed * scales[block.col])).sum())

        return sum(map_row_blocks(score, counts.indptr, self._block_entries, threads))


def npmi_coherence(counts: csr_matrix, top_words: Int64s) -> Float64s:
    """Return the mean NPMI of the pairs in each row of `top_words` (Lau, Newman and Baldwin, 2014).

    Normalised pointwise mutual information is log(p(a) p(b)) / log p(a, b) - 1, where p is the
    fraction of the documents that contain the words. Words that never co-occur score -1. A pair
    scores 0 if no document has one of its words, or if all have both.
    """
    words, inverse = np.unique(top_words, return_inverse=True)
    contains = (counts[:, words] > 0).astype(np.int64).tocsc()
    a, b = np.triu_indices(top_words.shape[1], 1)
    means = []
    for topic in inverse.reshape(top_words.shape):
        p = (contains[:, topic].T @ contains[:, topic]).toarray() / counts.shape[0]
        independent = p[a, a] * p[b, b]
        with np.errstate(divide="ignore", invalid="ignore"):
            npmi = np.log(independent) / np.log(p[a, b]) - 1
        means.append(np.where((independent > 0) & (independent < 1), npmi, 0).mean())
    return np.array(means)
