"""Applies a TF-IDF scheme to count matrices."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from fastlm._base.errors import SettingError
from fastlm._base.settings import Settings, setting
from fastlm._base.threads import count_threads, map_in_threads
from fastlm.io.container import Contents
from fastlm.text.count_matrix import cut_evenly, document_frequencies
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.text.weighting import IDF, NORMS, TF, DocumentCuts, Floats, inverse, logarithm

_ENTRIES_AT_ONCE = 1 << 17  # so that the temporary arrays stay in cache


@dataclass(kw_only=True, eq=False)
class TermWeighting(Settings):
    """The settings of TF-IDF before normalisation."""

    tf: str = setting("raw", "The term frequency formula.", choices=TF)
    idf: str = setting(
        "smooth",
        "The inverse document frequency formula. plus-one is negative for a term in all documents.",
        choices=IDF,
    )
    log_base: float | None = setting(None, "The base of the logarithms.", low=1, if_none="e")

    def _check(self) -> None:
        super()._check()
        if self.log_base == 1:
            raise SettingError("`log_base` must be above 1")


@dataclass(kw_only=True, eq=False)
class Scheme(TermWeighting):
    """All settings of TF-IDF."""

    norm: str = setting("cosine", "How each document's row is normalised.", choices=NORMS)
    slope: float = setting(0.25, "The slope of the pivoted norm.", high=1)
    pivot: float | None = setting(
        None,
        "The pivot of the pivoted norm.",
        positive=True,
        if_none="the mean number of distinct terms in a document",
    )
    length_exponent: float = setting(0.5, "The exponent of the length norm.", high=1)


class Weigher:
    """A scheme, with what it needs to know of the fitted documents."""

    def __init__(
        self, scheme: Scheme, vocabulary: Vocabulary, frequencies: NDArray[np.int64], documents: int
    ) -> None:
        self.scheme, self.vocabulary = scheme, vocabulary
        self.frequencies, self.documents = frequencies, documents
        self.idf = IDF[scheme.idf](frequencies, documents, logarithm(scheme.log_base))
        self.frobenius = 1.0

    @staticmethod
    def fit(scheme: Scheme, vocabulary: Vocabulary, counts: csr_matrix) -> "Weigher":
        weigher = Weigher(scheme, vocabulary, document_frequencies(counts), counts.shape[0])
        if scheme.norm == "frobenius":
            weights = weigher.weigh_rows(counts.data, counts.indices, DocumentCuts(counts.indptr))
            weigher.frobenius = float(np.linalg.norm(weights))
        return weigher

    def weigh(self, counts: csr_matrix, workers: int) -> csr_matrix:
        """Replace counts, which are floats, by their weights."""

        def weigh_part(part: slice) -> None:
            offsets = counts.indptr[part.start : part.stop + 1]
            own, rows = slice(offsets[0], offsets[-1]), DocumentCuts(offsets - offsets[0])
            counts.data[own] = self.weigh_rows(counts.data[own], counts.indices[own], rows)

        parts = cut_evenly(counts.indptr, _ENTRIES_AT_ONCE)
        list(map_in_threads(weigh_part, parts, count_threads(workers)))
        return counts

    def weigh_one(self, counts: Floats, terms: NDArray[np.integer]) -> Floats:
        return self.weigh_rows(counts, terms, DocumentCuts(np.array([0, len(terms)])))

    def weigh_rows(
        self, counts: NDArray[Any], terms: NDArray[np.integer], rows: DocumentCuts
    ) -> Floats:
        counts = counts.astype(np.float64, copy=False)
        weights = self.idf.take(terms)
        weights *= TF[self.scheme.tf](counts, rows, logarithm(self.scheme.log_base))
        weights *= rows.spread(inverse(self._divisors(weights, counts, terms, rows)))
        return weights

    def _divisors(
        self, weights: Floats, counts: Floats, terms: NDArray[np.integer], rows: DocumentCuts
    ) -> Floats:
        scheme = self.scheme
        if scheme.norm == "cosine":
            return np.sqrt(rows.reduce(np.add, weights * weights))
        if scheme.norm == "pivoted":
            pivot = scheme.pivot or self.frequencies.sum() / self.documents
            return (1 - scheme.slope) * pivot + scheme.slope * rows.distinct
        if scheme.norm == "length":  # of the tokens with a space between each two
            characters = rows.reduce(np.add, counts * (self._characters[terms] + 1)) - 1
            return np.maximum(characters, 0) ** scheme.length_exponent
        size = float(len(self.idf) * self.documents)
        constants = {"none": 1.0, "frobenius": self.frobenius, "size": size}
        return np.full(len(rows.distinct), constants[scheme.norm])

    @cached_property
    def _characters(self) -> NDArray[np.int64]:
        starts_character = (self.vocabulary.text & 0xC0) != 0x80  # in UTF-8
        return np.add.reduceat(starts_character, self.vocabulary.offsets[:-1], dtype=np.int64)

    def store(self, contents: Contents) -> None:
        contents.facts.update(
            scheme=asdict(self.scheme), documents=self.documents, frobenius=self.frobenius
        )
        contents.arrays["document_frequencies"] = self.frequencies

    @staticmethod
    def restore(contents: Contents, vocabulary: Vocabulary) -> "Weigher":
        frequencies = contents.array("document_frequencies", np.int64, len(vocabulary))
        documents = int(contents.facts["documents"])
        if frequencies.min() < 1 or frequencies.max() > documents:
            raise ValueError("a document frequency is out of range")
        weigher = Weigher(Scheme(**contents.facts["scheme"]), vocabulary, frequencies, documents)
        weigher.frobenius = float(contents.facts["frobenius"])
        return weigher
