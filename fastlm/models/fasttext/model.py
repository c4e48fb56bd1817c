"""The FastText model."""

from dataclasses import dataclass, replace
from typing import Any

from fastlm.formats.fasttext import FastTextFile, write_fasttext
from fastlm.io.files import PathLike
from fastlm.models.fasttext import conversion as exchange
from fastlm.models.fasttext.settings import FastTextSettings
from fastlm.models.word2vec.model import Word2Vec
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike
from fastlm.training.embedding import Model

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


@dataclass(kw_only=True, eq=False)
class FastText(Word2Vec):
    """Word vectors that are made of character n-grams, so that an unseen word has one too.

    The model is that of Bojanowski et al. (2017). It takes the settings of `Word2Vec`, and these.

    Args:
        min_n, max_n: the lengths of the n-grams, in characters. A `max_n` of 0 turns them off.
        buckets: n-grams are hashed into so many. Only those that occur take memory.
    """

    kind = "fasttext"
    _settings_type = FastTextSettings
    _fixed_by_fit = ("vector_size", "objective", "min_n", "max_n", "buckets")

    min_n: int = 3
    max_n: int = 6
    buckets: int = 2_000_000

    @classmethod
    def classic(cls: type[Model], **settings: Any) -> Model:
        """Start from fastText's default settings, and change those given."""
        return cls(**{**_FASTTEXT_SETTINGS, **settings})

    @classmethod
    def of_fasttext(
        cls, file: FastTextFile, name: str, tokenizer: TokenizerLike | None, encoding: str = "utf-8"
    ) -> "FastText":
        model = cls.classic(**exchange.settings_of(file.header), tokenizer=tokenizer)
        cutter = Tokenizer.of(tokenizer)
        model.adopt(exchange.state_of(file, name, model.settings, cutter, encoding))
        return model

    def save_fasttext(self, path: PathLike) -> None:
        """Write a .bin in which fastText and gensim find our `vectors`, also of unseen words.

        The file has a row for each of the `buckets`: 800 MB by default. It keeps no tokeniser.
        """
        state = self.state
        state.require_finite()
        shown = state.vectors(replace(state.settings, combine=self.combine, center=self.center))
        write_fasttext(path, exchange.file_of(state, shown.table))
