"""The collapsed Gibbs sampler for LDA (Griffiths and Steyvers, 2004).

The topic mixtures and the word distributions are integrated out, so the state is one topic z for
each token. A sweep redraws every token's topic from its full conditional. For word w in document d,

    p(z = k | the rest)  is proportional to  (n_dk + alpha_k) (n_wk + beta) / (n_k + V beta)

where n_dk is the document-topic count, n_wk the topic-word count and n_k the topic's total, all
without this token, and V is the size of the vocabulary.

For speed, a draw departs from this in two small ways. The counts lack the up to 31 other tokens
that are drawn in its batch, and n_k gets other threads' changes a little late.

This module allocates the state and drives the threads. The loop over the tokens is
`GibbsWorker.resample`, in `_native/topics/gibbs.pxi`.
"""

from functools import partial
from itertools import repeat

import numpy as np
from scipy.sparse import csr_matrix

from fastlm._base.arrays import Float64s, Int32s, aligned_zeros, padded
from fastlm._base.memory import require_memory
from fastlm._base.progress import ProgressBar
from fastlm._base.threads import map_in_threads
from fastlm._native.isa import kernels
from fastlm._native.topics.records import GibbsTask
from fastlm.models.lda.partition import count_shards, partition_tokens
from fastlm.models.lda.priors import DirichletMultinomial, Histogram, pad_priors
from fastlm.training.epochs import IdleWorkers

_WORK_AT_ONCE = 1 << 26  # tokens times padded topics, between two checks for Ctrl-C
_TOKEN_BYTES = 10  # its document, its word and its topic


class GibbsSampler:
    """A Markov chain that starts from uniformly random topics. `task` has its state.

    `fixed_counts`, as words x topics, are those of earlier tokens, which are not sampled again.
    """

    def __init__(
        self,
        counts: csr_matrix,
        topics: int,
        seed: int | list[int],
        threads: int,
        shards: int = 0,
        fixed_counts: Int32s | None = None,
    ) -> None:
        word_totals = counts.sum(axis=0, dtype=np.int64).A1
        self.tokens = int(word_totals.sum())
        require_memory(
            _TOKEN_BYTES * self.tokens + 4 * padded(topics) * sum(counts.shape),
            f"{topics:,} topics of {self.tokens:,} tokens in {counts.shape[0]:,} documents",
            "lower `topic_count`, or fit on a part of the documents and transform the rest",
        )
        shards = shards or count_shards(self.tokens, padded(topics), threads)
        self._threads = min(threads, shards)
        self._tiles = 2 * shards**2
        self._tiles_at_once = max(1, _WORK_AT_ONCE * self._tiles // (self.tokens * padded(topics)))
        self.task = GibbsTask(
            tiles=partition_tokens(counts, word_totals, shards, threads),
            assignments=np.empty(self.tokens, np.uint16),
            document_topic_counts=aligned_zeros(counts.shape[0], topics).view(np.int32),
            topic_word_counts=aligned_zeros(counts.shape[1], topics).view(np.int32),
            topic_count=topics,
            key=int(np.random.default_rng(seed).integers(2**64, dtype=np.uint64)),
        )
        if fixed_counts is not None:
            self.task.topic_word_counts[:, :topics] = fixed_counts
        self._document_lengths = Histogram.of_column(counts.sum(axis=1, dtype=np.int64).A1)
        chain = kernels().SharedGibbsState(self.task)
        self._chain = chain
        self._workers = IdleWorkers(lambda: kernels().GibbsWorker(chain))
        self._sweeps = 0
        self.sweep(1, np.ones(topics), 1.0)  # sweep 0 initialises the topics, and ignores priors

    def sweep(
        self, times: int, alphas: Float64s, beta: float, bar: ProgressBar | None = None
    ) -> None:
        """Resample the topic of every token, `times` times over."""
        self._sweeps += times
        self._chain.set_sweep_limit(self._sweeps, pad_priors(alphas), beta)
        threads = self._threads
        sample = partial(self._workers.call, lambda worker, tiles: worker.sample(tiles))
        # The scheduler decides which tiles a call gets. Spare calls keep all threads busy.
        calls = repeat(self._tiles_at_once, times * self._tiles // self._tiles_at_once + threads)
        for done in map(sample, calls) if threads == 1 else map_in_threads(sample, calls, threads):
            if bar is not None:
                bar.update(done)

    def statistics(self) -> tuple[DirichletMultinomial, DirichletMultinomial]:
        """Summarise the document-topic and the topic-word counts, for the priors and the loss."""
        n_dk = Histogram.of_matrix(self.task.document_topic_counts, self._threads)
        words = word_statistics(self.task.topic_word_counts, self._threads)
        return DirichletMultinomial(n_dk, self._document_lengths), words


def word_statistics(word_rows: Int32s, threads: int) -> DirichletMultinomial:
    counts, columns, frequencies = Histogram.of_matrix(word_rows, threads)
    n_wk = Histogram.of_column(counts, frequencies)  # one column, since beta is symmetric
    n_k = Histogram.of_column(np.bincount(columns, counts * frequencies).astype(np.int64))
    return DirichletMultinomial(n_wk, n_k, outcomes_per_value=len(word_rows))
