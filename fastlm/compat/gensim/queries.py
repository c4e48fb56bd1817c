"""The queries of gensim's KeyedVectors."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastlm._base.errors import InputError
from fastlm.compat.gensim.errors import NoKeysError
from fastlm.compat.gensim.lookups import Lookups, is_key
from fastlm.compat.gensim.transport import movers_distance
from fastlm.vectors.search.exact import Matrix, by_product, unit
from fastlm.vectors.vector_table import Hits, as_matrix


class Queries(Lookups):
    def get_normed_vectors(self) -> Matrix:
        """Return a copy of `vectors` with rows of unit length."""
        return unit(self._live.searchable().matrix)

    @property
    def norms(self) -> Matrix:
        """The length of each row. It is never out of date, so an assignment changes nothing."""
        return np.linalg.norm(self._live.view.matrix, axis=1)

    @norms.setter
    def norms(self, _: Any) -> None:
        self.fill_norms()

    def fill_norms(self, force: bool = False) -> None:
        """Do nothing, since `norms` follow `vectors`."""

    def unit_normalize_all(self) -> None:
        """Give all rows unit length, in place."""
        self.vectors[:] = self.get_normed_vectors()

    def init_sims(self, replace: bool = False) -> None:
        """With `replace`, do `unit_normalize_all`."""
        if replace:
            self.unit_normalize_all()

    def _vector(self, term: Any, norm: bool) -> Matrix:
        if is_key(term):
            return self.get_vector(term, norm)
        return as_matrix([term], "a query", self.vector_size)[0]

    def get_mean_vector(
        self,
        keys: Iterable[Any],
        weights: Any = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Matrix:
        """Return the weighted mean of keys' vectors, or of raw vectors."""
        keys = list(keys)
        weights = np.ones(len(keys)) if weights is None else weights
        if not keys or len(weights) != len(keys):
            raise NoKeysError("give at least one key, and as many `weights` as keys")
        mean, total = np.zeros(self.vector_size, np.float32), 0.0
        for key, weight in zip(keys, weights, strict=True):
            if not (ignore_missing and is_key(key) and key not in self):
                mean += weight * self._vector(key, pre_normalize)
                total += abs(float(weight))
        return unit(mean) if post_normalize else mean / (total or 1)

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Any = None,
    ) -> Any:
        """Terms are keys, vectors or (term, weight) pairs. `topn=None` gives every cosine."""
        weighted = [
            term if isinstance(term, tuple | list) and len(term) == 2 else (term, sign)
            for terms, sign in ((positive, 1.0), (negative, -1.0))
            for term in _listed(terms)
        ]
        keys, weights = [term for term, _ in weighted], [weight for _, weight in weighted]
        query = self.get_mean_vector(keys, weights, post_normalize=True, ignore_missing=False)
        start, end = (0, restrict_vocab) if restrict_vocab else (clip_start, clip_end or None)
        if topn is None:
            return self._cosines(query)[start:end]
        if indexer is not None:
            return indexer.most_similar(query, topn)
        if start or (end or 0) < 0:
            return self._best(keys, topn, [query], among=self.index_to_key[start:end])
        return self._best(keys, topn, [query], restrict_vocab=end)

    def most_similar_cosmul(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """Return the best (key, score) pairs by 3CosMul. `topn=None` gives every score."""
        terms = _listed(positive), _listed(negative)
        wanted, unwanted = ([self._vector(term, True) for term in own] for own in terms)
        if not wanted + unwanted:
            raise InputError("the query is empty: give a word or a vector")
        if topn is None:
            table, query = self._live.searchable().table, unit(np.array(wanted + unwanted))
            scores, _ = by_product(len(wanted))(query[None], table.matrix, table.scales)
            return scores[0, :restrict_vocab]
        how = {"restrict_vocab": restrict_vocab, "method": "3cosmul"}
        return self._best(terms[0] + terms[1], topn, wanted, unwanted, **how)

    def _best(self, terms: list[Any], topn: int, *query: Any, **how: Any) -> Hits:
        """Ask fastlm, and leave out the keys among the `terms`."""
        rows = (self.get_index(term, -1) for term in terms if is_key(term))
        own, topn = {self.index_to_key[row] for row in rows if row >= 0}, max(int(topn), 0)
        hits = self._live.searchable().most_similar(*query, topn=topn + len(own), **how)
        return [hit for hit in hits if hit[0] not in own][:topn]

    def _cosines(self, query: Matrix) -> Matrix:
        table = self._live.searchable().table
        return table.matrix @ unit(query) * table.scales

    def similar_by_key(self, key: Any, topn: int = 10, restrict_vocab: int | None = None) -> Hits:
        """Return the (key, cosine) pairs nearest to a key."""
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(self, word: Any, topn: int = 10, restrict_vocab: int | None = None) -> Hits:
        """Do the same as `similar_by_key`."""
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(
        self, vector: Any, topn: int = 10, restrict_vocab: int | None = None
    ) -> Hits:
        """Return the (key, cosine) pairs nearest to a vector."""
        return self.similar_by_key(np.asarray(vector), topn, restrict_vocab)

    def most_similar_to_given(self, key1: Any, keys_list: Iterable[Any]) -> Any:
        """Return the candidate that is nearest to a key."""
        if not (candidates := list(keys_list)):
            raise InputError("`keys_list` is empty")
        return candidates[int(self.distances(key1, candidates).argmin())]

    @staticmethod
    def cosine_similarities(vector_1: Any, vectors_all: Any) -> Matrix:
        """Return the cosine of a vector with each row of a matrix."""
        return unit(as_matrix(vectors_all, "the rows")) @ unit(as_matrix([vector_1], "a query")[0])

    def distances(self, word_or_vector: Any, other_words: Iterable[Any] = ()) -> Matrix:
        """Return 1 minus the cosine with each of the `other_words`, or else with every key."""
        query, others = self._vector(word_or_vector, True), list(other_words)
        return 1 - (
            self.cosine_similarities(query, self[others]) if others else self._cosines(query)
        )

    def closer_than(self, key1: Any, key2: Any) -> list[Any]:
        """Return the keys that are nearer to the first than the second is."""
        distances, own = self.distances(key1), self.get_index(key1)
        rows = np.flatnonzero(distances < distances[self.get_index(key2)])
        return [self.index_to_key[row] for row in rows if row != own]

    def words_closer_than(self, word1: Any, word2: Any) -> list[Any]:
        """Do the same as `closer_than`."""
        return self.closer_than(word1, word2)

    def rank(self, key1: Any, key2: Any) -> int:
        """Return the place of the second key among the neighbours of the first, from 1."""
        return len(self.closer_than(key1, key2)) + 1

    def similarity(self, w1: Any, w2: Any) -> float:
        """Return the cosine of two keys."""
        return cosine(self[w1], self[w2])

    def distance(self, w1: Any, w2: Any) -> float:
        """Return 1 minus the cosine of two keys."""
        return 1 - self.similarity(w1, w2)

    def n_similarity(self, ws1: Iterable[Any], ws2: Iterable[Any]) -> float:
        """Return the cosine of the means of two lists of keys."""
        return cosine(*(self.get_mean_vector(keys, pre_normalize=False) for keys in (ws1, ws2)))

    def relative_cosine_similarity(self, wa: Any, wb: Any, topn: int = 10) -> float:
        """Return the cosine of two keys, over the sum of those of the first one's neighbours."""
        if not (hits := self.similar_by_key(wa, topn)):
            raise InputError(f"{wa!r} has no neighbours to compare with")
        return self.similarity(wa, wb) / sum(score for _, score in hits)

    def rank_by_centrality(self, words: Iterable[Any], use_norm: bool = True) -> list[Any]:
        """Return (score, word) pairs of the known words, the nearest to their mean first."""
        if not (known := [word for word in words if word in self]):
            raise InputError("none of the words is in the vocabulary")
        rows = unit(self[known]) if use_norm else self[known]
        return sorted(zip((rows @ unit(rows.mean(0))).tolist(), known, strict=True), reverse=True)

    def doesnt_match(self, words: Iterable[Any]) -> Any:
        """Return the odd one out among the words that are known."""
        return self.rank_by_centrality(words)[-1][1]

    def wmdistance(self, document1: Any, document2: Any, norm: bool = True) -> float:
        """Return the word mover's distance of two token lists, or inf if one is all unknown."""
        sides: list[Any] = []
        for document in (document1, document2):
            if not (counts := Counter(token for token in document if token in self)):
                return float("inf")
            rows = self[list(counts)]
            sides += [unit(rows) if norm else rows, np.array(list(counts.values()), float)]
        return movers_distance(*sides)


def cosine(first: Matrix, second: Matrix) -> float:
    """It is the same both ways, and exactly 1 for a vector with itself."""
    a, b = np.asarray(first, np.float64), np.asarray(second, np.float64)
    return float(a @ b / (np.sqrt((a @ a) * (b @ b)) or 1))


def _listed(terms: Any) -> list[Any]:
    if terms is None:
        return []
    is_one = is_key(terms) or (isinstance(terms, np.ndarray) and terms.ndim == 1)
    return [terms] if is_one else list(terms)
