"""Weights whose input rows belong to words and n-grams."""

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int32s
from fastlm._base.threads import count_threads
from fastlm._native.training.records import Bags
from fastlm.io.container import Contents
from fastlm.models.fasttext.layout import Layout, lay_out
from fastlm.models.fasttext.settings import FastTextSettings
from fastlm.models.word2vec.sampling import keep_probabilities
from fastlm.models.word2vec.settings import Word2VecSettings, subsampling_threshold
from fastlm.models.word2vec.weights import Word2VecWeights
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.weights import Weights
from fastlm.vectors.subword_rows import Hashing, NGramRows, Subwords

_ROWS_AT_ONCE = 4096  # keeps temporary arrays small


class SubwordWeights(Word2VecWeights):
    def __init__(self, layout: Layout, size: int, objective: str, threads: int) -> None:
        super().__init__(len(layout.words), size, objective, layout.row_count)
        self._layout, self._threads = layout, threads

    @classmethod
    def blank(cls, settings: Word2VecSettings, layout: Layout) -> "SubwordWeights":
        threads = count_threads(settings.workers)
        return SubwordWeights(layout, settings.vector_size, settings.objective, threads)

    @staticmethod
    def lay_out(
        settings: FastTextSettings,
        words: Vocabulary,
        before: Weights | None = None,
        from_fasttext: bool = False,
    ) -> Layout:
        threshold = subsampling_threshold(settings, max(1, int(words.counts.sum())))
        uses = words.counts * keep_probabilities(words.counts, threshold, settings.subsampling)
        hashing = Hashing(settings.min_n, settings.max_n, settings.buckets if settings.max_n else 0)
        from_fasttext = before.layout.ngrams.from_fasttext if before else from_fasttext
        return lay_out(words, hashing, uses, from_fasttext)

    @staticmethod
    def stored_layout(contents: Contents, words: Vocabulary) -> Layout:
        return Layout.restore(contents, words)

    @staticmethod
    def postprocessing(settings: Word2VecSettings, edition: int) -> tuple[bool, bool]:
        # An unseen word has no output row to add.
        return settings.combine == "sum", bool(settings.center)

    @property
    def layout(self) -> Layout:
        return self._layout

    def bags(self) -> Bags:
        return self.layout.bags()

    def _live(self) -> Subwords:
        rows = self.inputs[:, : self.size]
        return Subwords(self.layout.ngrams, rows, np.zeros(self.size, np.float32))

    def word_rows(self) -> Float32s:
        return self._live().means(self.layout.words, self.layout.own, self._threads)

    def set_word_rows(self, words: NDArray[np.intp], rows: Float32s) -> None:
        """Move each word's own row, which no other word has in its bag."""
        own, chosen = self.layout.own[words], self.layout.words.take(words)
        bags = self.layout._replace(words=chosen, own=own).bags()
        weights = bags.weights[bags.rows == np.repeat(own, np.diff(bags.offsets))]
        lacking = rows - self._live().means(chosen, own, self._threads)
        self.inputs[own, : self.size] += lacking / weights[:, None]

    def subwords(self, centered: bool) -> Subwords:
        ngrams, rows, center = self._live()[:3]
        if centered:
            center = self.word_rows().mean(0, np.float64).astype(np.float32)
        return Subwords(ngrams, rows.copy(), center)

    def continue_from(self, old: Weights, rows: NDArray[np.int32] | None) -> None:
        if rows is None:
            super().continue_from(old, rows)
            return
        self.take_inputs(old.inputs, old.layout.ngrams, old.layout.own, rows)
        if not self.has_tree:
            self.outputs[rows] = old.outputs

    def take_inputs(self, matrix: Float32s, ngrams: NGramRows, own: Int32s, words: Int32s) -> None:
        """Copy the rows of another layout, in which our `words` have the rows `own`."""
        of_bucket = self.layout.ngrams.of_bucket
        sources = np.concatenate([own, ngrams.rows])
        targets = np.concatenate(
            [self.layout.own[words], of_bucket[ngrams.hashes % len(of_bucket)]]
        )
        for start in range(0, len(sources), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            self.inputs[targets[part], : self.size] = matrix[sources[part], : self.size]

    def store(self, contents: Contents) -> None:
        super().store(contents)
        contents.arrays["word_rows"] = self.layout.own
