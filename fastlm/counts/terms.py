"""What the document models have in common: choosing terms and counting them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_matrix

from fastlm._base.checks import check_choice, check_int, check_number
from fastlm._base.errors import SettingError
from fastlm.counts.frames import OUTPUTS, as_frame
from fastlm.counts.matrix import count_matrix, document_frequencies
from fastlm.text.corpus import Corpus
from fastlm.text.lexicon import Lexicon
from fastlm.text.model import TextModel
from fastlm.text.sources import Source, as_texts
from fastlm.text.vocabulary import Word

Text = str | Iterable[Word]
Model = TypeVar("Model", bound="Vectorizer")


@dataclass(kw_only=True, eq=False)
class TermModel(TextModel):
    """A model of documents by their terms.

    Args:
        min_df, max_df: keep the terms that so many documents hold. A float is a share of them.
    """

    min_df: int | float = 1
    max_df: int | float = 1.0

    def _check_settings(self) -> None:
        super()._check_settings()
        for name, limit in (("min_df", self.min_df), ("max_df", self.max_df)):
            if isinstance(limit, Integral):
                check_int(name, limit, 0)
                continue
            check_number(name, limit, 0)
            if limit > 1:
                raise SettingError(
                    f"`{name}` must be a whole number of documents or a share up to 1, not {limit}"
                )

    def _learn_terms(self, corpus: Corpus, dtype: DTypeLike) -> tuple[Lexicon, csr_matrix]:
        """Choose the vocabulary, and count it in each document."""
        corpus.require_tokens()
        choose = partial(self.settings.choose_words, corpus.vocabulary, corpus.tokenizer)
        low, high = self._limits(len(corpus))
        if low <= 1 and high >= len(corpus):
            lexicon = choose()
            return lexicon, count_matrix(corpus, lexicon.vocabulary, dtype, self.workers)
        counts = count_matrix(corpus, corpus.vocabulary, dtype, self.workers)
        lexicon = choose(self._allowed_terms(counts))
        return lexicon, counts[:, lexicon.vocabulary.ids_in(corpus.vocabulary)]

    def _limits(self, documents: int) -> tuple[float, float]:
        return _in_documents(self.min_df, documents), _in_documents(self.max_df, documents)

    def _allowed_terms(self, counts: csr_matrix) -> NDArray[np.bool_]:
        low, high = self._limits(counts.shape[0])
        frequencies = document_frequencies(counts)
        return (frequencies >= low) & (frequencies <= high)

    def _count(self, source: Source, dtype: DTypeLike) -> csr_matrix:
        return count_matrix(self._read_new(as_texts(source)), self.vocabulary, dtype, self.workers)

    def _terms_of(self, text: Text) -> list[int]:
        """Return each token's column, or -1. Unlike a corpus, this costs nothing per known term."""
        return self.lexicon.ids_of(text)

    def _count_one(self, text: Text) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Return the counts of a text's known terms, and those terms in order."""
        seen = Counter(self._terms_of(text))
        terms = sorted(seen.keys() - {-1})
        return np.array([seen[term] for term in terms], np.float64), np.array(terms, np.int64)


def _in_documents(limit: int | float, documents: int) -> float:
    # Rounding keeps 0.07 of 100 documents from being just above 7.
    return limit if isinstance(limit, Integral) else round(float(limit) * documents, 6)


@dataclass(kw_only=True, eq=False)
class Vectorizer(TermModel):
    """A model that turns documents into rows, with what scikit-learn asks of a transformer."""

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        """Return the name of each column."""
        return np.array(list(map(str, self.vocabulary.words)), object)

    def set_output(self: Model, *, transform: str | None = None) -> Model:
        """Let `transform` and `fit_transform` return "pandas" or "polars" frames, or "default"."""
        if transform is not None:
            check_choice("transform", transform, OUTPUTS)
            self._sklearn_output_config = {"transform": transform}  # which `clone` copies
        return self

    def _output(self, rows: Any, source: Source) -> Any:
        library = getattr(self, "_sklearn_output_config", {}).get("transform", "default")
        if library == "default":
            return rows
        return as_frame(library, rows, self.get_feature_names_out().tolist(), source)

    def __sklearn_is_fitted__(self) -> bool:
        return self.is_fitted

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so it is installed.
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(two_d_array=False, string=True),
        )
