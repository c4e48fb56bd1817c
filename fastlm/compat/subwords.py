"""gensim's FastText, on fastlm's."""

from collections.abc import Iterable
from typing import Any

import fastlm
from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.files import PathLike, open_bytes
from fastlm.compat.arguments import refuse
from fastlm.compat.keyedvectors import KeyedVectors
from fastlm.compat.word2vec import Word2Vec, native_setting
from fastlm.vectors.fasttext_file import read_fasttext, starts_as_fasttext
from fastlm.vectors.neighbours import Matrix
from fastlm.vectors.wordvectors import WordVectors


class FastTextKeyedVectors(KeyedVectors):
    """The keyed vectors of a model with subwords."""

    def get_sentence_vector(self, sentence: Iterable[Any]) -> Matrix:
        """Return the mean of the words' unit vectors."""
        return self.get_mean_vector(sentence)


class FastText(Word2Vec):
    """FastText with the arguments, defaults and methods of gensim 4. See docs/gensim.md."""

    _vectors_type = FastTextKeyedVectors

    min_n, max_n = native_setting("min_n"), native_setting("max_n")
    bucket = native_setting("buckets")

    def __init__(
        self,
        sentences: Any = None,
        corpus_file: PathLike | None = None,
        sg: int = 0,
        hs: int = 0,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        *,
        min_n: int = 3,
        max_n: int = 6,
        bucket: int = 2_000_000,
        word_ngrams: int = 1,
        **others: Any,
    ) -> None:
        refuse({"word_ngrams": word_ngrams}, word_ngrams=1)
        max_n = max_n if bucket and max_n >= min_n else 0  # gensim's ways to have no n-grams
        self._ngrams = {"min_n": min_n, "max_n": max_n, "buckets": bucket}
        shape = vector_size, alpha, window, min_count
        super().__init__(sentences, corpus_file, *shape, sg=sg, hs=hs, **others)

    def _new_native(self, **settings: Any) -> Any:
        return fastlm.FastText.classic(**settings, **self._ngrams)


def load_facebook_model(path: PathLike, encoding: str = "utf-8") -> FastText:
    """Open fastText's .bin to go on training it."""
    with open_bytes(path) as file:
        model = read_fasttext(file, path) if starts_as_fasttext(file.peek()) else None
    if model is None or model.header.model == "supervised":
        raise InputError(f"{file.name} is no skip-gram or CBOW model in fastText's format")
    return FastText.around(fastlm.FastText.of_fasttext(model, file.name, None, encoding), file.name)


def load_facebook_vectors(path: PathLike, encoding: str = "utf-8") -> KeyedVectors:
    """Open just the vectors of fastText's .bin, with their subwords."""
    return FastTextKeyedVectors.wrap(WordVectors.load(path, encoding=encoding))


def save_facebook_model(
    model: FastText,
    path: PathLike,
    encoding: str = "utf-8",
    lr_update_rate: int = 100,
    word_ngrams: int = 1,
) -> None:
    """Write a .bin that fastText and gensim load."""
    given = {"encoding": encoding, "lr_update_rate": lr_update_rate, "word_ngrams": word_ngrams}
    refuse(given, encoding="utf-8", lr_update_rate=100, word_ngrams=1)
    if not isinstance(native := getattr(model, "native", model), fastlm.FastText):
        raise WrongTypeError(f"expected a FastText model, not {type(model).__name__}")
    native.save_fasttext(path)
