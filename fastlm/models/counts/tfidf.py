"""TF-IDF weighting. The formulas themselves are in `text/weighting.py`."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float64s, Int64s
from fastlm._base.checks import check_int
from fastlm._base.errors import SettingError
from fastlm._base.settings import Settings, document_settings, setting
from fastlm._native.counts.weights import weigh_rows
from fastlm.io.container import Contents
from fastlm.models.counts.terms import Text, Vectorizer
from fastlm.text.bags import ColumnWords
from fastlm.text.count_matrix import document_frequencies, map_row_blocks, row_arrays
from fastlm.text.sources.reader import Source
from fastlm.text.vocab.vocabulary import Vocabulary, Word
from fastlm.text.weighting import IDF, NORMS, TF, SparseRows, logarithm

if TYPE_CHECKING:  # SciPy is slow to import, and one query needs no matrix
    from scipy.sparse import csr_matrix

_ENTRIES_AT_ONCE = 1 << 17  # so that the temporary arrays stay in cache


@dataclass(kw_only=True, eq=False)
class WeightSettings(Settings):
    """The settings of TF-IDF before normalisation."""

    tf: str = setting("raw", "The term frequency formula.", choices=TF)
    idf: str = setting("smooth", "The inverse document frequency formula.", choices=IDF)
    log_base: float | None = setting(None, "The base of the logarithms.", low=1, if_none="e")

    def _check(self) -> None:
        super()._check()
        if self.log_base == 1:
            raise SettingError("`log_base` must be above 1")


@dataclass(kw_only=True, eq=False)
class TfIdfSettings(WeightSettings):
    norm: str = setting("cosine", "How each document's row is normalised.", choices=NORMS)
    slope: float = setting(0.25, "The slope of the pivoted norm.", high=1)
    pivot: float | None = setting(
        None, "The pivoted norm's pivot, in terms.", positive=True, if_none="the fitted mean"
    )
    length_exponent: float = setting(0.5, "The exponent of the length norm.", high=1)


@dataclass(eq=False)
class TfIdfWeighting:
    """Weighs counts, given the settings and the statistics of the fitted documents."""

    settings: TfIdfSettings
    vocabulary: Vocabulary
    frequencies: Int64s  # the document frequency of each term
    documents: int
    frobenius_norm: float = 1.0

    def __post_init__(self) -> None:
        self._log = logarithm(self.settings.log_base)
        self.idf = IDF[self.settings.idf](self.frequencies.clip(1), self.documents, self._log)
        self.idf[self.frequencies == 0] = 0  # an empty column of a matrix is an unknown word

    @staticmethod
    def fit(settings: TfIdfSettings, terms: Vocabulary, counts: "csr_matrix") -> "TfIdfWeighting":
        fitted = TfIdfWeighting(settings, terms, document_frequencies(counts), counts.shape[0])
        if settings.norm == "frobenius":
            weights = fitted.weigh(counts.data, counts.indices, counts.indptr)
            fitted.frobenius_norm = float(np.linalg.norm(weights))
        return fitted

    def weigh_in_place(self, counts: "csr_matrix", workers: int) -> "csr_matrix":
        """Overwrite a float matrix of counts with their weights."""

        def weigh_block(rows: slice) -> None:
            values, terms, offsets = row_arrays(counts, rows)
            values[:] = self.weigh(values, terms, offsets)

        map_row_blocks(weigh_block, counts.indptr, _ENTRIES_AT_ONCE, workers)
        return counts

    def weigh(
        self, counts: Float64s, terms: NDArray[np.integer], offsets: Int64s | None = None
    ) -> Float64s:
        """Return tf x idf / norm for the entries of CSR rows. Without `offsets`, there is one."""
        offsets = np.asarray((0, len(terms)) if offsets is None else offsets, np.int64)
        rows = SparseRows(offsets)
        counts = counts.astype(np.float64)
        norms = None if self.settings.norm == "cosine" else self._norms(counts, terms, rows)
        weights = TF[self.settings.tf](counts, rows, self._log)
        weigh_rows(weights, terms.astype(np.int32, copy=False), offsets, self.idf, norms)
        return weights

    def _norms(self, tf: Float64s, terms: NDArray[np.integer], rows: SparseRows) -> Float64s:
        """Return the norms that do not depend on the weights."""
        norm, slope = self.settings.norm, self.settings.slope
        if norm == "pivoted":  # pivoted unique normalisation (Singhal, Buckley and Mitra, 1996)
            pivot = self.settings.pivot or self._mean_terms
            return (1.0 - slope) * pivot + slope * rows.sizes
        if norm == "length":  # of the tokens with a space between each two
            characters = rows.reduce(np.add, tf * (self._term_lengths[terms] + 1)) - 1
            return np.maximum(characters, 0.0) ** self.settings.length_exponent
        size = float(len(self.idf) * self.documents)
        constants = {"none": 1.0, "frobenius": self.frobenius_norm, "size": size}
        return np.full(len(rows.sizes), constants[norm])

    @cached_property
    def _mean_terms(self) -> float:
        return self.frequencies.sum() / self.documents

    @cached_property
    def _term_lengths(self) -> Int64s:
        starts_character = (self.vocabulary.text & 0xC0) != 0x80  # in UTF-8
        return np.add.reduceat(starts_character, self.vocabulary.offsets[:-1], dtype=np.int64)


@dataclass(kw_only=True, eq=False)
class TfIdfBase(TfIdfSettings, Vectorizer):
    """What `TfIdf` and `LSA` have in common. The weighting stays as fitted until the next `fit`."""

    def _weigh_one(self, text: Text) -> tuple[Float64s, Int64s]:
        counts, terms = self._count_one(text)
        return self._weighting.weigh(counts, terms), terms

    @property
    def document_frequencies(self) -> Int64s:
        """The number of fitted documents that contain each term."""
        self._require_fitted()
        return self._weighting.frequencies.copy()

    @property
    def idf_weights(self) -> Float64s:
        """The inverse document frequency of each term."""
        self._require_fitted()
        return self._weighting.idf.copy()

    def _store(self, contents: Contents) -> None:
        super()._store(contents)
        fitted = self._weighting
        contents.facts.update(scheme=asdict(fitted.settings), documents=fitted.documents)
        contents.facts["fitted_documents"] = fitted.documents  # the other counts added ones too
        contents.facts["frobenius"] = fitted.frobenius_norm
        contents.arrays["document_frequencies"] = fitted.frequencies

    def _restore(self, contents: Contents) -> None:
        super()._restore(contents)
        frequencies = contents.array("document_frequencies", np.int64, len(self.vocabulary))
        documents = int(contents.facts.get("fitted_documents", contents.facts["documents"]))
        fewest = 1 if self._columns is None else 0
        if frequencies.min() < fewest or frequencies.max() > documents:
            raise ValueError("a document frequency is out of range")
        settings = TfIdfSettings(**contents.facts["scheme"])
        norm = float(contents.facts["frobenius"])
        self._weighting = TfIdfWeighting(settings, self.vocabulary, frequencies, documents, norm)


@document_settings
@dataclass(kw_only=True, eq=False)
class TfIdf(TfIdfBase):
    """Documents as sparse rows of TF-IDF weights: tf x idf / norm.

    `transform` gives a float64 CSR matrix, whose columns follow `vocabulary`. The default formulas
    are those of scikit-learn's `TfidfVectorizer`. The plus-one idf is negative for a term that is
    in all documents.

    On a fitted model, `set_params` changes `workers` at once, and other settings at the next `fit`.
    After a change to `word_ngrams`, `min_n` or `max_n`, the model refuses to work until it is
    fitted again or the setting is put back.

    Raises:
        SettingError: if a setting is out of range.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> model = fastlm.TfIdf().fit(["fat cat", "fat rat", "fat cat sat"])
        >>> [term for term, weight in model.top_terms("fat rat")]
        ['rat', 'fat']
        >>> model.transform(["fat rat"]).shape
        (1, 4)
    """

    kind = "tfidf"
    _count_type = np.float64

    def _fit(self, source: Source, progress: bool, words: ColumnWords) -> "csr_matrix":
        lexicon, counts, columns = self._learn(source, progress, words)
        self._weighting = TfIdfWeighting.fit(TfIdfSettings._of(self), lexicon.vocabulary, counts)
        self._columns = columns
        self._set_fitted(lexicon)
        return counts

    def _features(self, counts: "csr_matrix") -> "csr_matrix":
        return self._weighting.weigh_in_place(counts, self.workers)

    def top_terms(self, text: Text, topn: int = 10) -> list[tuple[Word, float]]:
        """List the terms of one text that have the largest weights.

        Args:
            text: a text, or a list of tokens.
            topn: the most terms to list.

        Returns:
            Pairs of a term and its weight, the largest first.
        """
        check_int("topn", topn, 1)
        weights, terms = self._weigh_one(text)
        best = (-weights).argsort(kind="stable")[:topn]
        words = map(self.vocabulary.words.__getitem__, terms[best].tolist())
        return list(zip(words, weights[best].tolist(), strict=True))

    def similarity(self, first: Text, second: Text) -> float:
        """Compare two texts by the cosine of their TF-IDF rows.

        Args:
            first: a text, or a list of tokens.
            second: another.

        Returns:
            The cosine, or 0 if either row is all zeros.
        """
        a, a_terms = self._weigh_one(first)
        b, b_terms = self._weigh_one(second)
        lengths = math.sqrt(a.dot(a)) * math.sqrt(b.dot(b))
        if not lengths:
            return 0.0
        in_b = b_terms.searchsorted(a_terms)
        is_shared = b_terms.take(in_b, mode="clip") == a_terms
        return min(float(a[is_shared].dot(b[in_b[is_shared]]) / lengths), 1.0)
