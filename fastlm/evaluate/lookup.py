"""Matches the words of an evaluation set to vectors."""

import numpy as np

from fastlm._base.arrays import Float32s, Int64s
from fastlm._base.checks import check_int, check_type
from fastlm.text.vocab.lexicon import look_up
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
        self._vectors = vectors
        is_whole = restrict_vocab is None or restrict_vocab >= len(vectors)
        self._subwords = vectors.table.subwords if subwords and is_whole else None
        self._rows: dict[str, int] = {}
        folded = map(self.fold, map(str, vectors.words[:restrict_vocab]))
        self.first_spellings = np.array(
            [self._rows.setdefault(word, row) for row, word in enumerate(folded)], np.int64
        )

    def vectors(self, words: list[str]) -> tuple[Float32s, Int64s, Int64s]:
        """Return the distinct words' vectors, each word's index among them, and their rows.

        A word without a vector has the index -1, and one outside the vocabulary the row -1.
        """
        table = self._vectors.table
        tokenizer = self._vectors.tokenizer
        distinct = list(dict.fromkeys(words))
        found = (look_up(word, tokenizer, self._find) for word in distinct)
        rows = np.array([-1 if row is None else row for row in found], np.int64)
        has_vector = rows >= 0
        matrix = np.zeros((len(rows), table.size), np.float32)
        matrix[has_vector] = table.rows[rows[has_vector]]
        if self._subwords:
            unseen = np.flatnonzero(rows < 0)
            is_lower = self.fold is str.upper and str(table.vocabulary.text.data, "utf-8").islower()
            spellings = [tokenizer._normalize(distinct[i]) for i in unseen]
            spellings = [word.lower() if is_lower else word for word in spellings]
            matrix[unseen], has_vector[unseen] = self._subwords.oov_vectors(spellings)
        indices = {word: i if has_vector[i] else -1 for i, word in enumerate(distinct)}
        return matrix, np.array([indices[word] for word in words], np.int64), rows

    def _find(self, spelling: str) -> int | None:
        return self._rows.get(self.fold(spelling))
