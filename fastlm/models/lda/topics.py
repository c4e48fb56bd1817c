"""Learnt topics, and what they make of documents."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix

from fastlm._base.arrays import Float32s, Float64s
from fastlm._base.memory import aligned_zeros, padded, require_memory
from fastlm._base.threads import map_in_threads
from fastlm._native.isa import kernels
from fastlm.io.container import Contents
from fastlm.models.lda.priors import LEAST_PRIOR, MOST_PRIOR, pad
from fastlm.text.count_matrix import cut_evenly

_PASSES, _TOLERANCE = 100, 1e-3
_WORK_AT_ONCE = 1 << 21  # a matrix's entries times the topics


@dataclass(frozen=True, eq=False)
class Topics:
    counts: Float32s  # words x topics: the tokens, as a mean over some sweeps
    alphas: Float64s
    beta: float

    @cached_property
    def sizes(self) -> Float64s:
        return self.counts.sum(axis=0, dtype=np.float64)

    @cached_property
    def chances(self) -> Float64s:
        """Topics x words."""
        chances = self.counts.T.astype(np.float64, order="C")
        chances += self.beta
        chances /= chances.sum(axis=1, keepdims=True)
        return chances

    @cached_property
    def _rows(self) -> Float32s:
        """Each word's chances, scaled to sum to 1 so that products with them stay in range."""
        rows = aligned_zeros(*self.counts.shape)
        rows[:, : len(self.alphas)] = (self.chances / self.chances.sum(axis=0)).T
        return rows

    def shares(self, counts: csr_matrix, threads: int) -> Float64s:
        """Return each document's expected shares of the topics. No row depends on another."""
        size = len(self.alphas)
        what = f"{size:,} topics for {counts.shape[0]:,} documents"
        require_memory(8 * counts.shape[0] * size, what, "give fewer documents at a time")
        shares, rows, alphas = np.empty((counts.shape[0], size)), self._rows, pad(self.alphas)

        def infer(part: slice) -> None:
            own = counts[part]
            expected = np.zeros((own.shape[0], padded(size)), np.float32)
            entries = own.indptr.astype("i8"), own.indices.astype("i4"), own.data.astype("f4")
            kernels().expect_topics(*entries, rows, alphas, expected, _PASSES, _TOLERANCE)
            weights = np.maximum(expected[:, :size], 0) + self.alphas
            shares[part] = weights / weights.sum(axis=1, keepdims=True)

        list(map_in_threads(infer, self._parts(counts), threads))
        return shares

    def log_likelihood(self, counts: csr_matrix, shares: Float64s, threads: int) -> float:
        """Return that of all tokens, given each document's shares."""
        rows, scales = self._rows[:, : len(self.alphas)], self.chances.sum(axis=0)

        def score(part: slice) -> float:
            own = counts[part].tocoo()
            mixed = np.einsum("ij,ij->i", shares[part][own.row], rows[own.col])
            return float((own.data * np.log(mixed * scales[own.col])).sum())

        return sum(map_in_threads(score, self._parts(counts), threads))

    def _parts(self, counts: csr_matrix) -> list[slice]:
        return cut_evenly(counts.indptr, max(1, _WORK_AT_ONCE // padded(len(self.alphas))))

    def store(self, contents: Contents) -> None:
        contents.arrays.update(topic_counts=self.counts, alphas=self.alphas)
        contents.facts["beta"] = self.beta

    @staticmethod
    def restore(contents: Contents, words: int, topics: int) -> "Topics":
        counts = contents.array("topic_counts", np.float32, words, topics)
        priors = np.append(contents.array("alphas", np.float64, topics), contents.facts["beta"])
        if not (counts.min() >= 0 and 0 < counts.max() <= 2**31):
            raise ValueError("a topic's count is out of range")
        if not LEAST_PRIOR <= priors.min() <= priors.max() <= MOST_PRIOR:
            raise ValueError("a prior is out of range")
        return Topics(counts, priors[:-1], float(priors[-1]))
