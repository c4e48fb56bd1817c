"""Matches the words of an evaluation set to vectors."""

import numpy as np

from fastlm._base.arrays import Float32s, Int64s
from fastlm._base.checks import check_int, check_type
from fastlm.text.vocab.lexicon import look_up
from fastlm.vectors.vector_table import VectorTable
from fastlm.vectors.word_vectors import WordVectors

RESTRICT_VOCAB = 300_000  # as gensim does


class Lookup:
    """Finds words among the first `restrict_vocab`. Case variants all map to the first one's row.

    Out-of-vocabulary (OOV) words get subword vectors only if `restrict_vocab` excludes no word.
    """

    def __init__(
        self,
        vectors: WordVectors,
        restrict_vocab: int | None,
        ignore_case: bool,
        subwords: bool = True,
    ) -> None:
        check_type("vectors", vectors, WordVectors)
        if restrict_vocab is not None:
            check_int("restrict_vocab", restrict_vocab, 1)
        self.fold = str.upper if ignore_case else str
        self._tokenizer = vectors.tokenizer
        self._table = vectors.table
        if not subwords or (restrict_vocab or len(vectors)) < len(vectors):
            self._table = VectorTable(vectors.vocabulary, vectors.table.rows)
        self._rows: dict[str, int] = {}
        folded = map(self.fold, map(str, vectors.words[:restrict_vocab]))
        self.first_spellings = np.array(
            [self._rows.setdefault(word, row) for row, word in enumerate(folded)], np.int64
        )

    def vectors(self, words: list[str]) -> tuple[Float32s, Int64s, Int64s]:
        """Return the distinct words' vectors, each word's index among them, and their rows.

        A word without a vector has the index -1, and one outside the vocabulary the row -1.
        """
        distinct = list(dict.fromkeys(words))
        found = (look_up(word, self._tokenizer, self._find) for word in distinct)
        rows = np.array([-1 if row is None else row for row in found], np.int64)
        unseen = [self._tokenizer._normalize(distinct[i]) for i in np.flatnonzero(rows < 0)]
        text = self._table.vocabulary.text
        if self._table.subwords and self.fold is str.upper and str(text.data, "utf-8").islower():
            unseen = [word.lower() for word in unseen]  # as the whole vocabulary is
        matrix, has_vector = self._table.gather(rows.tolist(), unseen)
        indices = {word: i if has_vector[i] else -1 for i, word in enumerate(distinct)}
        return matrix, np.array([indices[word] for word in words], np.int64), rows

    def _find(self, spelling: str) -> int | None:
        return self._rows.get(self.fold(spelling))
