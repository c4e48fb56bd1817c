"""FastText's weights, in which a word's input vector is the mean of a bag of rows."""

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int32s
from fastlm._base.threads import count_threads
from fastlm._native.training.records import Bags
from fastlm.io.container import Contents
from fastlm.models.fasttext.layout import SubwordLayout, make_layout
from fastlm.models.fasttext.settings import FastTextSettings
from fastlm.models.word2vec.sampling import keep_probabilities
from fastlm.models.word2vec.settings import subsampling_threshold
from fastlm.models.word2vec.weights import Word2VecWeights
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.weights import ROWS_AT_ONCE, Weights
from fastlm.vectors.subword_rows import NGramHasher, SubwordIndex, SubwordVectors


class SubwordWeights(Word2VecWeights[FastTextSettings, SubwordLayout]):
    stored_layout = staticmethod(SubwordLayout.restore)

    def __init__(self, settings: FastTextSettings, layout: SubwordLayout) -> None:
        super().__init__(settings, layout)
        self._threads = count_threads(settings.workers)

    def _shape(self) -> tuple[int, int, int]:
        return self.layout.row_count, len(self.layout.words), self.size

    @staticmethod
    def make_layout(
        settings: FastTextSettings,
        words: Vocabulary,
        previous: SubwordLayout | None = None,
        from_fasttext: bool = False,
    ) -> SubwordLayout:
        threshold = subsampling_threshold(settings, max(1, int(words.counts.sum())))
        kept = words.counts * keep_probabilities(words.counts, threshold, settings.subsampling)
        hashing = NGramHasher(
            settings.min_n, settings.max_n, settings.buckets if settings.max_n else 0
        )
        from_fasttext = previous.ngrams.from_fasttext if previous else from_fasttext
        return make_layout(words, hashing, kept, from_fasttext)

    def postprocessing(self, settings: FastTextSettings, edition: int) -> tuple[bool, bool]:
        # Neither by default, since an unseen word has no output row to add.
        return settings.combine == "sum", bool(settings.center)

    def bags(self) -> Bags:
        return self.layout.bags()

    def _means(self, words: Vocabulary, word_rows: Int32s) -> Float32s:
        center = np.zeros(self.size, np.float32)
        subwords = SubwordVectors(self.layout.ngrams, self.inputs[:, : self.size], center)
        return subwords.means(words, word_rows, self._threads)

    def word_rows(self) -> Float32s:
        return self._means(self.layout.words, self.layout.word_rows)

    def set_word_rows(self, words: NDArray[np.intp], rows: Float32s) -> None:
        """Get each mean right by moving the word's own row, which is in no other word's bag."""
        layout = self.layout
        chosen = layout._replace(words=layout.words.take(words), word_rows=layout.word_rows[words])
        bags = chosen.bags()
        weights = bags.weights[bags.rows == np.repeat(chosen.word_rows, np.diff(bags.offsets))]
        residuals = rows - self._means(chosen.words, chosen.word_rows)
        self.inputs[chosen.word_rows, : self.size] += residuals / weights[:, None]

    def subwords(self, centered: bool) -> SubwordVectors:
        center = self.word_rows().mean(0, np.float64) if centered else np.zeros(self.size)
        rows = self.inputs[:, : self.size].copy()
        return SubwordVectors(self.layout.ngrams, rows, center.astype(np.float32))

    def _copy_inputs(self, old: Weights[FastTextSettings, SubwordLayout], rows: Int32s) -> None:
        self.take_inputs(old.inputs, old.layout.ngrams, old.layout.word_rows, rows)

    def take_inputs(
        self, matrix: Float32s, ngrams: SubwordIndex, rows: Int32s, words: Int32s
    ) -> None:
        """Copy from a `matrix` with another layout, in which our `words` have these `rows`."""
        row_of_bucket = self.layout.ngrams.row_of_bucket
        ngram_rows = row_of_bucket[ngrams.hashes % len(row_of_bucket)]
        sources = np.concatenate([rows, ngrams.rows])
        targets = np.concatenate([self.layout.word_rows[words], ngram_rows])
        for start in range(0, len(sources), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            self.inputs[targets[part], : self.size] = matrix[sources[part], : self.size]

    def store(self, contents: Contents) -> None:
        super().store(contents)
        contents.arrays["word_rows"] = self.layout.word_rows
