"""Lays out a state and its documents as the Doc2Vec kernel's task."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fastlm._base.arrays import Float32s, Float64s
from fastlm._base.threads import map_slices
from fastlm._native.isa import kernels
from fastlm._native.training.records import (
    Doc2VecTask,
    NegativeSampling,
    SharedTags,
    Word2VecTask,
)
from fastlm.doc2vec.settings import Doc2VecSettings
from fastlm.doc2vec.tags import Documents
from fastlm.training.epochs import Outcome
from fastlm.training.state import State
from fastlm.word2vec.job import Chunk, Word2VecJob
from fastlm.word2vec.steps import CENTRES, STEP_RATE, Steps

DM_USES = 2  # of a set of negatives
COPIED_TAGS = 512  # at most
CROWDED = 0.02  # other threads that are training a tag, on average, from which it is copied
_ROWS_AT_ONCE = 16_384


class Doc2VecJob:
    """Word2Vec's job cuts the epochs. With `train_words`, skip-gram takes each chunk first."""

    unit = "tokens"

    def __init__(self, state: State[Any], documents: Documents) -> None:
        settings, (corpus, tags) = state.settings, documents
        weights: Any = state.weights
        rows = tags.vocabulary.ids_in(weights.layout.tags)[tags.ids]
        self.documents, self.tag_rows = documents, rows
        lengths = np.repeat(np.diff(corpus.offsets), np.diff(tags.offsets))
        shares: Any = np.bincount(rows, lengths, len(weights.documents)) / corpus.token_count

        def word_job(architecture: str, other_work: float) -> Word2VecJob:
            own = settings.as_word2vec(architecture, state.most_tokens, state.vocabulary.counts)
            # As a shard, an update is thinned by the whole vocabulary's counts, like inference.
            words = replace(state, settings=own)
            return Word2VecJob(words, corpus, is_shard=True, other_work=other_work)

        is_dbow = settings.architecture == "dbow"
        self._cutter = cbow = word_job("cbow", shares.sum() if is_dbow else 0)
        self._skipgram = None
        if is_dbow and settings.train_words:
            self._cutter = self._skipgram = word_job("skipgram", shares.sum())
        self.size, self.threads = self._cutter.size, self._cutter.threads
        words = cbow.task._replace(text=self._cutter.task.text)
        shared = SharedTags(rows, tags.offsets, weights.documents, *_copies(shares, self.threads))
        self.task = plan_task(settings, words, shared, cbow.steps, cbow.first_rate)
        # In an update, decay would wipe out whatever the new documents do not mention.
        decay = settings.decay(state.vocabulary.counts, len(weights.documents))
        self._decay = 0 if state.first_epoch else decay

    def new_worker(self) -> Any:
        return kernels().Doc2VecWorker(self.task), self._skipgram and self._skipgram.new_worker()

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[Chunk]:
        if self._decay and span[0]:
            share = self._decay * (1 - span[0])  # it falls with the rate
            _shrink(self.task.words.outputs.matrix, share, self.threads)
            _shrink(self.task.tags.matrix, share / 2, self.threads)
        return self._cutter.chunks(random, span)

    def train(self, worker: Any, chunk: Chunk) -> Outcome:
        words = self._cutter.train(worker[1], chunk)._replace(tokens=0) if worker[1] else Outcome()
        return words.plus(self._cutter.train(worker[0], chunk))


def plan_task(
    settings: Doc2VecSettings, words: Word2VecTask, tags: SharedTags, steps: Steps, rate: float
) -> Doc2VecTask:
    """Adapt a CBOW task. A document meets all of a run's negatives, so they are used less often."""
    has_context, objective, block = settings.architecture == "dm", words.objective, 0
    if not has_context:
        text, inputs = words.text, words.inputs
        inputs = inputs._replace(shares=inputs.shares[:0])
        words = words._replace(text=text._replace(window=1), inputs=inputs)
    if isinstance(objective, NegativeSampling) and words.centres:
        words = words._replace(objective=objective._replace(uses=DM_USES if has_context else 1))
        if not has_context:  # the tag's row takes the gradients of all words and their negatives
            fitting = int(min(STEP_RATE / rate / max(1, steps.meetings.max()) / 6, 2 * CENTRES))
            block = 2 if fitting == 2 * CENTRES and objective.size <= 5 else 1
            words = words._replace(centres=int(np.clip(fitting, 1, CENTRES)))
    return Doc2VecTask(words, tags, has_context, block)


def _copies(shares: Float64s, threads: int) -> tuple[Any, Float32s]:
    """Choose the tags that runs copy, from the share of the tokens that each has.

    One run can take a copy all the way to its optimum, so those in flight are averaged.
    """
    others = shares * (threads - 1)
    crowded = np.flatnonzero(others >= CROWDED)
    crowded = crowded[np.argsort(-others[crowded], kind="stable")[:COPIED_TAGS]]
    slots = np.full(len(shares), -1, np.int32)
    slots[crowded] = np.arange(len(crowded))
    return slots, (1 / (1 + others[crowded])).astype(np.float32)


def _shrink(matrix: Float32s, share: float, threads: int) -> None:
    def shrink(rows: slice) -> None:
        matrix[rows] *= np.float32(1 - share)

    map_slices(shrink, len(matrix), _ROWS_AT_ONCE, threads)
