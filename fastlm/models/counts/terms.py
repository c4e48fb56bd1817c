"""What the document models have in common: choosing terms and counting them."""

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_matrix

from fastlm._base.checks import check_int, check_number
from fastlm._base.errors import SettingError
from fastlm._base.settings import setting
from fastlm.models.counts.grams import Grams
from fastlm.models.counts.transformer import Transformer
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.count_matrix import count_matrix, document_frequencies
from fastlm.text.model import TextModel
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.tokenization.tokenizer import TokenizerLike
from fastlm.text.vocab.lexicon import Lexicon, WordSettings, choose_words
from fastlm.text.vocab.vocabulary import Word

Text = str | Iterable[Word]

_MAX_N = 100
_FEW_TYPES = 64  # times fewer than the terms: looking them up beats hashing all terms anew


def _check_document_frequency(name: str, limit: Any) -> None:
    if isinstance(limit, Integral):
        check_int(name, limit, 0)
        return
    check_number(name, limit, 0)
    if limit > 1:
        raise SettingError(
            f"`{name}` must be a whole number of documents or a share up to 1, not {limit}"
        )


@dataclass(kw_only=True, eq=False)
class TermModel(TextModel):
    """A model of documents by their terms."""

    _fixed_by_fit: ClassVar[tuple[str, ...]] = ("word_ngrams", "min_n", "max_n")
    _missing_settings: ClassVar[dict[str, Any]] = {"word_ngrams": 1, "min_n": 1, "max_n": 0}

    min_df: int | float = setting(
        1,
        "Leave out terms that occur in fewer documents. A float is a fraction of the documents.",
        check=partial(_check_document_frequency, "min_df"),
    )
    max_df: int | float = setting(
        1.0,
        "Leave out terms that occur in more documents. A float is a fraction of the documents.",
        check=partial(_check_document_frequency, "max_df"),
    )
    word_ngrams: int = setting(
        1, "The length of the longest word n-gram; 0 for character n-grams alone.", high=_MAX_N
    )
    min_n: int = setting(1, "The length of the shortest character n-gram.", high=_MAX_N)
    max_n: int = setting(0, "The length of the longest character n-gram; 0 for none.", high=_MAX_N)

    def _check(self) -> None:
        super()._check()
        if 0 < self.max_n < self.min_n:
            raise SettingError(f"`max_n` must be 0, or at least `min_n`, which is {self.min_n}")
        if not self.word_ngrams and not self.max_n:
            raise SettingError("there are no terms while `word_ngrams` and `max_n` are both 0")

    @property
    def _grams(self) -> Grams:
        return Grams(self.word_ngrams, self.min_n, self.max_n)

    def _corpus(
        self, source: Source, tokenizer: TokenizerLike | None, progress: bool, **options: Any
    ) -> Corpus:
        if not self.max_n:
            return super()._corpus(source, tokenizer, progress, **options)
        with warnings.catch_warnings():  # character n-grams find the words inside a clause
            warnings.filterwarnings("ignore", "this looks like .* without spaces")
            return super()._corpus(source, tokenizer, progress, **options)

    def _learn_terms(self, corpus: Corpus, dtype: DTypeLike) -> tuple[Lexicon, csr_matrix]:
        """Choose the vocabulary, and count it in each document."""
        corpus.require_tokens()
        settings, grams = WordSettings._of(self), self._grams
        if grams.are_words:
            return self._choose_terms(corpus, settings, dtype)
        words = choose_words(replace(settings, min_count=1), corpus.vocabulary, corpus.tokenizer)
        terms = grams.terms_of(corpus, words.stopped, self.workers)
        lexicon, counts = self._choose_terms(terms, replace(settings, stop_words=None), dtype)
        return lexicon._replace(stopped=words.stopped), counts

    def _choose_terms(
        self, terms: Corpus, settings: WordSettings, dtype: DTypeLike
    ) -> tuple[Lexicon, csr_matrix]:
        choose = partial(choose_words, settings, terms.vocabulary, terms.tokenizer)
        low, high = self._limits(len(terms))
        if low <= 1 and high >= len(terms):
            lexicon = choose()
            return lexicon, count_matrix(terms, lexicon.vocabulary, dtype, self.workers)
        counts = count_matrix(terms, terms.vocabulary, dtype, self.workers)
        lexicon = choose(self._allowed_terms(counts))
        return lexicon, counts[:, lexicon.vocabulary.ids_in(terms.vocabulary)]

    def _limits(self, documents: int) -> tuple[float, float]:
        return _in_documents(self.min_df, documents), _in_documents(self.max_df, documents)

    def _allowed_terms(self, counts: csr_matrix) -> NDArray[np.bool_]:
        low, high = self._limits(counts.shape[0])
        frequencies = document_frequencies(counts)
        return (frequencies >= low) & (frequencies <= high)

    def _count(self, source: Source, dtype: DTypeLike) -> csr_matrix:
        corpus, columns, known = self._read_new(as_texts(source)), None, self.vocabulary
        if not self._grams.are_words:
            corpus = self._grams.terms_of(corpus, self._lexicon.stopped, self.workers)
            if _FEW_TYPES * len(corpus.vocabulary) < len(known):
                found = map(known.index.get, corpus.vocabulary.words, repeat(-1))
                columns = np.fromiter(found, np.int32, len(corpus.vocabulary))
        return count_matrix(corpus, known, dtype, self.workers, columns)

    def _terms_of(self, text: Text) -> list[int]:
        """Return each token's column, or -1. Unlike a corpus, this costs nothing per known term."""
        if not self.word_ngrams:
            raise SettingError("whole words are no terms while `word_ngrams` is 0: fit with 1")
        return self._lexicon.ids_of(text)

    def _count_one(self, text: Text) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Return the counts of a text's known terms, and those terms in order."""
        if not self._grams.are_words:
            row = self._count([text], np.float64)
            return row.data, row.indices.astype(np.int64)
        seen = Counter(self._terms_of(text))
        terms = sorted(seen.keys() - {-1})
        return np.array([seen[term] for term in terms], np.float64), np.array(terms, np.int64)


def _in_documents(limit: int | float, documents: int) -> float:
    # Rounding keeps 0.07 of 100 documents from being just above 7.
    return limit if isinstance(limit, Integral) else round(float(limit) * documents, 6)


@dataclass(kw_only=True, eq=False)
class Vectorizer(TermModel, Transformer):
    """A model that turns documents into rows, with what scikit-learn asks of a transformer."""
