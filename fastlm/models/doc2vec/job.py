"""Lays out a state and its documents as the Doc2Vec kernel's task."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fastlm._base.arrays import Float32s, Float64s
from fastlm._base.threads import map_slices
from fastlm._native.training.records import (
    Doc2VecTask,
    NegativeSampling,
    SharedTags,
    Word2VecTask,
)
from fastlm.models.doc2vec.settings import Doc2VecSettings, as_word2vec, weight_decay
from fastlm.models.doc2vec.tags import Documents
from fastlm.models.word2vec.job import Chunk, Word2VecJob
from fastlm.models.word2vec.minibatch import CENTRES, STEP_RATE, Steps
from fastlm.models.word2vec.multi_objective import MultiObjectiveJob, by_objective, in_step
from fastlm.training.state import EmbeddingState

DM_USES = 2  # of a set of negatives
COPIED_TAGS = 512  # at most
CROWDED = 0.02  # other threads that are training a tag, on average, from which it is copied
_ROWS_AT_ONCE = 16_384


class Doc2VecJob(MultiObjectiveJob):
    """Word2Vec's job cuts the epochs. With `train_words`, skip-gram takes each chunk first."""

    def __init__(
        self,
        state: EmbeddingState[Any],
        documents: Documents,
        locks: Float32s | None = None,
        tag_locks: Float32s | None = None,
    ) -> None:
        """The locks have the share of its updates that each word's and each tag's row takes."""
        settings, (corpus, tags) = state.settings, documents
        weights: Any = state.weights
        rows = tags.vocabulary.ids_in(weights.layout.tags)[tags.ids]
        self.documents, self.tag_rows, self.tag_locks = documents, rows, tag_locks
        lengths = np.repeat(np.diff(corpus.offsets), np.diff(tags.offsets))
        shares: Any = np.bincount(rows, lengths, len(weights.documents)) / corpus.token_count
        is_dbow = settings.architecture == "dbow"

        def word_jobs(architecture: str) -> list[Word2VecJob]:
            own = as_word2vec(settings, architecture, state.most_tokens, state.vocabulary.counts)
            work = shares.sum() if is_dbow else 0
            # As a shard, an update is thinned by the whole vocabulary's counts, like inference.
            return [
                Word2VecJob(words, corpus, is_shard=True, other_work=work, locks=locks)
                for words in by_objective(replace(state, settings=own))
            ]

        skipgrams = word_jobs("skipgram") if is_dbow and settings.train_words else []
        cbows = word_jobs("cbow")
        copies = _copies(shares, in_step(skipgrams + cbows)[0].threads, tag_locks)
        shared = SharedTags(rows, tags.offsets, weights.documents, *copies)
        tasks = [plan_task(settings, job.task, shared, job.steps, job.first_rate) for job in cbows]
        super().__init__([*((job, job.task) for job in skipgrams), *zip(cbows, tasks, strict=True)])
        self.task = tasks[-1]
        # In an update, decay would wipe out whatever the new documents do not mention.
        decay = weight_decay(settings, state.vocabulary.counts, len(weights.documents))
        self._decay = 0 if state.first_epoch else decay

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[Chunk]:
        if self._decay and span[0]:
            share = self._decay * (1 - span[0])  # it falls with the rate
            _shrink(self.task.words.outputs.matrix, share, self.threads)
            _shrink(self.task.tags.matrix, share / 2, self.threads)
        return super().chunks(random, span)


def plan_task(
    settings: Doc2VecSettings, words: Word2VecTask, tags: SharedTags, steps: Steps, rate: float
) -> Doc2VecTask:
    """Adapt a CBOW task. A document meets all of a run's negatives, so they are used less often."""
    has_context, objective, block = settings.architecture == "dm", words.objective, 0
    if not has_context:
        text, inputs = words.text, words.inputs
        inputs = inputs._replace(shares=inputs.shares[:0])
        words = words._replace(text=text._replace(window=1), inputs=inputs, bags=None)
    if isinstance(objective, NegativeSampling) and words.centres:
        words = words._replace(objective=objective._replace(uses=DM_USES if has_context else 1))
        if not has_context:  # the tag's row takes the gradients of all words and their negatives
            fitting = int(min(STEP_RATE / rate / max(1, steps.meetings.max()) / 6, 2 * CENTRES))
            block = 2 if fitting == 2 * CENTRES and objective.size <= 5 else 1
            words = words._replace(centres=int(np.clip(fitting, 1, CENTRES)))
    return Doc2VecTask(words, tags, has_context, block)


def _copies(shares: Float64s, threads: int, locks: Float32s | None) -> tuple[Any, Float32s]:
    """Choose the tags that runs copy, from the share of the tokens that each has.

    One run can take a copy all the way to its optimum, so those in flight are averaged. A locked
    tag is copied too, so that it takes only its share.
    """
    others = shares * (threads - 1)
    crowded = np.flatnonzero(others >= CROWDED)
    crowded = crowded[np.argsort(-others[crowded], kind="stable")[:COPIED_TAGS]]
    taken = np.ones(len(shares)) if locks is None else locks.astype(np.float64)
    taken[crowded] /= 1 + others[crowded]
    copied = np.flatnonzero(taken != 1)
    slots = np.full(len(shares), -1, np.int32)
    slots[copied] = np.arange(len(copied))
    return slots, taken[copied].astype(np.float32)


def _shrink(matrix: Float32s, share: float, threads: int) -> None:
    def shrink(rows: slice) -> None:
        matrix[rows] *= np.float32(1 - share)

    map_slices(shrink, len(matrix), _ROWS_AT_ONCE, threads)
