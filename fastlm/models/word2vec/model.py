"""The Word2Vec model."""

from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar, cast

from fastlm._base.settings import document_settings
from fastlm.models.word2vec.job import word_job
from fastlm.models.word2vec.settings import Word2VecSettings
from fastlm.models.word2vec.weights import Word2VecWeights
from fastlm.text.corpora import default_tokenizer
from fastlm.text.corpora.corpus import Corpus
from fastlm.training.embedding import Embedding
from fastlm.training.epochs import Job
from fastlm.training.state import EmbeddingState, TrainingData

Model = TypeVar("Model", bound="Word2Vec")

GENSIM_SETTINGS: dict[str, Any] = {
    "architecture": "cbow",
    "objective": "negative",
    "vector_size": 100,
    "window": 5,
    "min_count": 5,
    "negative": 5,
    "ns_exponent": 0.75,
    "sample": 1e-3,
    "subsampling": "word2vec",
    "epochs": 5,
    "learning_rate": 0.025,
    "min_learning_rate": 0.0001,
    "combine": "input",
    "center": False,
}


@document_settings
@dataclass(kw_only=True, eq=False)
class Word2Vec(Word2VecSettings, Embedding[Word2VecSettings]):
    """Word vectors, learnt by predicting words from their neighbours: skip-gram or CBOW.

    Training is Hogwild SGD on all cores, with negative sampling, hierarchical softmax or the full
    softmax. Neighbouring words form minibatches that share their negative samples. The defaults
    are tuned for quality, and `classic` gives gensim's. After `fit`, `vectors` has the result.

    References:
        Mikolov, Chen, Corrado and Dean (2013), Efficient Estimation of Word Representations in
        Vector Space.

        Mikolov, Sutskever, Chen, Corrado and Dean (2013), Distributed Representations of Words and
        Phrases and their Compositionality.

        Ji, Satish, Li and Dubey (2016), Parallelizing Word2Vec in Shared and Distributed Memory.

    Raises:
        SettingError: if a setting is unknown or out of range, or conflicts with another.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> sentences = ["the cat sat on the mat", "the dog sat on the rug"] * 50
        >>> model = fastlm.Word2Vec(vector_size=16, workers=1).fit(sentences)
        >>> model.vectors["cat"].shape
        (16,)
    """

    kind = "word2vec"
    _settings_type: ClassVar[type[Word2VecSettings]] = Word2VecSettings
    _weights_type: ClassVar[type[Word2VecWeights]] = Word2VecWeights
    _fixed_by_fit: ClassVar[tuple[str, ...]] = ("vector_size", "objective")
    _classic_settings = GENSIM_SETTINGS

    @classmethod
    def classic(cls: type[Model], **settings: Any) -> Model:
        """Make a model with the default settings of the usual tool.

        Those are gensim's for `Word2Vec`, which include CBOW, and fastText's for `FastText`.
        Text is split at white space, as in those tools.

        Args:
            **settings: any of the constructor's, in place of those defaults.

        Returns:
            An unfitted model.

        Raises:
            SettingError: if a setting is unknown or out of range.
        """
        settings.setdefault("tokenizer", default_tokenizer.WHITESPACE)
        return cls(**cls._classic_settings | settings)

    def _job(self, state: EmbeddingState, data: TrainingData, progress: bool) -> Job:
        return word_job(state, cast(Corpus, data))
