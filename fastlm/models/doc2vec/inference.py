"""Inference: trains a row for each new text, while all that the model has learnt is frozen.

A step of a text's schedule is one of its segments in one epoch.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import pairwise, product
from operator import attrgetter, is_

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int32s, Int64s, aligned_zeros
from fastlm._base.errors import DivergenceError
from fastlm._base.progress import progress_bar
from fastlm._base.threads import count_threads, map_in_threads
from fastlm._base.warning import warn
from fastlm._native.isa import kernels
from fastlm._native.text import strings
from fastlm._native.training import records
from fastlm.models.doc2vec.job import doc2vec_task
from fastlm.models.doc2vec.settings import Doc2VecSettings, as_word2vec
from fastlm.models.word2vec import sampling
from fastlm.models.word2vec.job import by_objective
from fastlm.models.word2vec.minibatch import plan_minibatches
from fastlm.models.word2vec.settings import common_rate, mean_context_size, subsampling_threshold
from fastlm.training.epochs import IdleWorkers
from fastlm.training.state import EmbeddingState

CHUNK_WORK = 8e8  # multiply-adds in the dot products of a chunk: some tens of milliseconds
SEGMENT_SIZE = 256  # a text's result depends on it
THREAD_CHUNKS = 8  # in a round, so that all threads end together,
MAX_SHRINKAGE = 16  # as long as a chunk is no more than so many times smaller than usual
_REUSED_TOKENS = 1 << 13
_REUSED_TEXTS = 4  # more may be worth threads
_REUSED_RATES = 8
_NO_ROWS = np.empty(0, np.int64)
_NO_COPIES = np.empty(0, np.float32)  # as merge fractions


class _Workspace:
    """Arrays for some texts and their vectors, with the kernels that point at them."""

    def __init__(
        self, ids: Int32s, offsets: Int64s, matrix: Float32s, tasks: list[records.Doc2VecTask]
    ) -> None:
        self._ids = ids
        self._offsets = offsets
        self.matrix = matrix
        self._workers = IdleWorkers(lambda: list(map(kernels().Doc2VecWorker, tasks)))

    def load(self, rows: Int32s, offsets: Int64s, unknown_row: int) -> None:
        """Put texts at the start. Any room for more texts is left to empty ones."""
        # As an unsigned number, -1 is the largest.
        np.minimum(rows.view(np.uint32), unknown_row, out=self._ids.view(np.uint32)[: len(rows)])
        self._offsets.fill(len(rows))
        self._offsets[: len(offsets)] = offsets
        self.matrix[: len(offsets) - 1].fill(0)

    def train(
        self, documents: Int64s, schedule: records.InferenceSchedule, first: int, stop: int
    ) -> None:
        """Take some texts through the steps from `first` to `stop`. Threads may each take some."""
        workers = self._workers.acquire()
        if len(workers) == 1:
            workers[0].infer(documents, schedule, first, stop)
        else:  # two objectives alternate
            for step, worker in product(range(first, stop), workers):
                worker.infer(documents, schedule, step, step + 1)
        self._workers.release(workers)


class Inference:
    """Caches what all texts need: the minibatch plans, the subsampling table and the rate."""

    def __init__(self, state: EmbeddingState[Doc2VecSettings], settings: Doc2VecSettings) -> None:
        self.settings = settings
        self._get_settings = attrgetter(*vars(settings))
        self._values = self._get_settings(settings)
        counts = state.vocabulary.counts
        cbow = as_word2vec(settings, "cbow", state.max_tokens, counts)
        self._rate = common_rate(cbow)
        keep = sampling.keep_probabilities(counts, subsampling_threshold(cbow, 0), cbow.subsampling)
        self._subsampling_table = sampling.subsampling_table(keep)  # its last row is for unknowns
        frequencies = counts * keep / max(float((counts * keep).sum()), 1)
        self._objectives = []
        rows = 0.0
        for view in by_objective(state, cbow):
            plan = plan_minibatches(
                view.settings, counts, frequencies, self._rate, paths=state.tree
            )
            rows += plan.output_visits.sum() + mean_context_size(cbow)
            # A task needs only the most, and is made in a time that does not grow with the words.
            most_visits = plan.output_visits.max(keepdims=True)
            self._objectives.append((view, plan._replace(output_visits=most_visits)))
        chunk_tokens = CHUNK_WORK / (rows * state.weights.inputs.shape[1])
        self._segment_size = int(np.clip(chunk_tokens, 1, SEGMENT_SIZE))
        self._chunk_steps = max(1, int(chunk_tokens / self._segment_size))
        self._idle: dict[tuple[float, bool], list[_Workspace]] = {}  # by rate and by `keeps_all`

    @cached_property
    def _keeping_table(self) -> NDArray[np.uint32]:
        """The subsampling table that drops only unknown tokens."""
        table = self._subsampling_table.copy()
        table[:-1, 1] = sampling.PROBABILITY_SCALE
        return table

    def has_settings_of(self, model: Doc2VecSettings) -> bool:
        """Say if none was assigned since. A checked copy would take longer than a short text."""
        return all(map(is_, self._get_settings(model), self._values))

    def schedule(
        self, epochs: int, first_rate: float | None = None, last_rate: float | None = None
    ) -> records.InferenceSchedule:
        """The rates that are None are those of the settings."""
        first = self._rate if first_rate is None else first_rate
        last = self.settings.min_learning_rate if last_rate is None else last_rate
        return records.InferenceSchedule(self.settings.seed, epochs, first, min(last, first))

    def of_rows(
        self,
        rows: Int32s,
        offsets: Int64s,
        schedule: records.InferenceSchedule,
        progress: bool = False,
    ) -> Float32s:
        """Infer the texts at `offsets`. `rows` has the model's row for each token, or -1."""
        vectors = self._infer(rows, offsets, schedule, False, progress)
        # Subsampling may have dropped all of a short text in every epoch.
        if len(untrained := zero_rows(vectors)):
            texts, text_offsets = strings.take(rows.view(np.uint8), 4 * offsets, untrained)
            again = texts.view(np.int32), text_offsets // 4
            vectors[untrained] = self._infer(*again, schedule, True, False)
        if not np.isfinite(vectors).all():
            raise DivergenceError("inference diverged: lower `learning_rate`")
        return vectors

    def _infer(
        self,
        rows: Int32s,
        offsets: Int64s,
        schedule: records.InferenceSchedule,
        keeps_all: bool,
        progress: bool,
    ) -> Float32s:
        """Making kernels takes longer than a short text does, so small ones are reused."""
        tokens = len(rows)
        texts = len(offsets) - 1
        key = schedule.first_rate, keeps_all
        is_small = tokens <= _REUSED_TOKENS and texts <= _REUSED_TEXTS
        if is_small:
            if len(self._idle) > _REUSED_RATES:
                self._idle.clear()
            idle = self._idle.setdefault(key, [])
            try:
                space = idle.pop()
            except IndexError:
                space = self._new_workspace(_REUSED_TOKENS, _REUSED_TEXTS, *key)
        else:
            space = self._new_workspace(tokens, texts, *key)
        space.load(rows, offsets, unknown_row=len(self._subsampling_table) - 1)
        most_steps = (tokens // self._segment_size + texts) * schedule.epochs
        if most_steps <= self._chunk_steps and texts <= _REUSED_TEXTS and not progress:
            space.train(np.arange(texts, dtype=np.int64), schedule, 0, most_steps)
        else:
            self._train_in_rounds(space, np.diff(offsets), schedule, progress)
        vectors = space.matrix[:texts, : self.settings.vector_size].copy()
        if is_small:
            idle.append(space)
        return vectors

    def _new_workspace(self, tokens: int, texts: int, rate: float, keeps_all: bool) -> _Workspace:
        table = self._keeping_table if keeps_all else self._subsampling_table
        windows = self.settings.window, self.settings.fixed_window
        ids = np.zeros(tokens, np.int32)
        offsets = np.zeros(texts + 1, np.int64)
        text = records.TrainingText(ids, offsets, table, *windows, self._segment_size)
        matrix = aligned_zeros(texts, self.settings.vector_size)
        return _Workspace(ids, offsets, matrix, list(self._tasks(text, matrix, rate)))

    def _tasks(
        self, text: records.TrainingText, matrix: Float32s, rate: float
    ) -> Iterator[records.Doc2VecTask]:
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
            task = doc2vec_task(self.settings.architecture == "dm", cbow, tags, plan, rate)
            yield task._replace(infers=True)

    def _train_in_rounds(
        self,
        space: _Workspace,
        lengths: Int64s,
        schedule: records.InferenceSchedule,
        progress: bool,
    ) -> None:
        """Go in rounds of a chunk's steps, so that Ctrl-C need not wait for a long text."""
        documents = np.flatnonzero(lengths)
        steps = -(-lengths[documents] // self._segment_size) * schedule.epochs
        longest = int(steps.max(initial=0))
        threads = count_threads(self.settings.workers)

        def infer(first: int, chunk: slice) -> int:
            space.train(documents[chunk], schedule, first, min(first + self._chunk_steps, longest))
            return int(now[chunk].sum())

        with progress_bar("inferring", total=int(steps.sum()), unit="steps", show=progress) as bar:
            for first in range(0, longest, self._chunk_steps):
                documents = documents[steps > first]
                steps = steps[steps > first]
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


def zero_rows(vectors: Float32s) -> Int64s:
    if np.count_nonzero(vectors[:, 0]) == len(vectors):  # as usual, and quick to see
        return _NO_ROWS
    return np.flatnonzero(~vectors.any(axis=1))


def warn_of_zeros(vectors: Float32s) -> None:
    zeros = zero_rows(vectors)
    if len(zeros):
        which = f"{len(zeros):,} of {len(vectors):,} texts, first in row {zeros[0]:,}"
        warn(
            f"no word is known in {which if len(vectors) > 1 else 'the text'}: such a text gets "
            "zeros. Tokenise the texts as the training text was, or lower `min_count`"
        )
