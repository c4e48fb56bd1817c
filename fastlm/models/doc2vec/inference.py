"""Inference: trains a row for each new text, while all that the model has learnt is frozen.

A step of a text's schedule is one of its segments in one epoch.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Float32s, Int32s, Int64s, aligned_zeros
from fastlm._base.errors import DivergenceError
from fastlm._base.progress import progress_bar
from fastlm._base.threads import count_threads, map_in_threads
from fastlm._base.warning import warn
from fastlm._native.isa import kernels
from fastlm._native.training import records
from fastlm.models.doc2vec.job import doc2vec_task
from fastlm.models.doc2vec.settings import Doc2VecSettings, as_word2vec
from fastlm.models.word2vec import sampling
from fastlm.models.word2vec.minibatch import plan_minibatches
from fastlm.models.word2vec.multi_objective import by_objective
from fastlm.models.word2vec.settings import initial_rate, mean_context_size, subsampling_threshold
from fastlm.text.corpora.encoder import Encoded
from fastlm.training.epochs import IdleWorkers
from fastlm.training.state import EmbeddingState
from fastlm.training.weights import is_finite

CHUNK_WORK = 8e8  # multiply-adds in the dot products of a chunk: some tens of milliseconds
SEGMENT_SIZE = 256  # a text's result depends on it
_NO_COPIES = np.empty(0, np.float32)  # as merge fractions


class InferenceChunk(NamedTuple):
    documents: Int64s
    first_step: int
    steps: int  # of all its documents together


class Inference:
    """Caches what all texts need: the minibatch plans, the subsampling table and the rates."""

    def __init__(self, state: EmbeddingState[Doc2VecSettings], settings: Doc2VecSettings) -> None:
        self.settings = settings
        self._vocabulary = state.vocabulary
        counts = state.vocabulary.counts
        cbow = as_word2vec(settings, "cbow", state.max_tokens, counts)
        self._rate = initial_rate(cbow, state.max_tokens, counts)
        keep = sampling.keep_probabilities(counts, subsampling_threshold(cbow, 0), cbow.subsampling)
        self._subsampling_table = sampling.subsampling_table(keep)
        frequencies = counts * keep / max(float((counts * keep).sum()), 1)
        self._objectives = [
            (view, plan_minibatches(view.settings, counts, frequencies, self._rate))
            for view in by_objective(state, cbow)
        ]
        rows = sum(
            plan.output_visits.sum() + mean_context_size(cbow) for _, plan in self._objectives
        )
        chunk_tokens = CHUNK_WORK / (rows * state.weights.inputs.shape[1])
        self._segment_size = int(np.clip(chunk_tokens, 1, SEGMENT_SIZE))
        self._chunk_steps = max(1, int(chunk_tokens / self._segment_size))

    def of_texts(self, texts: Encoded, epochs: int, progress: bool = False) -> Float32s:
        ids, offsets, types = texts
        return self.of_rows(ids, offsets, types.ids_in(self._vocabulary), epochs, progress)

    def of_rows(
        self, ids: Int32s, offsets: Int64s, rows: Int32s, epochs: int, progress: bool = False
    ) -> Float32s:
        """`rows` has the model's row for each id, or -1."""
        matrix = aligned_zeros(len(offsets) - 1, self.settings.vector_size)
        table = self._subsampling_table[rows]
        windows = self.settings.window, self.settings.fixed_window
        text = records.TrainingText(ids, offsets, table, *windows, self._segment_size)
        tasks = list(self._tasks(text, matrix))
        documents = np.flatnonzero(np.diff(offsets))
        self._train(tasks, documents, epochs, progress)
        # Subsampling may have dropped all of a short text in every epoch.
        untrained = np.intersect1d(documents, np.flatnonzero(~matrix.any(axis=1)), True)
        if len(untrained):
            table[rows >= 0, 1] = sampling.PROBABILITY_SCALE
            self._train(tasks, untrained, epochs, False)
        if not is_finite(matrix):
            raise DivergenceError("inference diverged: lower `learning_rate`")
        return np.array(matrix[:, : self.settings.vector_size])

    def _tasks(self, text: records.TrainingText, matrix: Float32s) -> Iterator[records.Doc2VecTask]:
        """Yield a task for each objective, in which text i has the one tag `matrix[i]`."""
        offsets = np.arange(len(matrix) + 1, dtype=np.int64)
        slots = np.full(len(matrix), -1, np.int32)
        tags = records.SharedTags(offsets[:-1].astype(np.int32), offsets, matrix, slots, _NO_COPIES)
        for state, plan in self._objectives:
            cbow = records.Word2VecTask(
                text=text,
                cbow=True,
                objective=plan.objective,
                vector_size=state.weights.size,
                centres=plan.centres,
                max_inputs=plan.max_inputs,
                inputs=records.SharedRows(state.weights.inputs, _NO_COPIES, 1),
                outputs=records.SharedRows(state.weights.outputs, _NO_COPIES, 1),
                frozen_inputs=state.frozen.mask,
            )
            task = doc2vec_task(self.settings.architecture == "dm", cbow, tags, plan, self._rate)
            yield task._replace(infers=True)

    def _train(
        self, tasks: list[records.Doc2VecTask], documents: Int64s, epochs: int, progress: bool
    ) -> None:
        """Go in rounds of a chunk's steps, so that Ctrl-C need not wait for a long text."""
        last_rate = min(self.settings.min_learning_rate, self._rate)
        schedule = records.InferenceSchedule(self.settings.seed, epochs, self._rate, last_rate)
        lengths = np.diff(tasks[0].words.text.offsets)[documents]
        steps = -(-lengths // self._segment_size) * epochs
        longest = int(steps.max(initial=0))
        threads = count_threads(self.settings.workers)
        idle = IdleWorkers(lambda: list(map(kernels().Doc2VecWorker, tasks)))
        at_once = self._chunk_steps if len(tasks) == 1 else 1  # two objectives alternate

        def infer(chunk: InferenceChunk) -> int:
            workers = idle.acquire()
            end = min(chunk.first_step + self._chunk_steps, longest)
            for step in range(chunk.first_step, end, at_once):
                for worker in workers:
                    worker.infer(chunk.documents, schedule, step, step + at_once)
            idle.release(workers)
            return chunk.steps

        with progress_bar("inferring", total=int(steps.sum()), unit="steps", show=progress) as bar:
            for first in range(0, longest, self._chunk_steps):
                documents, steps = documents[steps > first], steps[steps > first]
                chunks = self._chunks(documents, steps, first, threads)
                alone = min(threads, len(chunks)) == 1
                for done in map(infer, chunks) if alone else map_in_threads(infer, chunks, threads):
                    bar.update(done)

    def _chunks(
        self, documents: Int64s, steps: Int64s, first: int, threads: int
    ) -> list[InferenceChunk]:
        """Group a round's documents into chunks, which are smaller if threads would be idle."""
        steps = np.minimum(steps - first, self._chunk_steps)
        ends = np.cumsum(steps)
        size = np.clip(ends[-1] // (8 * threads), self._chunk_steps // 16 + 1, self._chunk_steps)
        bounds = np.flatnonzero(np.diff((ends - 1) // size)) + 1
        groups = zip(np.split(documents, bounds), np.split(steps, bounds), strict=True)
        return [InferenceChunk(group, first, int(sizes.sum())) for group, sizes in groups]


def warn_of_zeros(vectors: Float32s) -> None:
    zeros = np.flatnonzero(~vectors.any(axis=1))
    if len(zeros):
        which = f"{len(zeros):,} of {len(vectors):,} texts, first in row {zeros[0]:,}"
        warn(
            f"no word is known in {which if len(vectors) > 1 else 'the text'}: such a text gets "
            "zeros. Tokenise the texts as the training text was, or lower `min_count`"
        )
