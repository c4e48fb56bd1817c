"""The look-ups and queries that `WordVectors` and `VectorIndex` share."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_choice
from fastlm._base.errors import InputError
from fastlm.io.container import Contents
from fastlm.io.saved import GivenTokenizer, Saved
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary, Word
from fastlm.vectors.compression.deflate import deflate
from fastlm.vectors.search.exact import Matrix, Ranking, by_cosine, by_product, unit
from fastlm.vectors.vector_table import Hits, VectorTable, as_list, as_words, is_sequence

Term = Word | NDArray[Any]
Terms = Term | Iterable[Term]

ANALOGY_METHODS = ("3cosadd", "3cosmul")


class Queries(Saved):
    _mmap = "on request"

    table: VectorTable
    tokenizer: Tokenizer

    @property
    def vocabulary(self) -> Vocabulary:
        """The words with their counts."""
        return self.table.vocabulary

    @property
    def words(self) -> list[Any]:
        """The words in the order of their rows: the most frequent first, after training."""
        return self.vocabulary.words

    @property
    def vector_size(self) -> int:
        """The number of dimensions."""
        return self.table.size

    def __len__(self) -> int:
        return len(self.vocabulary)

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return self.table.find(word) is not None

    def __getitem__(self, words: Word | Iterable[Word]) -> Matrix:
        """Return a word's vector, or a matrix for several words. An integer is a word too."""
        if is_sequence(words):
            return self._look_up(as_list(words))[0]
        row = self.table.find(words)
        return self._look_up([words])[0][0] if row is None else self.table.rows[row]

    def _look_up(self, words: list[Any]) -> tuple[Matrix, list[int]]:
        # Subwords would make something of any spelling, so it had better be the tokeniser's.
        return self.table.look_up(words, self.tokenizer if self.table.subwords else None)

    def similarity(self, first: Term, second: Term) -> float:
        """Return the cosine of two terms."""
        (a, b), _ = self.table.resolve([first, second], self.tokenizer)
        return float(a @ b)

    def most_similar(
        self,
        positive: Terms = (),
        negative: Terms = (),
        *,
        topn: int = 10,
        restrict_vocab: int | None = None,
        among: Iterable[Word] | None = None,
        method: str = "3cosadd",
    ) -> Hits:
        """Return the (word, score) pairs that are most like `positive` and unlike `negative`.

        The query's own words are left out. `restrict_vocab` searches only so many first words, and
        `among` only the given ones, each of which must have a vector.
        The score of "3cosadd" is the cosine to the sum of the terms' unit vectors; "3cosmul"
        multiplies and divides the cosines instead (Levy and Goldberg, 2014).
        """
        check_choice("method", method, ANALOGY_METHODS)
        wanted = _listed(positive)
        asked = wanted + _listed(negative)
        terms, rows = self.table.resolve(asked, self.tokenizer)
        if not rows:
            raise InputError("the query is empty: give a word or a vector")
        if method == "3cosmul":
            query, scorer = terms, by_product(len(wanted))
        elif len(wanted) == len(asked) == 1:  # the usual query, which is at unit length already
            query, scorer = terms[0], by_cosine
        else:
            sums = terms[: len(wanted)].sum(0) - terms[len(wanted) :].sum(0)
            query, scorer = unit(sums), by_cosine
        table, rows = self._searched(among, restrict_vocab, asked, rows)
        shortcut = self._nearest if among is None else None
        return table.best(query[None], [rows], topn, restrict_vocab, scorer, shortcut)[0]

    def most_similar_batch(
        self,
        terms: Iterable[Term],
        *,
        topn: int = 10,
        restrict_vocab: int | None = None,
        among: Iterable[Word] | None = None,
    ) -> list[Hits]:
        """Return the neighbours of each word, or of each row of a matrix, on all cores."""
        queries, rows = self.table.resolve(asked := _listed(terms), self.tokenizer)
        table, rows = self._searched(among, restrict_vocab, asked, rows)
        shortcut = self._nearest if among is None else None
        left_out = [(row,) for row in rows]
        return table.best(queries, left_out, topn, restrict_vocab, by_cosine, shortcut)

    def _nearest(self, queries: Matrix, k: int) -> Ranking:
        return self.table.nearest(queries, k)

    def _searched(
        self, among: Iterable[Word] | None, first: int | None, terms: list[Any], rows: list[int]
    ) -> tuple[VectorTable, list[int]]:
        """Return the table of candidates, and the row that each term has there, or -1."""
        if among is None:
            return self.table, rows
        if first is not None:
            raise InputError("give `among` or `restrict_vocab`, not both")
        table = self.table.subset(as_words(among), self.tokenizer)
        names = (
            term if row < 0 else self.words[row] for term, row in zip(terms, rows, strict=True)
        )
        return table, [-1 if row is None else row for row in map(table.find, names)]

    def analogy(
        self,
        a: Term,
        b: Term,
        c: Term,
        *,
        topn: int = 10,
        restrict_vocab: int | None = None,
        among: Iterable[Word] | None = None,
        method: str = "3cosadd",
    ) -> Hits:
        """Complete "a is to b as c is to ?", as in `analogy("man", "king", "woman")`."""
        return self.most_similar(
            [b, c], [a], topn=topn, restrict_vocab=restrict_vocab, among=among, method=method
        )

    def odd_one_out(self, words: Iterable[Word]) -> Word:
        """Return the word that is least like the mean of them all."""
        listed = _listed(words)
        if len(listed) < 3:
            raise InputError(f"the odd one out needs at least 3 words, not {len(listed)}")
        vectors, _ = self.table.resolve(listed, self.tokenizer)
        return listed[int(np.argmin(vectors @ vectors.mean(0)))]

    def _contents(self) -> Contents:
        contents = Contents(self.kind)
        self.table.store(contents)
        self.vocabulary._store(contents)
        self.tokenizer._store(contents)
        if self.table.is_compressed:
            deflate(contents)
        return contents

    def _custom_tokenizer(self) -> GivenTokenizer:
        return self.tokenizer.function


def _listed(terms: Terms) -> list[Any]:
    """A word or a vector alone is a list of one."""
    if not is_sequence(terms):
        return [terms]
    listed = as_list(terms)
    is_vector = bool(listed) and all(isinstance(x, float | np.floating) for x in listed)
    return [listed] if is_vector else listed
