"""Matches the words of an evaluation set to vectors."""

import numpy as np

from fastlm._base.checks import check_int, check_type
from fastlm.text.vocab.lexicon import look_up
from fastlm.vectors.search.exact import Matrix
from fastlm.vectors.word_vectors import WordVectors

RESTRICT_VOCAB = 300_000  # as gensim does


class Lookup:
    """Finds words among the first `restrict_vocab`. A word's first spelling stands for all.

    Unseen words are the rarest of all, so subwords stand in only if no known word is cut off.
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
        self._table, self._tokenizer = vectors.table, vectors.tokenizer
        self._ignores_case = ignore_case
        is_whole = restrict_vocab is None or restrict_vocab >= len(vectors)
        self._subwords = vectors.table.subwords if subwords and is_whole else None
        self._rows: dict[str, int] = {}
        folded = map(self.fold, map(str, vectors.words[:restrict_vocab]))
        self.first_spellings = np.array(
            [self._rows.setdefault(word, row) for row, word in enumerate(folded)], np.int64
        )

    def _rows_of(self, words: list[str]) -> np.ndarray:
        """Return the row of each word, or -1."""
        rows = {word: look_up(word, self._tokenizer, self._find) for word in set(words)}
        return np.array([-1 if rows[word] is None else rows[word] for word in words], np.int64)

    def vectors(self, words: list[str]) -> tuple[Matrix, np.ndarray, np.ndarray]:
        """Return vectors, the place of each word's among them or -1, and the row of each."""
        table, distinct = self._table, list(dict.fromkeys(words))
        rows = self._rows_of(distinct)
        have_one, matrix = rows >= 0, np.zeros((len(rows), table.size), np.float32)
        matrix[have_one] = table.rows[rows[have_one]]
        if self._subwords:
            unseen, known = np.flatnonzero(rows < 0), str(table.vocabulary.text.data, "utf-8")
            fold = str.lower if self._ignores_case and known.islower() else str
            spelt = [fold(self._tokenizer._normalize(distinct[at])) for at in unseen]
            matrix[unseen], have_one[unseen] = self._subwords.of_unseen(spelt)
        places = {word: at if have_one[at] else -1 for at, word in enumerate(distinct)}
        return matrix, np.array([places[word] for word in words], np.int64), rows

    def _find(self, spelling: str) -> int | None:
        return self._rows.get(self.fold(spelling))
