"""gensim's FastTextKeyedVectors."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastlm._base.readonly import read_only
from fastlm.compat.gensim.keyedvectors import KeyedVectors
from fastlm.vectors.search.exact import Matrix
from fastlm.vectors.subword_rows import Hashing
from fastlm.vectors.word_vectors import WordVectors


class FastTextKeyedVectors(KeyedVectors):
    """The keyed vectors of a model with subwords.

    Attributes:
        vectors_vocab_lockf, vectors_ngrams_lockf: the share of its updates that each word's own
            row, and each bucket's, takes in training.
    """

    _locks_of_keys = ("vectors_vocab_lockf", "vectors_lockf")
    _asked = Hashing(3, 6, 0)
    compatible_hash = True

    def __init__(
        self,
        vector_size: int,
        min_n: int = 3,
        max_n: int = 6,
        bucket: int = 0,
        count: int = 0,
        dtype: Any = np.float32,
    ) -> None:
        super().__init__(vector_size, count, dtype)
        self._asked = Hashing(min_n, max_n, bucket)

    def _start(self, vectors: WordVectors) -> None:
        super()._start(vectors)
        self.vectors_vocab_lockf, self.vectors_ngrams_lockf = np.ones((2, 1), np.float32)

    def _hashing(self) -> Hashing:
        subwords = self._live.view.table.subwords
        return self._asked if subwords is None else subwords.ngrams.hashing

    min_n = property(lambda self: self._hashing().min_n, doc="The length of the shortest n-grams.")
    max_n = property(lambda self: self._hashing().max_n, doc="The length of the longest n-grams.")
    bucket = property(lambda self: self._hashing().buckets, doc="The number of buckets.")

    @property
    def vectors_ngrams(self) -> Matrix:
        """A read-only copy of each bucket's row. One that no word has is zero."""
        matrix = np.zeros((self.bucket, self.vector_size), np.float32)
        if (subwords := self._live.view.table.subwords) is not None:
            rows = subwords.ngrams.of_bucket
            matrix[rows >= 0] = subwords.matrix[rows[rows >= 0]] - subwords.center
        return read_only(matrix)

    @property
    def vectors_vocab(self) -> Matrix:
        """A read-only copy of each word's own row: what its vector has beside its n-grams."""
        view = self._live.view
        if (subwords := view.table.subwords) is None:
            return read_only(view.matrix.copy())
        sizes = np.diff(self._hashing().hashes(view.vocabulary)[1]).astype(np.float32)[:, None]
        ngrams, _ = subwords.of_unseen(list(map(str, view.words)))
        return read_only(view.matrix + sizes * (view.matrix - ngrams))

    def adjust_vectors(self) -> None:
        """Do nothing, since `vectors` follow the rows that they are made of."""

    def get_sentence_vector(self, sentence: Iterable[Any]) -> Matrix:
        """Return the mean of the words' unit vectors."""
        return self.get_mean_vector(sentence)
