"""The FastText model."""

from dataclasses import dataclass
from typing import Any, TypeVar, cast

from fastlm._base.settings import document_settings
from fastlm.formats.fasttext import FastTextFile, write_fasttext
from fastlm.io.files import PathLike
from fastlm.io.output_formats import FASTTEXT, choose_format
from fastlm.models.fasttext import conversion
from fastlm.models.fasttext.settings import FastTextSettings
from fastlm.models.fasttext.weights import SubwordWeights
from fastlm.models.word2vec.model import GENSIM_SETTINGS, Word2Vec
from fastlm.text.corpora.default_tokenizer import ASCII_SPACES
from fastlm.text.tokenization.tokenizer import ASCII_WHITESPACE, TokenizerLike
from fastlm.training.state import EmbeddingState

Model = TypeVar("Model", bound="FastText")


@document_settings
@dataclass(kw_only=True, eq=False)
class FastText(FastTextSettings, Word2Vec):
    """Word vectors made of character n-grams, so that an unseen word has one too.

    This is `Word2Vec` in which a word's input vector is the mean of its own row and those of its
    n-grams, which are hashed into `buckets`. `classic` gives the defaults of the fastText tool,
    whose files `fastlm.load` reads and `save_fasttext` writes.

    References:
        Bojanowski, Grave, Joulin and Mikolov (2017), Enriching Word Vectors with Subword
        Information.

    Raises:
        SettingError: if a setting is unknown or out of range, or conflicts with another.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> sentences = ["the king rules the kingdom"] * 50
        >>> model = fastlm.FastText(vector_size=16, workers=1).fit(sentences)
        >>> "kingdoms" in model.vectors, model.vectors["kingdoms"].shape
        (False, (16,))
    """

    kind = "fasttext"
    _settings_type = FastTextSettings
    _weights_type = SubwordWeights
    _fixed_by_fit = ("vector_size", "objective", "min_n", "max_n", "buckets")
    _classic_settings = GENSIM_SETTINGS | {
        "architecture": "skipgram",
        "ns_exponent": 0.5,
        "sample": 1e-4,
        "learning_rate": 0.05,
        "min_learning_rate": 0.0,
    }

    @classmethod
    def classic(cls: type[Model], **settings: Any) -> Model:
        """Make a model with fastText's default settings, which splits text at ASCII white space.

        Args:
            **settings: any of the constructor's, in place of those defaults.

        Returns:
            An unfitted model.

        Raises:
            SettingError: if a setting is unknown or out of range.
        """
        return super().classic(**{"tokenizer": ASCII_SPACES} | settings)

    @classmethod
    def _of_fasttext(
        cls, file: FastTextFile, name: str, tokenizer: TokenizerLike | None, encoding: str = "utf-8"
    ) -> "FastText":
        model = cls.classic(**conversion.settings_of(file.header), tokenizer=tokenizer)
        settings = FastTextSettings._of(model)
        state = conversion.state_of(
            file, name, settings, ASCII_WHITESPACE._overridden_by(tokenizer), encoding
        )
        model._set_state(cast(EmbeddingState, state))
        return model

    def save_fasttext(self, path: PathLike) -> None:
        """Write a .bin in which fastText and gensim find our `vectors`, also of unseen words.

        The file has a row for each of the `buckets`: 800 MB by default. It keeps no tokeniser.

        Args:
            path: the file to write.

        Raises:
            NotFittedError: if the model has not been fitted.
            OSError: if the file cannot be written.
            SettingError: if the name stands for another format.
        """
        choose_format(path, FASTTEXT)
        write_fasttext(path, self._to_fasttext())

    def _to_fasttext(self) -> FastTextFile:
        state: EmbeddingState = self._state
        state.require_finite()
        vectors = state.vectors(self._vector_settings())
        return conversion.file_of(state, vectors.table)
