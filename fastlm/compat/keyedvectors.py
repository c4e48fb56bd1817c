"""gensim's KeyedVectors, on `WordVectors`."""

from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

import numpy as np

from fastlm._base.checks import check_int
from fastlm._base.container import is_container
from fastlm._base.errors import InputError, UnknownWordError
from fastlm._base.files import PathLike
from fastlm.compat import scoring
from fastlm.compat.arguments import refuse, warn_if_unread
from fastlm.evaluate.lookup import RESTRICT_VOCAB, Lookup
from fastlm.vectors.neighbours import Matrix, by_product, unit
from fastlm.vectors.table import Hits, as_matrix
from fastlm.vectors.wordvectors import WordVectors


class KeyedVectors:
    """Word vectors with the methods of gensim 4. `native` is the `WordVectors` behind them."""

    def __init__(self, vector_size: int, **others: Any) -> None:
        refuse(others, count=0, dtype=np.float32, mapfile_path=None)
        check_int("vector_size", vector_size, 1)
        self.native = WordVectors([], np.empty((0, vector_size)))

    def __setattr__(self, name: str, value: Any) -> None:
        warn_if_unread(name, value, vectors_lockf=1)
        super().__setattr__(name, value)

    @classmethod
    def wrap(cls, vectors: WordVectors) -> "KeyedVectors":
        """Give fastlm's vectors gensim's methods, without a copy."""
        wrapper = cls(vectors.vector_size)
        wrapper.native = vectors
        return wrapper

    @classmethod
    def load(cls, fname: PathLike, mmap: str | None = None) -> "KeyedVectors":
        """Open what `save` wrote. gensim's own files are pickles, and are refused."""
        if mmap is not None:
            refuse({"mmap": mmap}, mmap="r")
        return cls.wrap(WordVectors.load(fname, mmap=bool(mmap) and is_container(fname)))

    def save(self, fname: PathLike, **others: Any) -> None:
        """Write fastlm's own file, which `load` opens and gensim does not."""
        refuse(others)
        self.native.save(fname)

    @classmethod
    def load_word2vec_format(
        cls,
        fname: PathLike,
        *,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        no_header: bool = False,
        **others: Any,
    ) -> "KeyedVectors":
        """Open word2vec's text or `binary` format or, with `no_header`, GloVe's."""
        refuse(others, fvocab=None, datatype=np.float32)
        form: dict[str, Any] = {"binary": bool(binary), "header": not no_header, "limit": limit}
        return cls.wrap(WordVectors.load(fname, encoding=encoding, errors=unicode_errors, **form))

    def save_word2vec_format(
        self, fname: PathLike, *, binary: bool = False, write_header: bool = True, **others: Any
    ) -> None:
        """Write word2vec's text or `binary` format, in the order of the rows."""
        refuse(others, fvocab=None, total_vec=None, prefix="", append=False, sort_attr="count")
        self.native.save_word2vec(fname, binary=binary, header=write_header)

    @property
    def vectors(self) -> Matrix:
        """A row for each key. It is read-only."""
        return self.native.matrix

    @property
    def vector_size(self) -> int:
        """The number of dimensions."""
        return self.native.vector_size

    @property
    def index_to_key(self) -> list[Any]:
        """The key of each row."""
        return self.native.words

    @property
    def key_to_index(self) -> dict[Any, int]:
        """The row of each key."""
        return self.native.vocabulary.index

    def __len__(self) -> int:
        return len(self.native)

    def __iter__(self) -> Iterator[Matrix]:
        return iter(self.vectors)

    def __repr__(self) -> str:
        return f"KeyedVectors<vector_size={self.vector_size}, {len(self)} keys>"

    def has_index_for(self, key: Any) -> bool:
        """Say if `get_index` finds the key."""
        return self.get_index(key, -1) >= 0

    def __contains__(self, key: Any) -> bool:
        """Say if the key has a vector, which subwords give to unseen words too."""
        if self.has_index_for(key):
            return True
        table = self.native.table
        if table.subwords is None or not isinstance(key, str):
            return False
        return bool(table.subwords.of_unseen([self.native.tokenizer.spell(key)])[1][0])

    def get_index(self, key: Any, default: int | None = None) -> int:
        """Return a key's row. Among string keys, an integer is a row number."""
        if isinstance(key, int | np.integer) and not self.native.vocabulary.integer:
            if 0 <= key < len(self):
                return int(key)
            if default is None:
                raise UnknownWordError(f"there is no row {key} among {len(self):,}")
            return default
        return self.native.row(key) if default is None or key in self.native else default

    def get_vector(self, key: Any, norm: bool = False) -> Matrix:
        """Return a key's vector; with `norm`, at unit length."""
        native = self.native
        vector = native[key] if isinstance(key, str) else native.table.rows[self.get_index(key)]
        return unit(vector) if norm else vector

    def __getitem__(self, keys: Any) -> Matrix:
        if _is_key(keys):
            return self.get_vector(keys)
        if self.native.table.subwords:
            return np.array([*map(self.get_vector, keys)], np.float32).reshape(-1, self.vector_size)
        return self.vectors[[self.get_index(key) for key in keys]]

    def __setitem__(self, keys: Any, weights: Any) -> None:
        self.native.add(keys, weights)

    def get_normed_vectors(self) -> Matrix:
        """Return a copy of `vectors` with rows of unit length."""
        return unit(self.vectors)

    def get_vecattr(self, key: Any, attr: str) -> int:
        """Return how often a key was seen. The only `attr` is "count"."""
        refuse({"attr": attr}, attr="count")
        if (counts := self.native.counts) is None:
            raise InputError("these vectors carry no counts")
        return int(counts[self.get_index(key)])

    def add_vector(self, key: Any, vector: Any) -> int:
        """Add a key unless it is known, and return its row."""
        self.add_vectors([key], [vector])
        return self.get_index(key)

    def add_vectors(self, keys: Any, weights: Any, *, replace: bool = False, **others: Any) -> None:
        """Add keys with their rows. A known key keeps its own, unless `replace` is set."""
        refuse(others, extras=None)
        if _is_key(keys):
            keys, weights = [keys], [weights]
        given = WordVectors(list(keys), weights)
        new = given.subset(key for key in given if replace or key not in self.native)
        self.native.add(new.words, new.matrix)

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
            raise InputError("give at least one key, and as many `weights` as keys")
        mean, total = np.zeros(self.vector_size, np.float32), 0.0
        for key, weight in zip(keys, weights, strict=True):
            if not _is_key(key):
                mean += weight * as_matrix([key], "a query", self.vector_size)[0]
            elif key in self or not ignore_missing:
                mean += weight * self.get_vector(key, pre_normalize)
            else:
                continue
            total += abs(float(weight))
        return unit(mean) if post_normalize else mean / (total or 1)

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        *,
        restrict_vocab: int | None = None,
        **others: Any,
    ) -> Any:
        """Terms are keys, vectors or (term, weight) pairs. `topn=None` gives every cosine."""
        refuse(others, clip_start=0, clip_end=None, indexer=None)
        weighted = [
            term if isinstance(term, tuple | list) and len(term) == 2 else (term, sign)
            for terms, sign in ((positive, 1.0), (negative, -1.0))
            for term in _listed(terms)
        ]
        keys, weights = [term for term, _ in weighted], [weight for _, weight in weighted]
        query = self.get_mean_vector(keys, weights, post_normalize=True, ignore_missing=False)
        if topn is None:
            return (self.vectors @ query * self.native.table.scales)[:restrict_vocab]
        own_rows = [self.get_index(key, -1) for key in keys if _is_key(key)]
        return self.native.table.best(query[None], [own_rows], topn, restrict_vocab)[0]

    def most_similar_cosmul(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """Return the best (key, score) pairs by 3CosMul. `topn=None` gives every score."""
        terms = _listed(positive), _listed(negative)
        if topn is None:
            table = self.native.table
            query, rows = table.resolve(terms[0] + terms[1], self.native.tokenizer)
            if not rows:
                raise InputError("the query is empty: give a word or a vector")
            scores, _ = by_product(len(terms[0]))(query[None], table.matrix, table.scales)
            return scores[0, :restrict_vocab]
        return self.native.most_similar(
            *terms, topn=topn, restrict_vocab=restrict_vocab, method="3cosmul"
        )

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

    def similarity(self, w1: Any, w2: Any) -> float:
        """Return the cosine of two keys."""
        return self.native.similarity(self[w1], self[w2])

    def distance(self, w1: Any, w2: Any) -> float:
        """Return 1 minus the cosine of two keys."""
        return 1 - self.similarity(w1, w2)

    def n_similarity(self, ws1: Iterable[Any], ws2: Iterable[Any]) -> float:
        """Return the cosine of the means of two lists of keys."""
        first, second = (self.get_mean_vector(keys, pre_normalize=False) for keys in (ws1, ws2))
        return self.native.similarity(first, second)

    def doesnt_match(self, words: Iterable[Any]) -> Any:
        """Return the odd one out among the words that are known."""
        return self.native.odd_one_out(word for word in words if word in self)

    def evaluate_word_analogies(
        self,
        analogies: PathLike,
        restrict_vocab: int | None = RESTRICT_VOCAB,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        **others: Any,
    ) -> tuple[float, list[dict[str, Any]]]:
        """Return the accuracy, and each section's correct and incorrect questions."""
        refuse(others, similarity_function="most_similar")
        lookup = Lookup(self.native, restrict_vocab, case_insensitive, subwords=False)
        return scoring.score_analogies(self.native, analogies, lookup, dummy4unknown)

    def evaluate_word_pairs(
        self,
        pairs: PathLike,
        delimiter: str = "\t",
        encoding: str = "utf8",
        restrict_vocab: int | None = RESTRICT_VOCAB,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[Any, Any, float]:
        """Return Pearson's and Spearman's correlations, and the percentage of unknown pairs."""
        if delimiter not in ("\t", " ", ",", ";"):  # the reader tells these apart by itself
            refuse({"delimiter": delimiter})
        lookup = Lookup(self.native, restrict_vocab, case_insensitive, subwords=False)
        return scoring.score_pairs(pairs, encoding, lookup, dummy4unknown)


def _is_key(term: Any) -> bool:
    return isinstance(term, str | bytes | Real)


def _listed(terms: Any) -> list[Any]:
    if terms is None:
        return []
    is_one = _is_key(terms) or (isinstance(terms, np.ndarray) and terms.ndim == 1)
    return [terms] if is_one else list(terms)
