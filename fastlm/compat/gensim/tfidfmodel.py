"""gensim's `TfidfModel`, on the formulas of `text/weighting.py`."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from fastlm._base.arrays import Float64s
from fastlm._base.errors import SettingError
from fastlm._native.counts.weights import weigh_rows
from fastlm.compat.gensim.corpus import Transformation, as_bags, id_limit, listed
from fastlm.compat.gensim.dictionary import counts_by_id
from fastlm.compat.gensim.errors import NotBuiltError
from fastlm.compat.gensim.plain_saveload import PlainSaveLoad
from fastlm.text.bags import Bags
from fastlm.text.weighting import IDF, TF, SparseRows, inverse, logarithm

__all__ = ["df2idf", "precompute_idfs"]  # what a stand-in for gensim's module has beside the class

GlobalWeight = Callable[[int, int], float]

_NEGLIGIBLE = 1e-12
# The letters of the SMART notation (Salton and Buckley, 1988).
_LOCAL = {
    "n": TF["raw"],
    "l": TF["log"],
    "a": TF["augmented"],
    "b": TF["boolean"],
    "L": TF["log-average"],
    "d": lambda c, rows, log: TF["log"](TF["log"](c, rows, log), rows, log),
}
_GLOBAL = {
    "n": IDF["none"],
    "f": IDF["plain"],
    "p": IDF["probabilistic"],
    "t": lambda df, n, log: IDF["plain"](df, n + 1, log),
}
_NORMS = "ncub"
_SYNONYMS = {"t": "n"}, {"x": "n"}, {"x": "n"}


def df2idf(docfreq: int, totaldocs: int, log_base: float = 2.0, add: float = 0.0) -> float:
    return add + float(IDF["plain"](np.array([docfreq]), totaldocs, logarithm(log_base))[0])


def precompute_idfs(
    wglobal: GlobalWeight, dfs: Mapping[int, int], total_docs: int
) -> dict[int, float]:
    """Call `wglobal` once for each distinct frequency. A term of no document weighs 0."""
    weights = {df: wglobal(df, total_docs) if df else 0.0 for df in set(dfs.values())}
    return {id: weights[df] for id, df in dfs.items()}


def _smart_letters(smartirs: object) -> str:
    if isinstance(smartirs, str) and len(smartirs) == len(_SYNONYMS):
        local, rarity, norm = (same.get(x, x) for same, x in zip(_SYNONYMS, smartirs, strict=True))
        if local in _LOCAL and rarity in _GLOBAL and norm in _NORMS:
            return local + rarity + norm
    raise SettingError(
        f"`smartirs` must be a letter of {''.join(_LOCAL)}, one of {''.join(_GLOBAL)} and one of "
        f"{_NORMS}; not {smartirs!r}"
    )


class TfidfModel(PlainSaveLoad, Transformation):
    """TF-IDF with gensim's formulas. `model[bag]` weighs a bag, and `model[corpus]` a corpus.

    Args:
        corpus: bags of (id, count), whose document frequencies are counted.
        id2word: kept as an attribute.
        dictionary: has the frequencies, in place of `corpus`.
        wlocal: a function from a document's array of counts to their weights.
        wglobal: a function of a term's documents and all documents. The default is log2(all / own).
        normalize: scale each result to the length 1; or a function of a bag that does so.
        smartirs: three letters of the SMART notation, such as "ltc", in place of the last three.
        pivot, slope: divide by (1 - slope) x pivot + slope x the document's own norm.

    Attributes:
        dfs, idfs: the document frequency and the global weight of each id.

    Example:
        >>> from fastlm.compat import TfidfModel
        >>> TfidfModel([[(0, 1), (1, 1)], [(0, 3)]])[[(0, 2), (1, 5)]]
        [(1, 1.0)]
    """

    def __init__(
        self,
        corpus: Any = None,
        id2word: Mapping[int, str] | None = None,
        dictionary: Any = None,
        wlocal: Callable[[Float64s], Any] | None = None,
        wglobal: GlobalWeight | None = None,
        normalize: bool | Callable[..., Any] = True,
        smartirs: str | None = None,
        pivot: float | None = None,
        slope: float = 0.25,
    ) -> None:
        self.id2word = dictionary if id2word is None else id2word
        self.smartirs = None if smartirs is None else _smart_letters(smartirs)
        self.wlocal = None if smartirs else wlocal
        self._wglobal = None if smartirs or wglobal is df2idf else wglobal
        self.normalize: Any = normalize
        self.pivot = pivot
        self.slope = slope
        self.idfs: Any = None
        self.num_docs: Any = None
        self.num_nnz: Any = None
        if dictionary is not None:
            self.cfs = dict(dictionary.cfs)
            self.term_lens = {id: len(token) for token, id in dictionary.token2id.items()}
            self._set_frequencies(dict(dictionary.dfs), dictionary.num_docs, dictionary.num_nnz)
        elif corpus is not None:
            self.initialize(corpus)

    def __str__(self) -> str:
        return f"TfidfModel<num_docs={self.num_docs}, num_nnz={self.num_nnz}>"

    @cached_property
    def _letters(self) -> str:
        return self.smartirs or ("nfc" if self.normalize else "nfn")

    @property
    def wglobal(self) -> Any:
        """The function of a term's documents and all documents that gives its global weight."""
        formula = _GLOBAL[self._letters[1]]
        return self._wglobal or (lambda df, n: float(formula(np.array([df]), n, np.log2)[0]))

    def initialize(self, corpus: Any) -> None:
        """Count the document frequencies anew.

        Args:
            corpus: bags of (id, count).
        """
        bags = as_bags(corpus)
        self._set_frequencies(counts_by_id(bags), bags.size, len(bags.ids))

    def _set_frequencies(self, dfs: dict[int, int], documents: int, entries: int) -> None:
        if not documents and any(dfs.values()):
            raise SettingError("the dictionary's `num_docs` is 0: set it, or give the corpus")
        self.dfs = dfs
        self.num_docs = documents
        self.num_nnz = entries
        self.idfs = precompute_idfs(self.wglobal, dfs, documents)
        norm = self._letters[2]
        if norm == "b" and not hasattr(self, "term_lens"):
            raise SettingError("the norm b of `smartirs` counts characters: give the `dictionary`")
        if self.pivot is None and documents and norm == "u":
            self.pivot = entries / documents
        elif self.pivot is None and documents and norm == "b":
            self.pivot = sum(n * (self.term_lens[id] + 1) for id, n in self.cfs.items()) / documents

    @cached_property
    def _idf(self) -> Float64s:
        if self.idfs is None:
            raise NotBuiltError("this TfidfModel has no frequencies: give a corpus or a dictionary")
        idf = _by_id(self.idfs)
        return np.where(np.abs(idf) > _NEGLIGIBLE, idf, 0)

    @cached_property
    def _characters(self) -> Float64s:
        return _by_id(self.term_lens) + 1  # with a space

    def _transform(self, bags: Bags) -> Bags:
        local = self._letters[0]
        norm = self._letters[2]
        rows = SparseRows(bags.offsets)
        if self.wlocal is None:
            weights = _LOCAL[local](bags.values.copy(), rows, np.log2)
        else:
            documents = np.split(bags.values, bags.offsets[1:-1])
            parts = (x for counts in documents if len(counts) for x in self.wlocal(counts))
            weights = np.fromiter(parts, np.float64, len(bags.ids))
        is_custom = callable(self.normalize) and not self.smartirs
        is_unit = norm == "c" and self.pivot is None and not is_custom
        known = np.minimum(bags.ids, len(self._idf) - 1)
        weigh_rows(weights, known, bags.offsets, self._idf, None if is_unit else np.ones(bags.size))
        weighted = Bags(weights, bags.ids, bags.offsets).where(weights.astype(bool))
        if self.pivot is None:
            return as_bags(map(self.normalize, listed(weighted))) if is_custom else weighted
        norms = (1 - self.slope) * self.pivot + self.slope * self._lengths(
            bags, weighted, is_custom
        )
        scales = SparseRows(weighted.offsets).broadcast(inverse(norms))
        return weighted._replace(values=weighted.values * scales)

    def _lengths(self, counts: Bags, weighted: Bags, is_custom: bool) -> Any:
        """Return each document's own norm, for pivoting."""
        if is_custom:
            return np.array([self.normalize(bag, return_norm=True)[1] for bag in listed(weighted)])
        if self._letters[2] == "b":
            characters = counts.values * self._characters.take(counts.ids, mode="clip")
            return SparseRows(counts.offsets).reduce(np.add, characters)
        rows = SparseRows(weighted.offsets)
        if self._letters[2] == "u":
            return rows.sizes
        return np.sqrt(rows.reduce(np.add, weighted.values**2))


def _by_id(values: Mapping[int, float]) -> Float64s:
    """Return an array over the ids, with a last 0 that stands for all unknown ones."""
    array = np.zeros(id_limit(values) + 1)
    array[list(values)] = list(values.values())
    return array
