"""gensim's FastText, on fastlm's."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

import fastlm
from fastlm._base.arrays import Float32s
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm.compat.gensim.arguments import refuse
from fastlm.compat.gensim.attributes import native_setting
from fastlm.compat.gensim.building import TrimRule
from fastlm.compat.gensim.callbacks import CallbackAny2Vec
from fastlm.compat.gensim.errors import UnsupportedError
from fastlm.compat.gensim.fasttext_vectors import FastTextKeyedVectors
from fastlm.compat.gensim.keyedvectors import KeyedVectors
from fastlm.compat.gensim.word2vec import Word2Vec
from fastlm.formats.fasttext import read_fasttext, starts_as_fasttext
from fastlm.io.files import PathLike, open_bytes
from fastlm.models.fasttext.conversion import with_every_bucket
from fastlm.text.corpora.corpus import Corpus
from fastlm.training.epochs import Job
from fastlm.training.state import EmbeddingState
from fastlm.vectors.word_vectors import WordVectors


class FastText(Word2Vec):
    """FastText with the arguments, defaults and methods of gensim 4. See docs/gensim.md."""

    _vectors_type = FastTextKeyedVectors
    wv: FastTextKeyedVectors

    word_ngrams = 1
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
        max_vocab_size: int | None = None,
        word_ngrams: int = 1,
        sample: float = 1e-3,
        seed: int | None = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        min_n: int = 3,
        max_n: int = 6,
        sorted_vocab: int = 1,
        bucket: int = 2_000_000,
        trim_rule: TrimRule | None = None,
        batch_words: int = 10_000,
        callbacks: Iterable[CallbackAny2Vec] = (),
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        **others: Any,
    ) -> None:
        own = {"self", "others", "__class__", "word_ngrams", "min_n", "max_n", "bucket"}
        shared = {name: value for name, value in locals().items() if name not in {*own, "own"}}
        refuse({"word_ngrams": word_ngrams}, word_ngrams=1)
        max_n = max_n if bucket and max_n >= min_n else 0  # gensim's ways to have no n-grams
        self._ngrams = {"min_n": min_n, "max_n": max_n, "buckets": bucket if max_n else 0}
        super().__init__(**shared, **others)

    def _new_native(self, **settings: Any) -> Any:
        return fastlm.FastText.classic(**settings, **self._ngrams)

    def _new_vectors(self) -> FastTextKeyedVectors:
        return FastTextKeyedVectors(self.vector_size, self.min_n, self.max_n, self.bucket)

    def _own_rows(self, state: EmbeddingState[Any]) -> None:
        return None

    def _other_memory(self) -> dict[str, int]:
        layout = self._native._state.weights.layout
        return {"syn0_ngrams": 4 * self.vector_size * (layout.row_count - len(layout.words))}

    def _lock_holders(self) -> dict[str, tuple[Any, str, int]]:
        return super()._lock_holders() | {
            "own": (self.wv, "vectors_vocab_lockf", len(self.wv)),
            "ngrams": (self.wv, "vectors_ngrams_lockf", self.wv.bucket),
        }

    def _job(self, corpus: Corpus, locks: dict[str, Float32s]) -> Job:
        if "words" in locks:
            raise SettingError(
                "a word shares its n-grams with others, so `vectors_lockf` cannot hold it: "
                "set `vectors_vocab_lockf` and `vectors_ngrams_lockf`"
            )
        if not locks:
            return super()._job(corpus, {})
        if not self._native._state.weights.layout.ngrams.from_fasttext:
            self._adopt(with_every_bucket(self._native._state))
        layout = self._native._state.weights.layout
        rows = np.ones(layout.row_count, np.float32)
        rows[layout.own], rows[layout.ngrams.of_bucket] = (
            locks.get("own", 1),
            locks.get("ngrams", 1),
        )
        return super()._job(corpus, {"words": rows})

    @classmethod
    def load_fasttext_format(cls, model_file: PathLike, encoding: str = "utf8") -> "FastText":
        """Do the same as `load_facebook_model`."""
        return load_facebook_model(model_file, encoding)


def load_facebook_model(path: PathLike, encoding: str = "utf-8") -> FastText:
    """Open fastText's .bin to go on training it."""
    with open_bytes(path) as file:
        model = read_fasttext(file, path) if starts_as_fasttext(file.peek()) else None
    if model is None or model.header.model == "supervised":
        error = InputError if model is None else UnsupportedError
        raise error(f"{file.name} is no skip-gram or CBOW model in fastText's format")
    native = fastlm.FastText._of_fasttext(model, file.name, None, encoding)
    if native.objective == "hierarchical" and model.header.negative > 0:  # as gensim reads it
        tree = native._state
        settings = native.set_params(objective="both")._settings
        weights = tree.weights.blank(settings, tree.weights.layout)
        weights.inputs[:] = tree.weights.inputs
        native._set_state(replace(tree, settings=settings, weights=weights))
    native.set_params(ns_exponent=0.75)  # the file does not say, so gensim takes its own
    return FastText._wrap(native, file.name)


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
    refuse(given, "lr_update_rate", encoding="utf-8", word_ngrams=1)
    if not isinstance(native := getattr(model, "native", model), fastlm.FastText):
        raise WrongTypeError(f"expected a FastText model, not {type(model).__name__}")
    native.save_fasttext(path)
