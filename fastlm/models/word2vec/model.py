"""The Word2Vec model."""

from dataclasses import dataclass
from typing import Any, ClassVar

from fastlm.models.word2vec.multi_objective import word_job
from fastlm.models.word2vec.settings import Word2VecSettings
from fastlm.models.word2vec.weights import Word2VecWeights  # noqa: F401  old pickles look for it here
from fastlm.training.embedding import Embedding, Model
from fastlm.training.epochs import Job
from fastlm.training.state import State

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


@dataclass(kw_only=True, eq=False)
class WordPredictor(Embedding):
    """The settings of all models that predict words. `Word2Vec` explains them."""

    architecture: str = "skipgram"
    objective: str = "negative"
    negative: int = 13
    ns_exponent: float = 0.75
    fresh_negatives: bool = False
    sample: float | None = None
    subsampling: str = "word2vec"
    fixed_window: bool = False
    min_learning_rate: float = 0.0001


@dataclass(kw_only=True, eq=False)
class Word2Vec(WordPredictor):
    """Word vectors from predicting words by their neighbours (Mikolov et al., 2013).

    Takes the settings that all embeddings have (`vector_size`, `window`, `min_count`, `epochs`,
    `learning_rate`, `workers`, `seed` and more; see docs/word2vec.md), and these. A setting that is
    None by default is chosen for the architecture, the objective and the size of the corpus.

    Args:
        architecture: "skipgram" or "cbow".
        objective: "negative" sampling, "hierarchical" softmax, "both", or the full "softmax".
        negative: negative samples for each prediction.
        ns_exponent: negatives are drawn in proportion to their count to this power.
        fresh_negatives: draw them for each pair, as the paper does, not once for each window.
        sample: the share of the corpus above which a word is thinned out; 0 keeps every token.
        subsampling: the formula for that: "word2vec" (as in its code and gensim) or "paper".
        fixed_window: always use the whole `window`, not a random radius up to it.
        min_learning_rate: the rate falls linearly from `learning_rate` to this.
    """

    kind = "word2vec"
    _settings_type: ClassVar[Any] = Word2VecSettings
    _added: ClassVar[dict[str, Any]] = {"memory": None}
    _fixed_by_fit: ClassVar[tuple[str, ...]] = ("vector_size", "objective")

    @classmethod
    def classic(cls: type[Model], **settings: Any) -> Model:
        """Start from gensim's default settings, which include CBOW, and change those given."""
        return cls(**{**GENSIM_SETTINGS, **settings})

    def _job(self, state: State[Any], data: Any, progress: bool) -> Job:
        return word_job(state, data)
