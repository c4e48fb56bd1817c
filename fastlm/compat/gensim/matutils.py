"""What scripts take from `gensim.matutils`: conversions of bags, norms and distances."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy.linalg.blas import dnrm2
from scipy.sparse import csc_matrix
from scipy.special import digamma, rel_entr

from fastlm._base.checks import check_choice
from fastlm._base.errors import InputError
from fastlm._native.counts.pairs import fill_vector
from fastlm.compat.gensim.corpus import (
    NEGLIGIBLE,
    ArrayCorpus,
    Bag,
    as_bags,
    as_csr,
    listed,
    of_dense,
    one_bag,
)
from fastlm.text.bags import Bags, checked_matrix, is_pair, is_sparse
from fastlm.text.count_matrix import largest_first

__all__ = [
    "Dense2Corpus",
    "Sparse2Corpus",
    "any2sparse",
    "argsort",
    "corpus2csc",
    "corpus2dense",
    "cossim",
    "dense2vec",
    "dirichlet_expectation",
    "full2sparse",
    "full2sparse_clipped",
    "hellinger",
    "isbow",
    "ismatrix",
    "jaccard",
    "jaccard_distance",
    "jensen_shannon",
    "kullback_leibler",
    "scipy2sparse",
    "sparse2full",
    "unitvec",
    "veclen",
]

_MAX_SORTED = 256  # values; of more, the best are selected first
NORM_ORDERS = {"unique": 0, "l1": 1, "l2": 2}


class Dense2Corpus(ArrayCorpus):
    """A 2-D array as a corpus of bags of words.

    Args:
        dense: the array.
        documents_columns: whether each column is a document, or else each row.
    """

    def __init__(self, dense: NDArray[Any], documents_columns: bool = True) -> None:
        self.dense = np.asarray(dense).T if documents_columns else np.asarray(dense)
        super().__init__(self.dense)


class Sparse2Corpus(ArrayCorpus):
    """A sparse matrix as a corpus of bags of words.

    Args:
        sparse: a SciPy matrix.
        documents_columns: whether each column is a document, or else each row.
    """

    def __init__(self, sparse: Any, documents_columns: bool = True) -> None:
        super().__init__(checked_matrix(sparse.T if documents_columns else sparse))
        self.sparse = self._matrix.T


def corpus2csc(
    corpus: Any,
    num_terms: int | None = None,
    dtype: DTypeLike = np.float64,
    num_docs: int | None = None,
    num_nnz: int | None = None,
    printprogress: int = 0,
) -> csc_matrix:
    """Convert a corpus to a sparse matrix.

    Args:
        corpus: bags of words.
        num_terms: the number of rows. By default, it is found from the corpus.
        dtype: the type of the values.
        num_docs, num_nnz, printprogress: ignored.

    Returns:
        A CSC matrix with a row for each term and a column for each document.
    """
    bags = as_bags(corpus)
    width = getattr(corpus, "num_terms", bags.width) if num_terms is None else num_terms
    return as_csr(bags, width).T.astype(dtype, copy=False)


def corpus2dense(
    corpus: Any, num_terms: int, num_docs: int | None = None, dtype: DTypeLike = np.float32
) -> NDArray[Any]:
    """Convert a corpus to an array.

    Args:
        corpus: bags of words.
        num_terms: the number of rows.
        num_docs: ignored.
        dtype: the type of the values.

    Returns:
        An array with a row for each term and a column for each document.
    """
    return corpus2csc(corpus, num_terms, dtype).toarray()


def sparse2full(doc: Any, length: int) -> NDArray[np.float32]:
    """Convert a bag of words to a dense vector.

    Args:
        doc: a list of (id, value).
        length: the length of the vector.

    Returns:
        A float32 vector, with 0 for each id that the bag lacks.
    """
    vector = np.zeros(length, np.float32)
    fill_vector(doc, vector)
    return vector


def full2sparse(vec: ArrayLike, eps: float = NEGLIGIBLE) -> Bag:
    """Convert a dense vector to a bag of words.

    Args:
        vec: the vector.
        eps: drop the entries whose magnitude is at most this.

    Returns:
        A list of (id, value), in the order of the ids.
    """
    row = np.asarray(vec, np.float64).reshape(1, -1)
    return listed(of_dense(row, np.abs(row) > eps))[0]


dense2vec = full2sparse


def full2sparse_clipped(vec: ArrayLike, topn: int, eps: float = NEGLIGIBLE) -> Bag:
    """Convert the largest entries of a dense vector to a bag of words.

    Args:
        vec: the vector.
        topn: the most entries to keep.
        eps: drop the entries whose magnitude is at most this.

    Returns:
        A list of (id, value), the largest magnitude first.
    """
    vector = np.asarray(vec)
    best = argsort(np.abs(vector), topn, reverse=True)
    return [
        pair
        for pair in zip(best.tolist(), vector[best].tolist(), strict=True)
        if abs(pair[1]) > eps
    ]


def any2sparse(vec: Any, eps: float = NEGLIGIBLE) -> Bag:
    """Convert a vector of any form to a bag of words.

    Args:
        vec: a bag of words, an array, or a sparse matrix of one row.
        eps: drop the entries whose magnitude is at most this.

    Returns:
        A list of (id, value).
    """
    if isinstance(vec, np.ndarray):
        return full2sparse(vec, eps)
    bags = Bags.of_matrix(vec) if is_sparse(vec) else one_bag(vec)
    if bags.size != 1:
        raise InputError(f"a vector has one row, and this matrix {bags.size:,}: use Sparse2Corpus")
    return listed(bags.where(np.abs(bags.values) > eps))[0]


scipy2sparse = any2sparse


def argsort(x: ArrayLike, topn: int | None = None, reverse: bool = False) -> NDArray[np.intp]:
    """Find the smallest or the largest values.

    Args:
        x: the values.
        topn: how many to find, or None for all.
        reverse: find the largest.

    Returns:
        Their indices, the smallest value first, or with `reverse` the largest.
    """
    values = np.asarray(x, np.float64)
    keys = -values if reverse else values
    topn = keys.size if topn is None else max(topn, 0)
    if topn in (0, keys.size) or keys.size <= _MAX_SORTED or np.isnan(keys).any():
        return keys.argsort(kind="stable")[:topn]
    return largest_first(-keys, topn)


def ismatrix(m: object) -> bool:
    """Say if something is a matrix.

    Args:
        m: anything.

    Returns:
        True for a sparse matrix or a 2-D array.
    """
    return is_sparse(m) or (isinstance(m, np.ndarray) and m.ndim == 2)


def isbow(vec: Any) -> bool:
    """Say if something is a bag of words, by looking at its first item.

    Args:
        vec: anything.

    Returns:
        True for a list or tuple of (id, value), even an empty one.
    """
    return isinstance(vec, list | tuple) and (not vec or is_pair(vec[0]))


def veclen(vec: Bag) -> float:
    """Measure a bag of words.

    Args:
        vec: a list of (id, value).

    Returns:
        Its Euclidean length.
    """
    return math.hypot(*[value for _, value in vec])


def unitvec(vec: Any, norm: str = "l2", return_norm: bool = False) -> Any:
    """Scale a vector to unit length.

    Args:
        vec: a bag of words, an array or a sparse matrix.
        norm: "l2", "l1", or "unique" for the number of values that are not 0.
        return_norm: return the old length too.

    Returns:
        The scaled vector, or a pair of it and its old length, which is 1 for a zero vector.
    """
    if isinstance(vec, np.ndarray) or is_sparse(vec):
        length = _length(vec.ravel() if isinstance(vec, np.ndarray) else vec.tocsr().data, norm)
        unit = vec / length
    else:
        bag = vec if isinstance(vec, list) else list(vec)
        if not isbow(bag):
            raise InputError(f"{bag!r:.40} is no bag of words: give a dense vector as an array")
        length = (veclen(bag) or 1.0) if norm == "l2" else _length(one_bag(bag).values, norm)
        unit = [(id, value / length) for id, value in bag]
    return (unit, length) if return_norm else unit


def _length(values: NDArray[Any], norm: str) -> float:
    if norm == "l2" and len(values):
        return dnrm2(values) or 1.0
    check_choice("norm", norm, NORM_ORDERS)
    return float(np.linalg.norm(values, NORM_ORDERS[norm])) or 1.0


def _aligned(first: Any, second: Any) -> list[list[float]]:
    """Return the values of two bags at each id that either has."""
    ours, theirs = dict(first), dict(second)
    ids = ours.keys() | theirs.keys()
    return [[ours.get(id, 0) for id in ids], [theirs.get(id, 0) for id in ids]]


def _dense_pair(first: Any, second: Any) -> list[NDArray[np.float64]]:
    vectors: Any = _aligned(first, second) if isbow(first) and isbow(second) else (first, second)
    return [np.asarray(x.toarray() if is_sparse(x) else x, np.float64).ravel() for x in vectors]


def cossim(vec1: Any, vec2: Any) -> float:
    """Compute the cosine similarity of two bags of words.

    Args:
        vec1, vec2: lists of (id, value).

    Returns:
        A number from -1 to 1, which is 0 if a bag is empty.
    """
    first, second = dict(vec1), dict(vec2)
    product = sum([first[id] * second[id] for id in first.keys() & second.keys()])
    return product / (math.hypot(*first.values()) * math.hypot(*second.values()) or 1)


def hellinger(vec1: Any, vec2: Any) -> float:
    """Compute the Hellinger distance between two distributions.

    Args:
        vec1, vec2: two bags of words, or two arrays.

    Returns:
        The distance, from 0 to 1 if each sums to 1.
    """
    if isbow(vec1) and isbow(vec2):
        first, second = _aligned(vec1, vec2)
        return math.dist([*map(math.sqrt, first)], [*map(math.sqrt, second)]) / math.sqrt(2)
    return float(np.linalg.norm(np.subtract(*np.sqrt(_dense_pair(vec1, vec2)))) / math.sqrt(2))


def kullback_leibler(vec1: Any, vec2: Any, num_features: int | None = None) -> float:
    """Compute the Kullback-Leibler divergence of one distribution from another.

    Args:
        vec1, vec2: two bags of words, or two arrays. Each is scaled to sum to 1.
        num_features: ignored.

    Returns:
        KL(vec1, vec2) in nats. It is infinite if `vec2` is 0 where `vec1` is not.
    """
    first, second = _dense_pair(vec1, vec2)
    return float(rel_entr(first / first.sum(), second / second.sum()).sum())


def jensen_shannon(vec1: Any, vec2: Any, num_features: int | None = None) -> float:
    """Compute the Jensen-Shannon divergence between two distributions.

    Args:
        vec1, vec2: two bags of words, or two arrays.
        num_features: ignored.

    Returns:
        Their mean Kullback-Leibler divergence from their average, in nats.
    """
    first, second = _dense_pair(vec1, vec2)
    mean = (first + second) / 2
    return (kullback_leibler(first, mean) + kullback_leibler(second, mean)) / 2


def jaccard(vec1: Any, vec2: Any) -> float:
    """Compute the Jaccard distance between two bags of words, or two collections.

    Args:
        vec1, vec2: two bags of words. Anything else is compared as by `jaccard_distance`.

    Returns:
        For bags, 1 minus their overlap over the sum of all values, so equal bags are 0.5 apart.
    """
    if not (isbow(vec1) and isbow(vec2)):
        return jaccard_distance(vec1, vec2)
    first, second = _dense_pair(vec1, vec2)
    return float(1 - np.minimum(first, second).sum() / (first + second).sum())


def jaccard_distance(set1: Collection[Any], set2: Collection[Any]) -> float:
    """Compute the Jaccard distance between two sets.

    Args:
        set1, set2: collections of hashable items.

    Returns:
        1 minus the size of their intersection over that of their union, or 1 if both are empty.
    """
    first, second = set(set1), set(set2)
    return 1 - len(first & second) / max(len(first | second), 1)


def dirichlet_expectation(alpha: NDArray[Any]) -> NDArray[Any]:
    """Compute the expected logarithms of a Dirichlet distribution.

    Args:
        alpha: its parameters, or a row of them for each of several distributions.

    Returns:
        E[log theta], in the shape of `alpha`.
    """
    return digamma(alpha) - digamma(alpha.sum(axis=-1, keepdims=True))
