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
    """The columns of an array as a corpus, or its rows without `documents_columns`."""

    def __init__(self, dense: NDArray[Any], documents_columns: bool = True) -> None:
        self.dense = np.asarray(dense).T if documents_columns else np.asarray(dense)
        super().__init__(self.dense)


class Sparse2Corpus(ArrayCorpus):
    """The columns of a sparse matrix as a corpus, or its rows without `documents_columns`."""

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
    """Return terms x documents. The last three arguments only help gensim to allocate and log."""
    bags = as_bags(corpus)
    width = getattr(corpus, "num_terms", bags.width) if num_terms is None else num_terms
    return as_csr(bags, width).T.astype(dtype, copy=False)


def corpus2dense(
    corpus: Any, num_terms: int, num_docs: int | None = None, dtype: DTypeLike = np.float32
) -> NDArray[Any]:
    """Return an array of terms x documents."""
    return corpus2csc(corpus, num_terms, dtype).toarray()


def sparse2full(doc: Any, length: int) -> NDArray[np.float32]:
    """Return a bag as a float32 vector of this length."""
    vector = np.zeros(length, np.float32)
    fill_vector(doc, vector)
    return vector


def full2sparse(vec: ArrayLike, eps: float = NEGLIGIBLE) -> Bag:
    """Return a bag of a vector's entries whose magnitude exceeds `eps`."""
    row = np.asarray(vec, np.float64).reshape(1, -1)
    return listed(of_dense(row, np.abs(row) > eps))[0]


dense2vec = full2sparse


def full2sparse_clipped(vec: ArrayLike, topn: int, eps: float = NEGLIGIBLE) -> Bag:
    """Return the `topn` entries of the largest magnitude, those first."""
    vector = np.asarray(vec)
    best = argsort(np.abs(vector), topn, reverse=True)
    return [
        pair
        for pair in zip(best.tolist(), vector[best].tolist(), strict=True)
        if abs(pair[1]) > eps
    ]


def any2sparse(vec: Any, eps: float = NEGLIGIBLE) -> Bag:
    """Return a bag, an array or a sparse row as a bag, without entries of up to `eps`."""
    if isinstance(vec, np.ndarray):
        return full2sparse(vec, eps)
    bags = Bags.of_matrix(vec) if is_sparse(vec) else one_bag(vec)
    if bags.size != 1:
        raise InputError(f"a vector has one row, and this matrix {bags.size:,}: use Sparse2Corpus")
    return listed(bags.where(np.abs(bags.values) > eps))[0]


scipy2sparse = any2sparse


def argsort(x: ArrayLike, topn: int | None = None, reverse: bool = False) -> NDArray[np.intp]:
    """Return the indices of the `topn` smallest values, or with `reverse` of the largest."""
    values = np.asarray(x, np.float64)
    keys = -values if reverse else values
    topn = keys.size if topn is None else max(topn, 0)
    if topn in (0, keys.size) or keys.size <= _MAX_SORTED or np.isnan(keys).any():
        return keys.argsort(kind="stable")[:topn]
    return largest_first(-keys, topn)


def ismatrix(m: object) -> bool:
    """Say if `m` is a sparse matrix or a 2-D array."""
    return is_sparse(m) or (isinstance(m, np.ndarray) and m.ndim == 2)


def isbow(vec: Any) -> bool:
    """Say if `vec` is a list of (id, value), which may be empty."""
    return isinstance(vec, list | tuple) and (not vec or is_pair(vec[0]))


def veclen(vec: Bag) -> float:
    """Return the Euclidean length of a bag."""
    return math.hypot(*[value for _, value in vec])


def unitvec(vec: Any, norm: str = "l2", return_norm: bool = False) -> Any:
    """Scale a bag, an array or a sparse matrix to the length 1. Zeros stay, with the length 1."""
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
    """Return the cosine similarity of two bags, or 0 if one is empty."""
    first, second = dict(vec1), dict(vec2)
    product = sum([first[id] * second[id] for id in first.keys() & second.keys()])
    return product / (math.hypot(*first.values()) * math.hypot(*second.values()) or 1)


def hellinger(vec1: Any, vec2: Any) -> float:
    """Return the Hellinger distance of two distributions, given as bags or arrays."""
    if isbow(vec1) and isbow(vec2):
        first, second = _aligned(vec1, vec2)
        return math.dist([*map(math.sqrt, first)], [*map(math.sqrt, second)]) / math.sqrt(2)
    return float(np.linalg.norm(np.subtract(*np.sqrt(_dense_pair(vec1, vec2)))) / math.sqrt(2))


def kullback_leibler(vec1: Any, vec2: Any, num_features: int | None = None) -> float:
    """Return the Kullback-Leibler divergence of `vec1` from `vec2`, each scaled to sum to 1."""
    first, second = _dense_pair(vec1, vec2)
    return float(rel_entr(first / first.sum(), second / second.sum()).sum())


def jensen_shannon(vec1: Any, vec2: Any, num_features: int | None = None) -> float:
    """Return the Jensen-Shannon divergence of two distributions, given as bags or arrays."""
    first, second = _dense_pair(vec1, vec2)
    mean = (first + second) / 2
    return (kullback_leibler(first, mean) + kullback_leibler(second, mean)) / 2


def jaccard(vec1: Any, vec2: Any) -> float:
    """For bags, gensim's union is the sum of all their values, so equal bags are 0.5 apart."""
    if not (isbow(vec1) and isbow(vec2)):
        return jaccard_distance(vec1, vec2)
    first, second = _dense_pair(vec1, vec2)
    return float(1 - np.minimum(first, second).sum() / (first + second).sum())


def jaccard_distance(set1: Collection[Any], set2: Collection[Any]) -> float:
    """Return 1 less the size of the intersection over that of the union."""
    first, second = set(set1), set(set2)
    return 1 - len(first & second) / max(len(first | second), 1)


def dirichlet_expectation(alpha: NDArray[Any]) -> NDArray[Any]:
    """Return E[log theta] under the Dirichlet distribution of each row."""
    return digamma(alpha) - digamma(alpha.sum(axis=-1, keepdims=True))
