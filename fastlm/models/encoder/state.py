"""All that a text encoder has learnt. Each call that trains works on a new state."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fastlm._base.arrays import Float32s, aligned_zeros, padded
from fastlm._base.errors import InputError
from fastlm._base.memory import require_memory
from fastlm._base.threads import count_threads
from fastlm.io.container import Contents
from fastlm.models.encoder import start
from fastlm.models.encoder.examples import Examples
from fastlm.models.encoder.settings import EncoderSettings
from fastlm.text.count_matrix import document_frequencies
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.weighting import bm25_idf
from fastlm.training.epochs import diverged
from fastlm.training.loop import TrainingState

if TYPE_CHECKING:  # SciPy is slow to import, and only training needs it
    from scipy.sparse import csr_matrix

_INITIAL_ADAGRAD_SUM = 1e-8  # it only keeps a gradient of zero from being divided by zero
_MAX_WEIGHT = 1e9  # above it, the squared norm of a text's vector may overflow a float32


@dataclass(eq=False)
class EncoderState(TrainingState[EncoderSettings]):
    weights: Float32s  # a row for each word. They are padded, unless they come from a file
    idf: Float32s
    adagrad_sums: Float32s
    passage_count: int  # in all runs

    @staticmethod
    def started(
        settings: EncoderSettings, lexicon: Lexicon, examples: Examples, progress: bool
    ) -> "EncoderState":
        """Return the state before the first epoch."""
        weights = _new_weights(len(lexicon.vocabulary), settings.vector_size)
        counts = examples.counts(settings.workers)
        idf = _idf(counts, len(examples))
        state = EncoderState(settings, lexicon, weights, idf, _new_sums(len(idf)), len(examples))
        start.start_from_lsa(state.rows, counts, idf, settings, state.initial_random(), progress)
        return state

    def grown(
        self, settings: EncoderSettings, lexicon: Lexicon, examples: Examples
    ) -> "EncoderState":
        """Return a copy for a new run. The words that `lexicon` adds get random rows."""
        known = len(self.idf)
        state = self.with_unseen_words(lexicon)
        state.settings = settings
        state.first_epoch = len(self.history)
        state.passage_count += len(examples)
        if examples.has_queries:  # a new task, for which the steps have become too small
            state.adagrad_sums[:] = _INITIAL_ADAGRAD_SUM
        state.idf[known:] = _idf(examples.counts(settings.workers), state.passage_count)[known:]
        threads = count_threads(settings.workers)
        start.fill_random(state.rows[known:], state.initial_random(), threads)
        return state

    def with_unseen_words(self, lexicon: Lexicon) -> "EncoderState":
        """Return a copy with rows of zeros for the words that `lexicon` adds."""
        known, words = len(self.idf), len(lexicon.vocabulary)
        idf = np.pad(self.idf, (0, words - known), constant_values=self.idf.max())
        weights = _new_weights(words, self.settings.vector_size)
        sums = np.concatenate([self.adagrad_sums, _new_sums(words - known)])
        state = replace(self, lexicon=lexicon, weights=weights, idf=idf, adagrad_sums=sums)
        state.rows[:known] = self.rows
        return state

    def resumed(self, settings: EncoderSettings, fingerprint: str) -> "EncoderState":
        """Return a copy for the rest of the latest run."""
        if fingerprint != self.fingerprint:
            raise InputError(
                "these are not the texts that the checkpoint was trained on: give the same, or "
                "use `update` to go on with new ones"
            )
        weights = _new_weights(*self.rows.shape)
        sums = self.adagrad_sums.copy()
        state = replace(self, settings=settings, weights=weights, adagrad_sums=sums)
        state.rows[:] = self.rows
        return state

    @property
    def rows(self) -> Float32s:
        return self.weights[:, : self.settings.vector_size]

    def matrices(self) -> list[Float32s]:
        return [self.weights, self.adagrad_sums]

    def require_finite(self) -> None:
        """Also refuse rows so large that they would give zeros. The loss does not show those."""
        super().require_finite()
        if max(self.weights.max(), -self.weights.min()) > _MAX_WEIGHT:
            raise diverged(f"some weights are above {_MAX_WEIGHT:g}")

    def store(self, contents: Contents) -> None:
        self.require_finite()
        self.store_history(contents)
        contents.facts["passages"] = self.passage_count
        contents.arrays.update(rows=self.rows, idf=self.idf, adagrad_sums=self.adagrad_sums)

    @staticmethod
    def restore(contents: Contents, settings: EncoderSettings, lexicon: Lexicon) -> "EncoderState":
        words = len(lexicon.vocabulary)
        state = EncoderState(
            settings,
            lexicon,
            contents.array("rows", np.float32, words, settings.vector_size),
            contents.array("idf", np.float32, words),
            contents.array("adagrad_sums", np.float32, words),
            int(contents.facts["passages"]),
        )
        state.restore_history(contents)
        if not (words and state.passage_count > 0):
            raise ValueError("the model is empty")
        return state


def _new_weights(words: int, size: int) -> Float32s:
    advice = "lower `vector_size` or `max_vocab`, or raise `min_count`"
    require_memory(4 * words * padded(size), f"the rows of {words:,} words", advice)
    return aligned_zeros(words, size)


def _new_sums(words: int) -> Float32s:
    return np.full(words, _INITIAL_ADAGRAD_SUM, np.float32)


def _idf(counts: "csr_matrix", passages: int) -> Float32s:
    return bm25_idf(document_frequencies(counts), passages).astype(np.float32)
