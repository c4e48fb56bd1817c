"""The FastText model."""

from dataclasses import dataclass
from typing import Any

from fastlm._base.settings import document_settings
from fastlm.formats.fasttext import FastTextFile, write_fasttext
from fastlm.io.files import PathLike
from fastlm.models.fasttext import conversion as exchange
from fastlm.models.fasttext.settings import FastTextSettings
from fastlm.models.fasttext.weights import SubwordWeights
from fastlm.models.word2vec.model import Word2Vec
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike
from fastlm.training.embedding import Model
from fastlm.training.state import EmbeddingState

_FASTTEXT_SETTINGS = {
    "architecture": "skipgram",
    "objective": "negative",
    "vector_size": 100,
    "window": 5,
    "min_count": 5,
    "negative": 5,
    "ns_exponent": 0.5,
    "sample": 1e-4,
    "subsampling": "word2vec",
    "epochs": 5,
    "learning_rate": 0.05,
    "min_learning_rate": 0.0,
    "combine": "input",
    "center": False,
    "min_n": 3,
    "max_n": 6,
    "buckets": 2_000_000,
}


@document_settings
@dataclass(kw_only=True, eq=False)
class FastText(FastTextSettings, Word2Vec):
    """Word vectors made of character n-grams (Bojanowski et al., 2017)."""

    kind = "fasttext"
    _settings_type = FastTextSettings
    _weights_type = SubwordWeights
    _fixed_by_fit = ("vector_size", "objective", "min_n", "max_n", "buckets")

    @classmethod
    def classic(cls: type[Model], **settings: Any) -> Model:
        """Start from fastText's default settings, and change those given."""
        return cls(**{**_FASTTEXT_SETTINGS, **settings})

    @classmethod
    def _of_fasttext(
        cls, file: FastTextFile, name: str, tokenizer: TokenizerLike | None, encoding: str = "utf-8"
    ) -> "FastText":
        model = cls.classic(**exchange.settings_of(file.header), tokenizer=tokenizer)
        cutter = Tokenizer.of(tokenizer)
        state: EmbeddingState[Any] = exchange.state_of(
            file, name, FastTextSettings._of(model), cutter, encoding
        )
        model._set_state(state)
        return model

    def save_fasttext(self, path: PathLike) -> None:
        """Write a .bin in which fastText and gensim find our `vectors`, also of unseen words.

        The file has a row for each of the `buckets`: 800 MB by default. It keeps no tokeniser.
        """
        state: EmbeddingState[Any] = self._state
        state.require_finite()
        shown = state.vectors(self._vector_settings())
        write_fasttext(path, exchange.file_of(state, shown.table))
