"""A scikit-learn transformer from texts to sentence vectors."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s
from fastlm._base.checks import check_choice
from fastlm._base.errors import NotFittedError, SettingError, WrongTypeError
from fastlm._base.extras import import_extra
from fastlm._base.keywords import ChecksKeywords, check_keywords
from fastlm.io.saved import from_pickle
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.sources.reader import Source
from fastlm.text.tokenization.tokenizer import TokenizerLike
from fastlm.text.weighting import IDF
from fastlm.training.embedding import Embedding
from fastlm.vectors import sentences
from fastlm.vectors.word_vectors import WordVectors

_base = import_extra("sklearn.base", "scikit-learn")


class SentenceVectorizer(_base.TransformerMixin, _base.BaseEstimator, ChecksKeywords):  # type: ignore[name-defined]
    """A scikit-learn transformer from each text to the weighted mean of its words' vectors.

    Args:
        vectors: `WordVectors`, the path of a vector file, or a model such as `fastlm.FastText`.
            A fitted model's vectors are used as they are. `fit` trains a clone of an unfitted one.
        weighting: "mean", or "idf", which `fit` learns from its texts.
        tokenizer: by default, that of the vectors.

    Attributes:
        vectors_: the `WordVectors` in use.
        weights_: the weight of each of their words.
        unseen_weight_: the weight of any other word that subwords give a vector.
        respells_: whether unknown tokens are looked up in other spellings. `fit` turns it on.

    Example:
        >>> import fastlm
        >>> from fastlm.compat import SentenceVectorizer
        >>> vectors = fastlm.WordVectors(["ox", "elk"], [[1, 0], [0, 1]])
        >>> SentenceVectorizer(vectors).fit_transform(["ox elk", "elk"]).tolist()
        [[0.5, 0.5], [0.0, 1.0]]
    """

    respells_ = False  # as in a stored pipeline, whose later steps learnt from exact matches

    def __init__(
        self, vectors: Any, *, weighting: str = "mean", tokenizer: TokenizerLike | None = None
    ) -> None:
        self.vectors = vectors
        self.weighting = weighting
        self.tokenizer = tokenizer

    def set_params(self, **settings: Any) -> "SentenceVectorizer":
        """Change settings.

        Args:
            **settings: the constructor's, or an unfitted model's, as in `vectors__window`.

        Returns:
            The vectorizer itself.

        Raises:
            SettingError: if a setting is unknown, or is that of a fitted model.
        """
        names = (name.partition("__")[0] for name in settings)
        check_keywords(type(self).__name__, names, self.get_params(deep=False))
        nested = [name for name in settings if name.startswith("vectors__")]
        if nested and _is_fitted_model(settings.get("vectors", self.vectors)):
            raise SettingError(
                f"`{nested[0]}` cannot apply, since the model is fitted and is not trained again: "
                "give an unfitted one, such as sklearn.base.clone(model)"
            )
        return super().set_params(**settings)

    def __sklearn_clone__(self) -> "SentenceVectorizer":
        clone = super().__sklearn_clone__()
        if _is_fitted_model(self.vectors):  # whose own clone would be unfitted
            clone.vectors = self.vectors
        return clone

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags

    def __reduce__(self) -> tuple[Any, ...]:
        subclass = None if type(self) is SentenceVectorizer else type(self)
        return from_pickle, ("compat.SentenceVectorizer", None, None, subclass), self.__getstate__()

    def fit(self, X: Source, y: object = None) -> "SentenceVectorizer":
        """Learn the words' weights and, given an unfitted model, their vectors.

        Args:
            X: texts, token lists or a `Corpus`.
            y: ignored.

        Returns:
            The vectorizer itself.

        Raises:
            SettingError: if `weighting` is unknown.
            WrongTypeError: if `vectors` is none of the things that it may be.
        """
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Source, y: object = None) -> Float32s:
        """Do `fit` and `transform`, and read the texts only once.

        Args:
            X: texts, token lists or a `Corpus`.
            y: ignored.

        Returns:
            A row for each text.
        """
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
        self.respells_ = True
        batches = list(self._read(vectors, X))
        weights = np.ones(len(vectors) + 1, np.float32)  # the last is that of unseen words
        if self.weighting == "idf":
            frequencies = np.append(sentences.document_frequencies(batches, len(vectors)), 0)
            text_count = sum(len(batch.offsets) - 1 for batch in batches)
            weights[:] = IDF["smooth"](frequencies, text_count, np.log)
        self.vectors_ = vectors
        self.weights_, self.unseen_weight_ = weights[:-1], weights[-1]
        return self._means(batches)

    def transform(self, X: Source) -> Float32s:
        """Turn texts into vectors.

        Args:
            X: texts, token lists or a `Corpus`.

        Returns:
            A row for each text. One without a known word gets zeros.

        Raises:
            NotFittedError: if `fit` has not been called since the vectors last gained words.
        """
        return self._means(self._read(self._fitted_vectors(), X))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        """Name the columns.

        Args:
            input_features: ignored.

        Returns:
            "sentencevectorizer0" and so on, one for each dimension.

        Raises:
            NotFittedError: if `fit` has not been called.
        """
        size = self._fitted_vectors().vector_size
        return np.array([f"sentencevectorizer{i}" for i in range(size)], object)

    def _read(self, vectors: WordVectors, texts: Source) -> Iterable[sentences.Batch]:
        tokenizer = vectors.tokenizer
        if self.tokenizer is not None:
            tokenizer = tokenizer._overridden_by(self.tokenizer)
        return sentences.read_batches(texts, vectors.table, tokenizer, self.respells_)

    def _means(self, batches: Iterable[sentences.Batch]) -> Float32s:
        weights = np.ascontiguousarray(self.weights_, np.float32)  # a script may have assigned them
        return sentences.weighted_means(self.vectors_.table, batches, weights, self.unseen_weight_)

    def _fitted_vectors(self) -> WordVectors:
        if not hasattr(self, "vectors_") or len(self.vectors_) != len(self.weights_):
            raise NotFittedError("this SentenceVectorizer is not fitted to its vectors: call fit")
        return self.vectors_


def _is_fitted_model(vectors: object) -> bool:
    return isinstance(vectors, Embedding) and vectors._is_fitted
