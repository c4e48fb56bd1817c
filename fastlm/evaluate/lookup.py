"""Matches the words of an evaluation set to rows."""

import numpy as np

from fastlm._base.checks import check_int
from fastlm._base.errors import WrongTypeError
from fastlm.text.lexicon import look_up
from fastlm.vectors.wordvectors import WordVectors

RESTRICT_VOCAB = 300_000  # as gensim does


class Lookup:
    """Finds words among the first `restrict_vocab`. A word's first spelling stands for all."""

    def __init__(self, vectors: WordVectors, restrict_vocab: int | None, ignore_case: bool) -> None:
        if not isinstance(vectors, WordVectors):
            raise WrongTypeError(f"expected WordVectors, not {type(vectors).__name__}")
        if restrict_vocab is not None:
            check_int("restrict_vocab", restrict_vocab, 1)
        self.fold = str.upper if ignore_case else str
        self._tokenizer = vectors.tokenizer
        self._rows: dict[str, int] = {}
        folded = map(self.fold, map(str, vectors.words[:restrict_vocab]))
        self.first_spellings = np.array(
            [self._rows.setdefault(word, row) for row, word in enumerate(folded)], np.int64
        )

    def rows(self, words: list[str]) -> np.ndarray:
        """Return the row of each word, or -1."""
        rows = {word: look_up(word, self._tokenizer, self._find) for word in set(words)}
        return np.array([-1 if rows[word] is None else rows[word] for word in words], np.int64)

    def _find(self, spelling: str) -> int | None:
        return self._rows.get(self.fold(spelling))
