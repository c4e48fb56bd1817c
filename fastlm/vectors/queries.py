"""Questions to word vectors, all answered by the cosine."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_choice, check_int
from fastlm._base.errors import InputError
from fastlm.text.vocabulary import Word
from fastlm.vectors.neighbours import Matrix, Scorer, by_cosine, by_product, rank_rows, unit
from fastlm.vectors.table import VectorTable, as_matrix

Term = Word | NDArray[Any]
Terms = Term | Iterable[Term]
Hits = list[tuple[Any, float]]

ANALOGY_METHODS = ("3cosadd", "3cosmul")


def _listed(terms: Terms) -> list[Any]:
    """A word or a vector alone is a list of one."""
    if isinstance(terms, str) or not isinstance(terms, Iterable):
        return [terms]
    listed = list(terms)
    is_vector = bool(listed) and all(isinstance(x, float | np.floating) for x in listed)
    return [listed] if is_vector else listed


class VectorQueries(VectorTable):
    """The queries of `WordVectors`. A term is a word or a raw vector."""

    def _query_row(self, word: Word) -> int:
        """Find a word as it is or, failing that, as the tokeniser would spell it."""
        if word not in self and isinstance(word, str) and not self.tokenizer.is_custom:
            tokens = self.tokenizer(word.encode(errors="replace").decode())
            if len(tokens) == 1 and tokens[0] in self:
                return self.row(tokens[0])
        return self.row(word)

    def _resolve(self, terms: list[Any]) -> tuple[Matrix, list[int]]:
        """Return a unit vector for each term, and its row (-1 for a raw vector)."""
        rows = [
            -1 if np.iterable(t) and not isinstance(t, str) else self._query_row(t) for t in terms
        ]
        vectors = np.empty((len(terms), self.vector_size), np.float32)
        for i, (term, row) in enumerate(zip(terms, rows, strict=True)):
            raw = row < 0
            vectors[i] = (
                as_matrix([term], "a query", self.vector_size) if raw else self._matrix[row]
            )
        return unit(vectors), rows

    def _best(
        self,
        queries: Matrix,
        left_out: Sequence[Sequence[int]],
        topn: int,
        restrict_vocab: int | None,
        scorer: Scorer = by_cosine,
    ) -> list[Hits]:
        check_int("topn", topn, 0)
        if restrict_vocab is not None:
            check_int("restrict_vocab", restrict_vocab, 1)
        k = topn + max(map(len, left_out), default=0)
        among = slice(restrict_vocab)
        rows, scores = rank_rows(queries, self._matrix[among], self._scales[among], k, scorer)
        words = self.words
        return [
            [(words[r], s) for r, s in zip(*hits, strict=True) if r >= 0 and r not in skip][:topn]
            for skip, *hits in zip(left_out, rows.tolist(), scores.tolist(), strict=True)
        ]

    def similarity(self, first: Term, second: Term) -> float:
        """Return the cosine of two terms."""
        (a, b), _ = self._resolve([first, second])
        return float(a @ b)

    def most_similar(
        self,
        positive: Terms = (),
        negative: Terms = (),
        *,
        topn: int = 10,
        restrict_vocab: int | None = None,
        method: str = "3cosadd",
    ) -> Hits:
        """Return the (word, score) pairs that are most like `positive` and unlike `negative`.

        The query's own words are left out. `restrict_vocab` searches only so many first words.
        The score of "3cosadd" is the cosine to the sum of the terms' unit vectors; "3cosmul"
        multiplies and divides the cosines instead (Levy and Goldberg, 2014).
        """
        check_choice("method", method, ANALOGY_METHODS)
        wanted = _listed(positive)
        terms, rows = self._resolve(wanted + _listed(negative))
        if not rows:
            raise InputError("the query is empty: give a word or a vector")
        if method == "3cosmul":
            query, scorer = terms, by_product(len(wanted))
        else:
            query, scorer = (
                unit(terms[: len(wanted)].sum(0) - terms[len(wanted) :].sum(0)),
                by_cosine,
            )
        return self._best(query[None], [rows], topn, restrict_vocab, scorer)[0]

    def most_similar_batch(
        self, terms: Iterable[Term], *, topn: int = 10, restrict_vocab: int | None = None
    ) -> list[Hits]:
        """Return the neighbours of each word, or of each row of a matrix, on all cores."""
        queries, rows = self._resolve(_listed(terms))
        return self._best(queries, [(row,) for row in rows], topn, restrict_vocab)

    def analogy(
        self,
        a: Term,
        b: Term,
        c: Term,
        *,
        topn: int = 10,
        restrict_vocab: int | None = None,
        method: str = "3cosadd",
    ) -> Hits:
        """Complete "a is to b as c is to ?", as in `analogy("man", "king", "woman")`."""
        return self.most_similar(
            [b, c], [a], topn=topn, restrict_vocab=restrict_vocab, method=method
        )

    def odd_one_out(self, words: Iterable[Word]) -> Word:
        """Return the word that is least like the mean of them all."""
        listed = _listed(words)
        if len(listed) < 3:
            raise InputError(f"the odd one out needs at least 3 words, not {len(listed)}")
        vectors, _ = self._resolve(listed)
        return listed[int(np.argmin(vectors @ vectors.mean(0)))]
