"""The schedule of a fit, around the Gibbs sampler.

1. Burn in one or more chains with fixed, broad priors, and keep the one with the lowest loss.
2. Go on sampling. After each epoch of 10 sweeps, re-estimate the priors by Minka's fixed point.
3. Stop five epochs after the loss, which is -log p(words, topics) per token, has converged, or else
   at the limit of `sweeps`. Either way, the topics are the mean of the topic-word counts of the
   last five epochs, or of those in the last quarter of a fit that has under 200 sweeps.

An update samples only the new tokens. The earlier topic-word counts stay in the sampler as a prior,
as in online LDA (AlSumait, Barbará and Domeniconi, 2008), so the topics keep their numbers.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from fastlm._base.arrays import Float32s, Float64s, Int32s, padded
from fastlm._base.errors import InputError
from fastlm._base.progress import ProgressBar, progress_bar
from fastlm._base.threads import count_threads
from fastlm.models.lda.sampler import GibbsSampler, word_statistics
from fastlm.models.lda.settings import LdaSettings
from fastlm.models.lda.topics import Topics
from fastlm.text.bags import MAX_COUNT
from fastlm.training.epochs import Epoch

_EPOCH_SWEEPS = 10
_BURN_IN_SWEEPS = 100
_PHASES = 4  # the burn-in and the averaging each take at most one such part of the sweeps
_MIN_TOKENS_FOR_PRIORS = 1000  # with fewer, the priors run away until one topic takes all
_AVERAGED_EPOCHS = 5  # of the loss when it is compared, and of the final counts
# A chain may merge two topics for good and split another. Small jobs can afford to try several.
_MAX_RESTARTS = 8
_RESTART_BUDGET = 1 << 25  # tokens times padded topics

# Broad initial priors let tokens move freely, and the topics that form fit better in the end. Yet
# the priors must weigh little beside a document's or a topic's tokens, or no topic would form.
_TOKENS_PER_ALPHA = 6
_MAX_ALPHA_SUM = 25
_TOKENS_PER_BETA = 20
_MIN_BETA = 0.01
_MAX_BETA = 0.1


class Prior(NamedTuple):
    """What is known before a fit. A Dirichlet prior that is None is learnt."""

    alphas: Float64s | None = None
    beta: float | None = None
    counts: Float32s | None = None  # words x topics


def round_at_random(values: NDArray[np.floating], seed: int) -> Int32s:
    """Round up or down, so that the expected result is the value itself."""
    whole = np.floor(values)
    is_up = np.random.default_rng(seed).random(values.shape, np.float32) < values - whole
    return whole.astype(np.int32, order="C") + np.ascontiguousarray(is_up)


class _Chain:
    """A sampler from one random start, with its current priors and its history."""

    def __init__(
        self,
        counts: csr_matrix,
        settings: LdaSettings,
        restart: int,
        prior: Prior,
        fixed: Int32s | None,
    ) -> None:
        topics = int(settings.topic_count)
        threads = count_threads(settings.workers)
        self.sampler = GibbsSampler(counts, topics, [settings.seed, restart], threads, 0, fixed)
        mean_length = self.sampler.tokens / np.count_nonzero(np.diff(counts.indptr))
        alpha = min(mean_length / _TOKENS_PER_ALPHA, _MAX_ALPHA_SUM) / topics
        beta = self.sampler.tokens / (topics * counts.shape[1]) / _TOKENS_PER_BETA
        self.alphas = np.full(topics, float(settings.alpha or alpha))
        self.beta = np.full(1, float(settings.beta or np.clip(beta, _MIN_BETA, _MAX_BETA)))
        self.learns_alphas = settings.alpha is None and prior.alphas is None
        self.learns_beta = settings.beta is None and prior.beta is None
        self.sweeps = 0
        self.history: list[Epoch] = []
        self.earlier = None if fixed is None else word_statistics(fixed, threads)
        if fixed is not None:  # the topics have formed, and need no broad priors
            self.adopt(prior)

    def adopt(self, prior: Prior) -> None:
        if prior.alphas is not None:
            self.alphas = prior.alphas
        if prior.beta is not None:
            self.beta = np.full(1, prior.beta)

    def run_epoch(self, last_sweep: int, bar: ProgressBar, update_priors: bool) -> None:
        started = time.perf_counter()
        sweeps = min(_EPOCH_SWEEPS, last_sweep - self.sweeps)
        self.sampler.sweep(sweeps, self.alphas, self.beta[0], bar)
        self.sweeps += sweeps
        documents, words = self.sampler.statistics()
        if update_priors and self.learns_alphas:
            self.alphas = documents.minka_fixed_point(self.alphas)
        if update_priors and self.learns_beta:
            self.beta = words.minka_fixed_point(self.beta)
        log_joint = documents.log_likelihood(self.alphas) + words.log_likelihood(self.beta)
        if self.earlier is not None:
            log_joint -= self.earlier.log_likelihood(self.beta)
        loss = -log_joint / self.sampler.tokens
        seconds = time.perf_counter() - started
        self.history.append(Epoch(loss, sweeps * self.sampler.tokens, seconds))
        bar.set_postfix_str(f"sweep {self.sweeps} loss {loss:.4f}", refresh=False)

    def burn_in(self, sweeps: int, bar: ProgressBar) -> "_Chain":
        while self.sweeps < sweeps:
            self.run_epoch(sweeps, bar, update_priors=False)
        return self


def fit_lda(
    counts: csr_matrix,
    settings: LdaSettings,
    show: bool,
    given: Prior | None = None,
    observe: Callable[[Topics, int], None] | None = None,
) -> tuple[Topics, list[Epoch]]:
    """Return the topics of a matrix of whole counts, and the history.

    The largest topic comes first, unless a prior is `given`, whose order they keep. After
    the burn-in, `observe` gets the topics of each epoch but the last, and the sweeps so far.
    """
    prior = given or Prior()
    counts = sampler_counts(counts, prior.counts)
    fixed = None if prior.counts is None else round_at_random(prior.counts, settings.seed)
    topics = int(settings.topic_count)
    last_sweep = int(settings.sweeps)
    tokens = int(counts.sum(dtype=np.int64))
    burn_in = min(_BURN_IN_SWEEPS, last_sweep // (_PHASES * _EPOCH_SWEEPS) * _EPOCH_SWEEPS)
    affordable = max(1, min(_MAX_RESTARTS, _RESTART_BUDGET // (tokens * padded(topics))))
    restarts = int(settings.starts or affordable) if burn_in and fixed is None else 1
    total = ((restarts - 1) * burn_in + last_sweep) * tokens

    def topics_of(sampled: NDArray[Any]) -> Topics:
        sizes = sampled.sum(axis=0, dtype=np.float64)
        order = np.arange(topics) if given else np.argsort(-sizes, kind="stable")
        means = np.ascontiguousarray(sampled[:, order], np.float32)
        if fixed is not None:
            means = (means - fixed.astype(np.float32)).clip(0) + prior.counts  # undo the rounding
        return Topics(means, chain.alphas[order], float(chain.beta[0]))

    with progress_bar("sampling", total=total, unit="tokens", show=show) as bar:
        chains = (
            _Chain(counts, settings, n, prior, fixed).burn_in(burn_in, bar) for n in range(restarts)
        )
        # The loss is noisy, so the last two epochs decide.
        chain = min(chains, key=lambda chain: sum(epoch.loss for epoch in chain.history[-2:]))
        chain.adopt(prior)
        sums = np.zeros((counts.shape[1], topics), np.float32)
        samples = 0
        while chain.sweeps < last_sweep:
            chain.run_epoch(last_sweep, bar, update_priors=tokens >= _MIN_TOKENS_FOR_PRIORS)
            if last_sweep - chain.sweeps < min(
                _AVERAGED_EPOCHS * _EPOCH_SWEEPS, last_sweep / _PHASES
            ):
                sums += chain.sampler.task.topic_word_counts[:, :topics]
                samples += 1
            elif _has_converged(chain.history[burn_in // _EPOCH_SWEEPS :], settings.tolerance):
                last_sweep = min(last_sweep, chain.sweeps + _AVERAGED_EPOCHS * _EPOCH_SWEEPS)
                bar.total = ((restarts - 1) * burn_in + last_sweep) * tokens
            if observe is not None and chain.sweeps < last_sweep:
                observe(topics_of(chain.sampler.task.topic_word_counts[:, :topics]), chain.sweeps)
    return topics_of(sums / samples), chain.history


def sampler_counts(counts: csr_matrix, earlier: Float32s | None = None) -> csr_matrix:
    """Return the matrix in int32, after checking that the sampler's sums will fit in that."""
    word_totals = counts.sum(axis=0).A1
    if earlier is not None:
        word_totals = word_totals + np.ceil(earlier.max(axis=1)).astype(np.float64)
    if max(word_totals.max(), counts.sum(axis=1).max()) > MAX_COUNT:
        raise InputError(f"a word or a document has over {MAX_COUNT:,} tokens")
    counts = counts.astype(np.int32, copy=False)
    counts.sort_indices()
    return counts


def _has_converged(history: list[Epoch], tolerance: float) -> bool:
    """Compare the mean loss of the last few epochs with that of as many before them."""
    if not tolerance or len(history) < 2 * _AVERAGED_EPOCHS:
        return False
    losses = [epoch.loss for epoch in history[-2 * _AVERAGED_EPOCHS :]]
    before, last = np.reshape(losses, (2, -1)).mean(1)
    return before - last < tolerance
