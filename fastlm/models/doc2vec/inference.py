"""Trains a row for each new text, while all that the model has learnt is frozen."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int32s, Int64s
from fastlm._base.errors import DivergenceError
from fastlm._base.memory import aligned_zeros
from fastlm._base.progress import progress_bar
from fastlm._base.threads import count_threads, map_in_threads
from fastlm._base.warning import warn
from fastlm._native.isa import kernels
from fastlm._native.training.records import (
    Doc2VecTask,
    Schedule,
    SharedRows,
    SharedTags,
    Text,
    Word2VecTask,
)
from fastlm.models.doc2vec.job import plan_task
from fastlm.models.doc2vec.settings import Doc2VecSettings, as_word2vec
from fastlm.models.word2vec import sampling
from fastlm.models.word2vec.minibatch import Steps, plan_steps
from fastlm.models.word2vec.multi_objective import by_objective
from fastlm.models.word2vec.settings import initial_rate, mean_context, subsampling_threshold
from fastlm.text.corpora.encoder import Encoded
from fastlm.training.state import EmbeddingState

CHUNK_WORK = 8e8  # multiply-adds in the dot products of a chunk: some tens of milliseconds
RUN_SIZE = 256  # a text's bits depend on it
_NONE = np.empty(0, np.float32)


class Inference:
    """What all texts need is worked out once."""

    def __init__(self, state: EmbeddingState[Any], settings: Doc2VecSettings) -> None:
        self.settings, self._vocabulary = settings, state.vocabulary
        counts, weights = state.vocabulary.counts, state.weights
        own = as_word2vec(settings, "cbow", state.most_tokens, counts)
        rate = initial_rate(own, state.most_tokens, counts)
        chances = sampling.keep_probabilities(
            counts, subsampling_threshold(own, 0), own.subsampling
        )
        shares = counts * chances / max(float((counts * chances).sum()), 1)
        self._plans = [
            (part, plan_steps(part.settings, counts, shares, rate))
            for part in by_objective(replace(state, settings=own))
        ]
        # An unknown word has the row -1, and so the last ticket, which never wins.
        self._tickets = np.zeros((len(counts) + 1, 2), np.uint32)
        self._tickets[:-1] = np.c_[np.arange(len(counts)), np.ceil(chances * sampling.CERTAIN)]
        self._rates = rate, min(settings.min_learning_rate, rate)
        work = sum(steps.meetings.sum() + mean_context(own) for _, steps in self._plans)
        work *= weights.inputs.shape[1]
        self._run_size = int(np.clip(CHUNK_WORK / work, 1, RUN_SIZE))
        self._turns = max(1, int(CHUNK_WORK / work / self._run_size))  # of a chunk

    def of_texts(self, texts: Encoded, epochs: int, progress: bool = False) -> Float32s:
        ids, offsets, types = texts
        return self.of_rows(ids, offsets, types.ids_in(self._vocabulary), epochs, progress)

    def of_rows(
        self, ids: Int32s, offsets: Int64s, rows: Int32s, epochs: int, progress: bool = False
    ) -> Float32s:
        """`rows` has the row of each id, or -1."""
        matrix = aligned_zeros(len(offsets) - 1, self.settings.vector_size)
        lottery, documents = self._tickets[rows], np.flatnonzero(np.diff(offsets))
        self._run(self._tasks(ids, offsets, lottery, matrix), documents, epochs, progress)
        # Subsampling may have dropped all of a short text in every epoch.
        if len(untrained := np.intersect1d(documents, np.flatnonzero(~matrix.any(axis=1)), True)):
            lottery[rows >= 0, 1] = sampling.CERTAIN
            self._run(self._tasks(ids, offsets, lottery, matrix), untrained, epochs, False)
        if not np.isfinite([matrix.min(initial=0), matrix.max(initial=0)]).all():
            raise DivergenceError("inference diverged: lower `learning_rate`")
        return np.array(matrix[:, : self.settings.vector_size])

    def _tasks(
        self, ids: Int32s, offsets: Int64s, lottery: NDArray[np.uint32], matrix: Float32s
    ) -> list[Doc2VecTask]:
        settings, places = self.settings, np.arange(len(offsets), dtype=np.int64)
        text = Text(ids, offsets, lottery, settings.window, settings.fixed_window, self._run_size)
        slots = np.full(len(matrix), -1, np.int32)
        tags = SharedTags(places[:-1].astype(np.int32), places, matrix, slots, _NONE)
        return [
            plan_task(settings, _frozen_task(state, steps, text), tags, steps, self._rates[0])
            for state, steps in self._plans
        ]

    def _run(
        self, tasks: list[Doc2VecTask], documents: Int64s, epochs: int, progress: bool
    ) -> None:
        """Go in rounds of so many turns, so that Ctrl-C need not wait for a long text."""
        schedule = Schedule(self.settings.seed, epochs, *self._rates)
        idle: list[Any] = []
        runs = -(-np.diff(tasks[0].words.text.offsets)[documents] // self._run_size)
        turns, threads = runs * epochs, count_threads(self.settings.workers)
        last = int(turns.max(initial=0))

        def infer(first: int, chunk: tuple[Int64s, int]) -> int:
            try:
                workers = idle.pop()
            except IndexError:
                workers = list(map(kernels().Doc2VecWorker, tasks))
            step = self._turns if len(workers) == 1 else 1  # two objectives take turns
            for turn in range(first, min(first + self._turns, last), step):
                for worker in workers:
                    worker.infer(chunk[0], schedule, turn, turn + step)
            idle.append(workers)
            return chunk[1]

        with progress_bar("inferring", total=int(turns.sum()), unit="runs", show=progress) as bar:
            for first in count(0, self._turns):
                documents, turns = documents[turns > first], turns[turns > first]
                if not len(documents):
                    return
                sizes = np.minimum(turns - first, self._turns)
                chunks = list(_chunks(documents, sizes, self._turns, threads))
                work = partial(infer, first)
                alone = min(threads, len(chunks)) == 1
                for done in map(work, chunks) if alone else map_in_threads(work, chunks, threads):
                    bar.update(done)


def _frozen_task(state: EmbeddingState[Any], steps: Steps, text: Text) -> Word2VecTask:
    return Word2VecTask(
        text=text,
        cbow=True,
        objective=steps.objective,
        vector_size=state.weights.size,
        centres=steps.centres,
        most_inputs=steps.most_inputs,
        inputs=SharedRows(state.weights.inputs, _NONE, 1),
        outputs=SharedRows(state.weights.outputs, _NONE, 1),
        frozen_inputs=state.frozen.mask,
        frozen_outputs=True,
    )


def _chunks(
    documents: Int64s, turns: Int64s, most: int, threads: int
) -> Iterator[tuple[Int64s, int]]:
    """Group documents into chunks of about `most` turns, or fewer if threads would be idle."""
    ends = np.cumsum(turns)
    size = np.clip(ends[-1] // (8 * threads), most // 16 + 1, most)
    cuts = np.flatnonzero(np.diff((ends - 1) // size)) + 1
    for own, sizes in zip(np.split(documents, cuts), np.split(turns, cuts), strict=True):
        yield own, int(sizes.sum())


def warn_of_zeros(vectors: Float32s) -> None:
    if len(lacking := np.flatnonzero(~vectors.any(axis=1))):
        which = f"{len(lacking):,} of {len(vectors):,} texts, first in row {lacking[0]:,}"
        warn(
            f"no word is known in {which if len(vectors) > 1 else 'the text'}: such a text gets "
            "zeros. Cut the texts as the training text was cut, or lower `min_count`"
        )
