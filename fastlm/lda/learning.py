"""A run of the sampler: it learns the priors on the way, and stops when the topics have settled."""

import time
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from fastlm._base.checks import check_int, check_number
from fastlm._base.progress import progress_bar
from fastlm._base.threads import count_threads
from fastlm.lda.priors import LEAST_PRIOR, MOST_PRIOR
from fastlm.lda.sampler import Sampler
from fastlm.lda.topics import Topics
from fastlm.text.lexicon import WordSettings
from fastlm.training.epochs import Epoch

MAX_TOPICS = 2**16 - 1  # a token's topic takes 16 bits

_EPOCH = 10  # sweeps between two looks at the counts
_WARM_UP = 100  # sweeps with the first priors, but at most a quarter of all
_WINDOW = 5  # epochs, over which the loss is compared and the counts are averaged


@dataclass(frozen=True, kw_only=True)
class LdaSettings(WordSettings):
    topic_count: int
    sweeps: int
    tolerance: float
    alpha: float | None
    beta: float | None
    seed: int

    def __post_init__(self) -> None:
        super().__post_init__()
        check_int("topic_count", self.topic_count, 1, MAX_TOPICS)
        check_int("sweeps", self.sweeps, 1, 10**9)
        check_number("tolerance", self.tolerance, 0)
        check_int("seed", self.seed, 0, 2**64 - 1)
        for name, prior in (("alpha", self.alpha), ("beta", self.beta)):
            if prior is not None:
                check_number(name, prior, LEAST_PRIOR, MOST_PRIOR)


def learn(
    counts: csr_matrix, settings: LdaSettings, progress: bool
) -> tuple[Topics, tuple[Epoch, ...]]:
    """Return the topics of a matrix of int32 counts, the largest first, and the run's history."""
    size, sweeps = int(settings.topic_count), int(settings.sweeps)
    sampler = Sampler(counts, size, settings.seed, count_threads(settings.workers))
    alpha, beta = _first_priors(sampler.size, counts, size)
    alphas, betas = (
        np.full(size, float(settings.alpha or alpha)),
        np.array([settings.beta or beta], float),
    )
    history: list[Epoch] = []
    warm_up, done, samples = min(_WARM_UP, sweeps // 4), 0, 0
    sums = np.zeros((counts.shape[1], size), np.float32)
    total = sweeps * sampler.size
    with progress_bar("sampling", total=total, unit="tokens", show=progress) as bar:
        while done < sweeps:
            started, step = time.perf_counter(), min(_EPOCH, sweeps - done)
            sampler.sweep(step, alphas, betas[0], bar)
            done += step
            documents, words = sampler.draws()
            if done >= warm_up:
                alphas = alphas if settings.alpha else documents.improve(alphas)
                betas = betas if settings.beta else words.improve(betas)
            loss = -(documents.log_evidence(alphas) + words.log_evidence(betas)) / sampler.size
            history.append(Epoch(loss, step * sampler.size, time.perf_counter() - started))
            bar.set_postfix_str(f"sweep {done} loss {loss:.4f}", refresh=False)
            if sweeps - done < min(_WINDOW * _EPOCH, sweeps / 4):
                sums += sampler.task.word_counts[:, :size]
                samples += 1
            elif _has_settled(history[warm_up // _EPOCH :], settings.tolerance):
                sweeps = min(sweeps, done + _WINDOW * _EPOCH)
                bar.total = sweeps * sampler.size
    order = np.argsort(-sums.sum(axis=0, dtype=np.float64), kind="stable")
    means = np.ascontiguousarray(sums[:, order] / samples, np.float32)
    return Topics(means, alphas[order], float(betas[0])), tuple(history)


def _first_priors(tokens: int, counts: csr_matrix, size: int) -> tuple[float, float]:
    """Start broad: tokens then move freely, and the topics that form fit better in the end.

    Yet the priors must weigh little beside a document's or a topic's tokens, or none would form.
    """
    length = tokens / np.count_nonzero(np.diff(counts.indptr))
    beta = tokens / (size * counts.shape[1]) / 20
    return min(length / 6, 25) / size, min(max(beta, 0.01), 0.1)


def _has_settled(history: list[Epoch], tolerance: float) -> bool:
    """Compare the mean loss of the last window with that of the one before."""
    if not tolerance or len(history) < 2 * _WINDOW:
        return False
    before, last = np.reshape([epoch.loss for epoch in history[-2 * _WINDOW :]], (2, -1)).mean(1)
    return before - last < tolerance
