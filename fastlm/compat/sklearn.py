"""A scikit-learn transformer from texts to sentence vectors."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_choice
from fastlm._base.errors import NotFittedError, SettingError, WrongTypeError
from fastlm._base.extras import import_extra
from fastlm._base.keywords import ChecksKeywords, check_keywords
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.sources.reader import Source
from fastlm.text.tokenization.tokenizer import EDITION, Tokenizer, TokenizerLike
from fastlm.training.embedding import Embedding
from fastlm.vectors import sentences
from fastlm.vectors.search.exact import Matrix
from fastlm.vectors.word_vectors import WordVectors

_base = import_extra("sklearn.base", "plot")


class SentenceVectorizer(_base.TransformerMixin, _base.BaseEstimator, ChecksKeywords):  # type: ignore[name-defined]
    """Turns each text or token list into the weighted mean of its words' vectors.

    Args:
        vectors: `WordVectors`, the path of a vector file, or a model such as `fastlm.FastText`.
            A fitted model lends its vectors. With an unfitted one's settings, `fit` trains anew.
        weighting: "mean", or "idf", which `fit` learns from its texts.
        tokenizer: by default, that of the vectors.

    Attributes:
        vectors_: the `WordVectors` in use.
        weights_: the weight of each of their words.
    """

    _edition = 1  # the newest that there was at `fit`, which an old pickle does not say
    _unseen_weight = np.float32(1)

    def __init__(
        self, vectors: Any, *, weighting: str = "mean", tokenizer: TokenizerLike | None = None
    ) -> None:
        self.vectors = vectors
        self.weighting = weighting
        self.tokenizer = tokenizer

    def set_params(self, **settings: Any) -> "SentenceVectorizer":
        """Change settings, and with names such as `vectors__window` those of an unfitted model."""
        names = (name.partition("__")[0] for name in settings)
        check_keywords(type(self).__name__, names, self.get_params(deep=False))
        inner = [name for name in settings if name.startswith("vectors__")]
        if inner and _is_fitted_model(settings.get("vectors", self.vectors)):
            raise SettingError(
                f"`{inner[0]}` cannot apply, since the model is fitted and is not trained again: "
                "give an unfitted one, such as sklearn.base.clone(model)"
            )
        return super().set_params(**settings)

    def __sklearn_clone__(self) -> "SentenceVectorizer":
        twin = super().__sklearn_clone__()
        if _is_fitted_model(self.vectors):  # its own clone would forget what it has learnt
            twin.vectors = self.vectors
        return twin

    def fit(self, X: Source, y: object = None) -> "SentenceVectorizer":
        """Learn the words' weights and, given an unfitted model, their vectors."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Source, y: object = None) -> Matrix:
        """Fit and transform, reading the texts once."""
        check_choice("weighting", self.weighting, sentences.WEIGHTINGS)
        vectors = self.vectors
        if _is_fitted_model(vectors):
            vectors = vectors.vectors
        elif isinstance(vectors, Embedding):
            X = Corpus.of(X, tokenizer=self.tokenizer or vectors.tokenizer)
            vectors = _base.clone(vectors).fit(X).vectors
        elif isinstance(vectors, str | os.PathLike):
            vectors = WordVectors.load(vectors)
        elif not isinstance(vectors, WordVectors):
            raise WrongTypeError(
                "`vectors` must be WordVectors, a path, or fastlm's Word2Vec, FastText or GloVe; "
                f"not {type(vectors).__name__}"
            )
        self._edition = EDITION
        corpus = sentences.read_texts(vectors.vocabulary, X, self._tokenizer(vectors))
        counts = sentences.count_words(corpus, vectors.vocabulary)
        counts.resize(len(corpus), len(vectors) + 1)  # a column for words that were never seen
        weights = sentences.word_weights(counts, self.weighting)
        self.vectors_, self.weights_, self._unseen_weight = vectors, weights[:-1], weights[-1]
        return self._means(corpus)

    def transform(self, X: Source) -> Matrix:
        """Return a row for each text. One without a known word gets zeros."""
        vectors = self._fitted_vectors()
        return self._means(sentences.read_texts(vectors.vocabulary, X, self._tokenizer(vectors)))

    def _means(self, corpus: Corpus) -> Matrix:
        words, matrix = self.vectors_.table.covering(corpus.vocabulary)
        rows = words.ids_in(self.vectors_.vocabulary)
        weights = np.append(self.weights_, self._unseen_weight)[rows]
        return sentences.weighted_means(matrix, sentences.count_words(corpus, words), weights)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        """Name the columns."""
        size = self._fitted_vectors().vector_size
        return np.array([f"sentencevectorizer{i}" for i in range(size)], object)

    def _tokenizer(self, vectors: WordVectors) -> TokenizerLike:
        given = self.tokenizer or vectors.tokenizer
        edition = min(vectors.tokenizer._overridden_by(given).edition, self._edition)
        tokenizer = Tokenizer.of(given)
        return given if edition == tokenizer.edition else replace(tokenizer, edition=edition)

    def _fitted_vectors(self) -> WordVectors:
        if not hasattr(self, "vectors_") or len(self.vectors_) != len(self.weights_):
            raise NotFittedError("this SentenceVectorizer is not fitted to its vectors: call fit")
        return self.vectors_


def _is_fitted_model(vectors: object) -> bool:
    return isinstance(vectors, Embedding) and vectors._is_fitted
