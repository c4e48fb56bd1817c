"""The Word2Vec model."""

from dataclasses import dataclass
from typing import Any, ClassVar

from fastlm._base.settings import document_settings
from fastlm.models.word2vec.multi_objective import word_job
from fastlm.models.word2vec.settings import Word2VecSettings
from fastlm.models.word2vec.weights import Word2VecWeights
from fastlm.training.embedding import Embedding, Model
from fastlm.training.epochs import Job
from fastlm.training.state import EmbeddingState

GENSIM_SETTINGS = {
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
    """Word vectors from predicting words by their neighbours (Mikolov et al., 2013)."""

    kind = "word2vec"
    _settings_type: ClassVar[type[Word2VecSettings]] = Word2VecSettings
    _weights_type: ClassVar[type[Word2VecWeights]] = Word2VecWeights
    _fixed_by_fit: ClassVar[tuple[str, ...]] = ("vector_size", "objective")

    @classmethod
    def classic(cls: type[Model], **settings: Any) -> Model:
        """Start from gensim's default settings, which include CBOW, and change those given."""
        return cls(**{**GENSIM_SETTINGS, **settings})

    def _job(self, state: EmbeddingState[Any], data: Any, progress: bool) -> Job:
        return word_job(state, data)
