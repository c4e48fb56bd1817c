"""The look-ups and queries that `WordVectors` and `VectorIndex` share."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s
from fastlm._base.checks import check_choice, check_int
from fastlm._base.errors import InputError, WrongTypeError
from fastlm._native.algebra.unit_vectors import cosine
from fastlm.io.container import Contents
from fastlm.io.saved import GivenTokenizer, Saved
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary, Word
from fastlm.vectors.compression.deflate import deflate
from fastlm.vectors.search.exact import (
    Ranking,
    Scorer,
    cosine_scorer,
    cosmul_scorer,
    normalize_rows,
)
from fastlm.vectors.vector_table import Hits, VectorTable, as_list, as_words, is_sequence

Term = Word | NDArray[Any]
Terms = Term | Iterable[Term]

ANALOGY_METHODS = ("3cosadd", "3cosmul")


class VectorQueries(Saved):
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

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} words x {self.vector_size}>"

    def __len__(self) -> int:
        return self.table.count

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        id_of = self.table.id_of  # calling a slot as a method takes longer
        try:
            return id_of(word) >= 0
        except WrongTypeError:
            return False

    def __getitem__(self, words: Word | Iterable[Word]) -> Float32s:
        """Return a word's vector, or a matrix for several words. An integer is a word too."""
        table = self.table
        if type(words) is str and (row := table.id_of(words)) >= 0:
            return table.rows[row]
        # Subwords give a vector for any string, so it had better be the normalised one.
        tokenizer = self.tokenizer if table.subwords else None
        if is_sequence(words):
            return table.look_up(as_list(words), tokenizer)[0]
        return table.vector(words, tokenizer)[0]

    def similarity(self, first: Term, second: Term) -> float:
        """Return the cosine similarity of two words or vectors.

        Args:
            first: a word, or a raw vector.
            second: another.

        Returns:
            The cosine, from -1 to 1. It is 0 if either vector is zero.

        Raises:
            UnknownWordError: if a word has no vector.
        """
        a, _ = self.table.term_vector(first, self.tokenizer)
        b, _ = self.table.term_vector(second, self.tokenizer)
        return cosine(a, b)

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
        """Return the words that are most like `positive` and unlike `negative`.

        Args:
            positive: a word or a raw vector, or a list of them. Each counts at unit length.
            negative: the same, for terms that count against a word.
            topn: how many words to return.
            restrict_vocab: search only this many words from the start, usually the most frequent.
            among: search only these words, each of which must have a vector.
            method: "3cosadd" scores by the cosine with the positive terms minus the negative
                ones. "3cosmul" (Levy and Goldberg, 2014) multiplies (1 + cosine) / 2 over the
                positive terms, and divides by 1e-6 plus that product over the negative ones.

        Returns:
            (word, score) pairs, best first, without the words of the query. Of equal scores, the
            earlier word comes first.

        Raises:
            UnknownWordError: if a word has no vector.
            InputError: if the query is empty, or has both `among` and `restrict_vocab`.
        """
        check_choice("method", method, ANALOGY_METHODS)
        terms = _as_terms(positive)
        positives = len(terms)
        terms += _as_terms(negative)
        vectors, rows = self.table.resolve(terms, self.tokenizer)
        if not rows:
            raise InputError("the query is empty: give a word or a vector")
        scorer: Scorer = cosine_scorer
        if method == "3cosmul":
            scorer = cosmul_scorer(positives)
            vectors = vectors[None]
        elif not positives == len(terms) == 1:  # the usual query is at unit length already
            signs = np.array([[1] * positives + [-1] * (len(terms) - positives)], np.float32)
            vectors = normalize_rows(signs.dot(vectors))
        return self._top_words(vectors, terms, rows, topn, restrict_vocab, among, scorer)[0]

    def most_similar_batch(
        self,
        terms: Iterable[Term],
        *,
        topn: int = 10,
        restrict_vocab: int | None = None,
        among: Iterable[Word] | None = None,
    ) -> list[Hits]:
        """Return the nearest neighbours of each of many words or vectors, using all cores.

        Args:
            terms: words or raw vectors, or a matrix with a query in each row.
            topn: how many words to return for each.
            restrict_vocab: search only this many words from the start, usually the most frequent.
            among: search only these words, each of which must have a vector.

        Returns:
            For each term, (word, cosine) pairs, best first, without the term itself. The cosines
            come from BLAS, so their last bits may differ from those of `most_similar`.

        Raises:
            UnknownWordError: if a word has no vector.
            InputError: if both `among` and `restrict_vocab` are given.
        """
        terms = _as_terms(terms)
        vectors, rows = self.table.resolve(terms, self.tokenizer)
        return self._top_words(vectors, terms, rows, topn, restrict_vocab, among, cosine_scorer)

    def _top_words(
        self,
        queries: Float32s,
        terms: list[Any],
        term_rows: list[int],
        topn: int,
        restrict_vocab: int | None,
        among: Iterable[Word] | None,
        scorer: Scorer,
    ) -> list[Hits]:
        """Search, leaving out each query's terms: all of them for one query, or else one each."""
        check_int("topn", topn, 0)
        table = self.table
        if restrict_vocab is not None:
            check_int("restrict_vocab", restrict_vocab, 1)
            if among is not None:
                raise InputError("give `among` or `restrict_vocab`, not both")
        if among is not None:
            table = table.subset(as_words(among), self.tokenizer)
            names = (terms[i] if row < 0 else self.words[row] for i, row in enumerate(term_rows))
            term_rows = [-1 if row is None else row for row in map(table.find, names)]
        left_out = [term_rows] if len(queries) == 1 else [[row] for row in term_rows]
        k = topn + max(map(len, left_out), default=0)
        if among is None and restrict_vocab is None and scorer is cosine_scorer:
            rows, scores = self._nearest(queries, k)
        else:
            rows, scores = table.nearest(queries, k, restrict_vocab, scorer)
        found = zip(rows.tolist(), scores.tolist(), left_out, strict=True)
        return [table.hits(*ranking, topn) for ranking in found]

    def _nearest(self, queries: Float32s, k: int) -> Ranking:
        """Search all rows by the cosine, which is the one case that an index speeds up."""
        return self.table.nearest(queries, k)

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
        """Complete "a is to b as c is to ?", as in `analogy("man", "king", "woman")`.

        Args:
            a: the word or raw vector that is subtracted.
            b: what `a` corresponds to.
            c: the word or raw vector whose counterpart is sought.
            topn: how many words to return.
            restrict_vocab: search only this many words from the start, usually the most frequent.
            among: search only these words, each of which must have a vector.
            method: "3cosadd" or "3cosmul", as for `most_similar`.

        Returns:
            (word, score) pairs, best first, without the three words.

        Raises:
            UnknownWordError: if a word has no vector.
        """
        return self.most_similar(
            [b, c], [a], topn=topn, restrict_vocab=restrict_vocab, among=among, method=method
        )

    def odd_one_out(self, words: Iterable[Word]) -> Word:
        """Find the word that does not belong with the others.

        Args:
            words: three or more words.

        Returns:
            The one with the lowest cosine to the mean of their unit vectors.

        Raises:
            UnknownWordError: if a word has no vector.
            InputError: if there are fewer than three.
        """
        terms = _as_terms(words)
        if len(terms) < 3:
            raise InputError(f"the odd one out needs at least 3 words, not {len(terms)}")
        vectors, _ = self.table.resolve(terms, self.tokenizer)
        return terms[vectors.dot(vectors.sum(0)).argmin()]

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


def _as_terms(terms: Terms) -> list[Any]:
    """Return a new list. A word or a vector alone is a list of one."""
    if isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind == "f" and len(terms):
        return [terms]
    if not is_sequence(terms):
        return [terms]
    listed = as_list(terms)
    is_vector = bool(listed) and all(isinstance(x, (float, np.floating)) for x in listed)
    return [listed] if is_vector else listed
