"""Prepares a state and its documents for the Doc2Vec kernel."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

import numpy as np

from fastlm._base.arrays import Float32s, Float64s, Int32s
from fastlm._base.threads import map_slices
from fastlm._native.isa import kernels
from fastlm._native.training.records import Doc2VecTask, NegativeSampling, SharedTags, Word2VecTask
from fastlm.models.doc2vec.settings import Doc2VecSettings, as_word2vec, weight_decay, word_rates
from fastlm.models.doc2vec.tags import Documents
from fastlm.models.doc2vec.weights import DocumentWeights
from fastlm.models.word2vec.job import Chunk, MultiObjectiveJob, Word2VecJob, by_objective
from fastlm.models.word2vec.minibatch import CENTRES, MAX_STEP_RATE, MinibatchPlan
from fastlm.training.state import EmbeddingState

if TYPE_CHECKING:
    from fastlm._native.kernels_baseline import SegmentWorker

DM_USES = 2  # of a set of negatives
DBOW_WORD_LOAD = 6  # the usual number of gradients that a word and its negatives give a tag
FEW_NEGATIVES = 5  # up to which a PV-DBOW step has room for two sets
MAX_HOT_TAGS = 512
HOT_TAG_CONTENTION = 0.02  # the mean number of other threads on a tag, from which it is copied
_ROWS_AT_ONCE = 16_384


class Doc2VecJob(MultiObjectiveJob):
    """A CBOW job plans the work of each objective, which the Doc2Vec kernel then does.

    With `train_words`, skip-gram trains each chunk first. For the gensim adapter, `locks` and
    `tag_locks` have the fraction of its updates that each word's and each tag's row takes.
    """

    def __init__(
        self,
        state: EmbeddingState[Doc2VecSettings],
        documents: Documents,
        locks: Float32s | None = None,
        tag_locks: Float32s | None = None,
    ) -> None:
        settings = state.settings
        counts = state.vocabulary.counts
        weights = cast(DocumentWeights, state.weights)
        self.documents = documents
        corpus, tags = documents
        self.tag_locks = tag_locks
        self.tag_rows = tags.vocabulary.ids_in(weights.layout.tags)[tags.ids]
        lengths = np.repeat(np.diff(corpus.offsets), np.diff(tags.offsets))
        coverage = np.bincount(self.tag_rows, lengths, len(weights.documents)) / corpus.token_count
        is_dbow = settings.architecture == "dbow"

        def word_jobs(architecture: str) -> list[Word2VecJob]:
            word_settings = as_word2vec(settings, architecture, state.max_tokens, counts)
            tags_per_token = coverage.sum() if is_dbow else 0
            # As a shard, an update is subsampled by the whole vocabulary's counts, like inference.
            return [
                Word2VecJob(view, corpus, True, extra_predictions=tags_per_token, locks=locks)
                for view in by_objective(state, word_settings)
            ]

        self._skipgrams = word_jobs("skipgram") if is_dbow and settings.train_words else []
        cbows = word_jobs("cbow")
        if not state.is_pretrained:
            for job in cbows:
                rates = word_rates(settings, job.occurrences, job.rates.first)
                job.task = job.task._replace(row_rates=rates)
        super().__init__(self._skipgrams + cbows)
        hot_tags = _plan_hot_tags(coverage, self.threads, tag_locks)
        shared = SharedTags(self.tag_rows, tags.offsets, weights.documents, *hot_tags)
        self.tasks = [
            doc2vec_task(not is_dbow, job.task, shared, job.plan, job.rates.first) for job in cbows
        ]
        # In an update, decay would wipe out whatever the new documents do not mention.
        self._decay = 0 if state.first_epoch else weight_decay(settings, counts, len(coverage))

    def new_worker(self) -> list["SegmentWorker"]:
        skipgrams = [job.new_worker() for job in self._skipgrams]
        return skipgrams + [kernels().Doc2VecWorker(task) for task in self.tasks]

    def chunks(self, random: np.random.Generator, span: tuple[float, float]) -> Iterator[Chunk]:
        """Apply the weight decay before each epoch but the first. It falls as the rate does."""
        if self._decay and span[0]:
            decay = self._decay * (1 - span[0])
            _scale(self.tasks[-1].words.outputs.matrix, 1 - decay, self.threads)
            _scale(self.tasks[-1].tags.matrix, 1 - decay / 2, self.threads)
        return super().chunks(random, span)


def doc2vec_task(
    is_dm: bool, cbow: Word2VecTask, tags: SharedTags, plan: MinibatchPlan, rate: float
) -> Doc2VecTask:
    """Adapt a CBOW task. A tag sees every negative of a segment, so they are reused less."""
    if not is_dm:  # which needs no windows and no input rows
        inputs = cbow.inputs._replace(merge_fractions=cbow.inputs.merge_fractions[:0])
        cbow = cbow._replace(text=cbow.text._replace(window=1), inputs=inputs, bags=None)
    objective = cbow.objective
    if not (isinstance(objective, NegativeSampling) and cbow.centres):
        return Doc2VecTask(cbow, tags, is_dm, groups=0)
    cbow = cbow._replace(objective=objective._replace(uses=DM_USES if is_dm else 1))
    if is_dm:
        return Doc2VecTask(cbow, tags, is_dm, groups=0)
    max_words = MAX_STEP_RATE / rate / max(1, plan.output_visits.max()) / DBOW_WORD_LOAD
    groups = 2 if max_words >= 2 * CENTRES and objective.size <= FEW_NEGATIVES else 1
    centres = int(np.clip(max_words, 1, CENTRES))
    return Doc2VecTask(cbow._replace(centres=centres), tags, is_dm, groups)


def _plan_hot_tags(
    coverage: Float64s, threads: int, locks: Float32s | None
) -> tuple[Int32s, Float32s]:
    """Return the slots and merge fractions of `SharedTags`, from each tag's fraction of the tokens.

    One segment can take a copy all the way to its optimum, so those in flight are averaged. A
    locked tag is copied too, so that it takes only a fraction of its updates.
    """
    contention = coverage * (threads - 1)
    hot = np.flatnonzero(contention >= HOT_TAG_CONTENTION)
    hot = hot[np.argsort(-contention[hot], kind="stable")[:MAX_HOT_TAGS]]
    fractions = np.ones(len(coverage)) if locks is None else locks.astype(np.float64)
    fractions[hot] /= 1 + contention[hot]
    copied = np.flatnonzero(fractions != 1)
    slots = np.full(len(coverage), -1, np.int32)
    slots[copied] = np.arange(len(copied))
    return slots, fractions[copied].astype(np.float32)


def _scale(matrix: Float32s, factor: float, threads: int) -> None:
    def scale(rows: slice) -> None:
        matrix[rows] *= np.float32(factor)

    map_slices(scale, len(matrix), _ROWS_AT_ONCE, threads)
