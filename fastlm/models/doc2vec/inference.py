"""Inference: trains a row for each new text, while all that the model has learnt is frozen.

Search then finds the documents nearest to such a row.
A step of a text's schedule is one of its segments in one epoch.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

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
from fastlm.models.word2vec.job import by_objective
from fastlm.models.word2vec.minibatch import plan_minibatches
from fastlm.models.word2vec.settings import initial_rate, mean_context_size, subsampling_threshold
from fastlm.text.corpora.encoder import Encoded
from fastlm.training.epochs import IdleWorkers
from fastlm.training.state import EmbeddingState
from fastlm.vectors.search.exact import inverse_norms, normalize_rows, top_k_rows

CHUNK_WORK = 8e8  # multiply-adds in the dot products of a chunk: some tens of milliseconds
SEGMENT_SIZE = 256  # a text's result depends on it
THREAD_CHUNKS = 8  # in a round, so that all threads end together,
MAX_SHRINKAGE = 16  # as long as a chunk is no more than so many times smaller than usual
_MIN_CENTERED = 20  # documents; the mean of fewer is too noisy to subtract
_NO_COPIES = np.empty(0, np.float32)  # as merge fractions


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
        if not np.isfinite(matrix).all():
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

        def infer(first: int, chunk: slice) -> int:
            workers = idle.acquire()
            for step in range(first, min(first + self._chunk_steps, longest), at_once):
                for worker in workers:
                    worker.infer(documents[chunk], schedule, step, step + at_once)
            idle.release(workers)
            return int(now[chunk].sum())

        with progress_bar("inferring", total=int(steps.sum()), unit="steps", show=progress) as bar:
            for first in range(0, longest, self._chunk_steps):
                documents, steps = documents[steps > first], steps[steps > first]
                now = np.minimum(steps - first, self._chunk_steps)  # the steps of this round
                chunks = self._chunks(now, threads)
                work = partial(infer, first)
                alone = min(threads, len(chunks)) == 1
                for done in map(work, chunks) if alone else map_in_threads(work, chunks, threads):
                    bar.update(done)

    def _chunks(self, steps: Int64s, threads: int) -> list[slice]:
        """Group documents of so many steps into chunks, smaller ones if threads would be idle."""
        ends = np.cumsum(steps)
        smallest = self._chunk_steps // MAX_SHRINKAGE + 1
        size = np.clip(ends[-1] // (THREAD_CHUNKS * threads), smallest, self._chunk_steps)
        bounds = np.flatnonzero(np.diff((ends - 1) // size)) + 1
        return [slice(*span) for span in pairwise([0, *bounds, len(steps)])]


class DocumentSearch:
    """Ranks by the cosine of centred vectors: their mean is large, and would hide their topics."""

    def __init__(self, documents: Float32s) -> None:
        has_words = documents.any(axis=1)
        count = np.count_nonzero(has_words)
        self._mean = np.zeros(documents.shape[1], np.float32)
        if count >= _MIN_CENTERED:
            self._mean[:] = documents.sum(0, np.float64) / count
        self._rows = documents - self._mean
        # An empty document is never found, since NaN wins no comparison.
        self._scales = np.where(has_words, inverse_norms(self._rows), np.float32("nan"))

    def nearest(self, queries: Float32s, topn: int) -> Iterator[tuple[Int64s, Float32s]]:
        """Yield the rows and cosines for each query. A query of zeros has none."""
        directions = normalize_rows(queries - self._mean)
        rows, scores = top_k_rows(directions, self._rows, self._scales, topn)
        found = (rows >= 0) & queries.any(axis=1, keepdims=True)
        return ((r[f], s[f]) for r, s, f in zip(rows, scores, found, strict=True))


def warn_of_zeros(vectors: Float32s) -> None:
    zeros = np.flatnonzero(~vectors.any(axis=1))
    if len(zeros):
        which = f"{len(zeros):,} of {len(vectors):,} texts, first in row {zeros[0]:,}"
        warn(
            f"no word is known in {which if len(vectors) > 1 else 'the text'}: such a text gets "
            "zeros. Tokenise the texts as the training text was, or lower `min_count`"
        )
