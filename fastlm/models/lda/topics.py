"""Using fitted topics: CVB0 fold-in of documents, and held-out likelihood."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from fastlm._base.arrays import Float32s, Float64s, Int64s, aligned_zeros, padded
from fastlm._base.memory import require_memory
from fastlm._native.isa import kernels
from fastlm.text.count_matrix import largest_first, map_row_blocks, row_arrays
from fastlm.text.weighting import SparseRows

_CVB0_MAX_PASSES = 100
_CVB0_TOLERANCE = 1e-3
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

    def top_words(self, topn: int) -> Int64s:
        """Return a row of word ids for each topic, the likeliest first."""
        return np.array([largest_first(row, topn) for row in self.phi])

    def fold_in(self, counts: csr_matrix, workers: int) -> Float64s:
        """Return theta, each document's topic proportions, by CVB0. No row depends on another."""
        documents = counts.shape[0]
        topics = len(self.alphas)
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

        map_row_blocks(infer, counts.indptr, _block_entries(topics), workers)
        return theta

    def log_likelihood(self, counts: csr_matrix, theta: Float64s, workers: int) -> float:
        """Return the sum over all tokens of log sum_k theta_dk phi_kw."""
        phi = self._scaled_phi[:, : len(self.alphas)]
        return mixture_log_likelihood(counts, theta, phi, np.log(self._scales), workers)


def mixture_log_likelihood(
    counts: csr_matrix, theta: Float64s, rows: NDArray[Any], log_scales: Float64s, workers: int
) -> float:
    """Sum log sum_k theta_dk phi_kw over all tokens, where phi_kw is `rows[w, k]` times a scale."""

    def score(documents: slice) -> float:
        values, words, offsets = row_arrays(counts, documents)
        mixed = np.einsum("ij,ij->i", SparseRows(offsets).broadcast(theta[documents]), rows[words])
        return float((values * (np.log(mixed) + log_scales[words])).sum())

    return sum(map_row_blocks(score, counts.indptr, _block_entries(theta.shape[1]), workers))


def _block_entries(topics: int) -> int:
    return max(1, _WORK_AT_ONCE // padded(topics))
