"""A run of the sampler: it learns the priors on the way, and stops when the topics have settled."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from fastlm._base.memory import padded
from fastlm._base.progress import progress_bar
from fastlm._base.settings import MAX_SEED, setting
from fastlm._base.threads import count_threads
from fastlm.models.lda.priors import LEAST_PRIOR, MOST_PRIOR
from fastlm.models.lda.sampler import Sampler
from fastlm.models.lda.topics import Topics
from fastlm.text.vocab.lexicon import WordSettings
from fastlm.training.epochs import Epoch

MAX_TOPICS = 2**16 - 1  # a token's topic takes 16 bits

_EPOCH = 10  # sweeps between two looks at the counts
_WARM_UP = 100  # sweeps with the first priors, but at most a quarter of all
_TOKENS_TO_LEARN = 1000  # from fewer, priors run away until one topic takes all
_WINDOW = 5  # epochs, over which the loss is compared and the counts are averaged
# A start may merge two topics for good and split another. Small jobs can afford to try several.
_MOST_STARTS, _WORK_OF_STARTS = 8, 1 << 25  # tokens times padded topics


@dataclass(kw_only=True, eq=False)
class LdaSettings(WordSettings):
    topic_count: int = setting(20, "The number of topics.", low=1, high=MAX_TOPICS)
    sweeps: int = setting(1000, "The most Gibbs sweeps over the tokens.", low=1, high=10**9)
    tolerance: float = setting(
        0.002, "Stop when 50 sweeps lower the loss by less, in nats a token; 0 never stops early."
    )
    starts: int | None = setting(
        None, "Random restarts, of which the best goes on.", low=1, if_none="up to 8 for small jobs"
    )
    alpha: float | None = setting(
        None,
        "The Dirichlet prior of each topic in a document.",
        low=LEAST_PRIOR,
        high=MOST_PRIOR,
        if_none="learnt for each topic",
    )
    beta: float | None = setting(
        None,
        "The Dirichlet prior of each word in a topic.",
        low=LEAST_PRIOR,
        high=MOST_PRIOR,
        if_none="learnt",
    )
    seed: int = setting(
        1, "The random seed. With the same workers, a seed gives the same topics.", high=MAX_SEED
    )


class _Run:
    """A sampler from one random start, with its priors."""

    def __init__(self, counts: csr_matrix, settings: LdaSettings, start: int) -> None:
        size, threads = int(settings.topic_count), count_threads(settings.workers)
        self.sampler = Sampler(counts, size, [settings.seed, start], threads)
        alpha, beta = _first_priors(self.sampler.size, counts, size)
        self.alphas = np.full(size, float(settings.alpha or alpha))
        self.betas = np.full(1, float(settings.beta or beta))
        self.settings, self.done = settings, 0
        self.history: list[Epoch] = []

    def advance(self, end: int, bar: Any, learns: bool) -> None:
        """Make an epoch's sweeps, but none past `end`."""
        started, step, tokens = time.perf_counter(), min(_EPOCH, end - self.done), self.sampler.size
        self.sampler.sweep(step, self.alphas, self.betas[0], bar)
        self.done += step
        documents, words = self.sampler.draws()
        if learns and self.settings.alpha is None:
            self.alphas = documents.improve(self.alphas)
        if learns and self.settings.beta is None:
            self.betas = words.improve(self.betas)
        loss = -(documents.log_evidence(self.alphas) + words.log_evidence(self.betas)) / tokens
        self.history.append(Epoch(loss, step * tokens, time.perf_counter() - started))
        bar.set_postfix_str(f"sweep {self.done} loss {loss:.4f}", refresh=False)

    def warm_up(self, end: int, bar: Any) -> "_Run":
        while self.done < end:
            self.advance(end, bar, learns=False)
        return self


def learn(counts: csr_matrix, settings: LdaSettings, progress: bool) -> tuple[Topics, list[Epoch]]:
    """Return the topics of a matrix of int32 counts, the largest first, and the run's history."""
    size, end, tokens = int(settings.topic_count), int(settings.sweeps), int(counts.sum(dtype="i8"))
    warm_up = min(_WARM_UP, end // (4 * _EPOCH) * _EPOCH)
    affordable = max(1, min(_MOST_STARTS, _WORK_OF_STARTS // (tokens * padded(size))))
    starts = int(settings.starts or affordable) if warm_up else 1
    total = ((starts - 1) * warm_up + end) * tokens
    with progress_bar("sampling", total=total, unit="tokens", show=progress) as bar:
        runs = (_Run(counts, settings, start).warm_up(warm_up, bar) for start in range(starts))
        run = min(runs, key=lambda run: sum(epoch.loss for epoch in run.history[-2:]))
        sums, samples = np.zeros((counts.shape[1], size), np.float32), 0
        while run.done < end:
            run.advance(end, bar, learns=tokens >= _TOKENS_TO_LEARN)
            if end - run.done < min(_WINDOW * _EPOCH, end / 4):
                sums += run.sampler.task.word_counts[:, :size]
                samples += 1
            elif _has_settled(run.history[warm_up // _EPOCH :], settings.tolerance):
                spared = max(0, end - run.done - _WINDOW * _EPOCH)
                end, bar.total = end - spared, bar.total - spared * tokens
    order = np.argsort(-sums.sum(axis=0, dtype=np.float64), kind="stable")
    means = np.ascontiguousarray(sums[:, order] / samples, np.float32)
    return Topics(means, run.alphas[order], float(run.betas[0])), run.history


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
