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
from fastlm.models.counts.grams import WORDS, Grams
from fastlm.models.counts.transformer import Transformer
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.count_matrix import count_matrix, document_frequencies
from fastlm.text.model import TextModel
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.tokenization.tokenizer import TokenizerLike
from fastlm.text.vocab.lexicon import Lexicon, WordSettings
from fastlm.text.vocab.vocabulary import Word

Text = str | Iterable[Word]

_FEW_TYPES = 64  # times fewer than the terms: looking them up beats hashing all terms anew


@dataclass(kw_only=True, eq=False)
class TermModel(TextModel):
    """A model of documents by their terms.

    Args:
        min_df, max_df: keep the terms that so many documents hold. A float is a share of them.
        word_ngrams: the longest run of words that is a term. 0 leaves only character n-grams.
        min_n, max_n: the lengths of character n-grams. A `max_n` of 0 turns them off.
    """

    _added: ClassVar[dict[str, Any]] = WORDS._asdict()

    min_df: int | float = 1
    max_df: int | float = 1.0
    word_ngrams: int = 1
    min_n: int = 1
    max_n: int = 0

    def _check_settings(self) -> None:
        super()._check_settings()
        self._grams.check()
        for name, limit in (("min_df", self.min_df), ("max_df", self.max_df)):
            if isinstance(limit, Integral):
                check_int(name, limit, 0)
                continue
            check_number(name, limit, 0)
            if limit > 1:
                raise SettingError(
                    f"`{name}` must be a whole number of documents or a share up to 1, not {limit}"
                )

    @property
    def _grams(self) -> Grams:
        return Grams(self.word_ngrams, self.min_n, self.max_n)

    def _adopt(self, lexicon: Lexicon | None, settings: object = None) -> None:
        super()._adopt(lexicon, settings)
        self._fitted_with |= self._grams._asdict()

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
        settings, grams = self.settings, self._grams
        if grams.are_words:
            return self._choose_terms(corpus, settings, dtype)
        words = replace(settings, min_count=1).choose_words(corpus.vocabulary, corpus.tokenizer)
        terms = grams.terms_of(corpus, words.stopped, self.workers)
        lexicon, counts = self._choose_terms(terms, replace(settings, stop_words=None), dtype)
        return lexicon._replace(stopped=words.stopped), counts

    def _choose_terms(
        self, terms: Corpus, settings: WordSettings, dtype: DTypeLike
    ) -> tuple[Lexicon, csr_matrix]:
        choose = partial(settings.choose_words, terms.vocabulary, terms.tokenizer)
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
            corpus = self._grams.terms_of(corpus, self.lexicon.stopped, self.workers)
            if _FEW_TYPES * len(corpus.vocabulary) < len(known):
                found = map(known.index.get, corpus.vocabulary.words, repeat(-1))
                columns = np.fromiter(found, np.int32, len(corpus.vocabulary))
        return count_matrix(corpus, known, dtype, self.workers, columns)

    def _terms_of(self, text: Text) -> list[int]:
        """Return each token's column, or -1. Unlike a corpus, this costs nothing per known term."""
        if not self.word_ngrams:
            raise SettingError("whole words are no terms while `word_ngrams` is 0: fit with 1")
        return self.lexicon.ids_of(text)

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
