"""gensim's `FastText` and its vectors, on fastlm's, and its functions for fastText's files."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import fastlm
from fastlm._base.arrays import Float32s
from fastlm._base.errors import SettingError, WrongTypeError
from fastlm._base.readonly import read_only
from fastlm.compat.gensim.callbacks import CallbackAny2Vec
from fastlm.compat.gensim.errors import UnsupportedError, refuse
from fastlm.compat.gensim.keyedvectors import KeyedVectors
from fastlm.compat.gensim.word2vec import LockArrays, TrimRule, Word2Vec, native_setting
from fastlm.formats.fasttext import open_fasttext, write_fasttext
from fastlm.io.files import PathLike, display_name
from fastlm.models.fasttext.conversion import with_every_bucket
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.epochs import Job
from fastlm.training.state import EmbeddingState
from fastlm.vectors.subword_rows import NGramHasher
from fastlm.vectors.word_vectors import WordVectors


class FastTextKeyedVectors(KeyedVectors):
    """The `KeyedVectors` of a model with subwords, which give a vector to any string.

    Args:
        vector_size: the number of dimensions.
        min_n, max_n: the lengths of the shortest and the longest character n-grams.
        bucket: the number of rows that n-grams are hashed to.
        count: as for `KeyedVectors`.
        dtype: only the default is supported.

    Attributes:
        vectors_vocab_lockf, vectors_ngrams_lockf: the fraction of its updates that each word's own
            row, and each bucket's, takes in training.

    Example:
        >>> from fastlm.compat import FastText
        >>> vectors = FastText([["walk", "talk"]] * 9, vector_size=4, bucket=100).wv
        >>> "walks" in vectors, vectors.has_index_for("walks")
        (True, False)
    """

    compatible_hash = True
    _key_lock_names = ("vectors_vocab_lockf", "vectors_lockf")
    _planned_hashing: NGramHasher  # applies until there are subwords

    def __init__(
        self,
        vector_size: int,
        min_n: int = 3,
        max_n: int = 6,
        bucket: int = 0,
        count: int = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__(vector_size, count, dtype)
        self._planned_hashing = NGramHasher(min_n, max_n, bucket)
        self.vectors_vocab_lockf, self.vectors_ngrams_lockf = np.ones((2, 1), np.float32)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"hashing": tuple(self._planned_hashing)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._planned_hashing = NGramHasher(*state["hashing"])

    def _hashing(self) -> NGramHasher:
        subwords = self._live.view.table.subwords
        return self._planned_hashing if subwords is None else subwords.ngrams.hashing

    min_n = property(lambda self: self._hashing().min_n, doc="The length of the shortest n-grams.")
    max_n = property(lambda self: self._hashing().max_n, doc="The length of the longest n-grams.")
    bucket = property(lambda self: self._hashing().buckets, doc="The number of buckets.")

    @property
    def vectors_ngrams(self) -> Float32s:
        """A read-only copy of each bucket's row. A bucket that no word has is zero."""
        matrix = np.zeros((self.bucket, self.vector_size), np.float32)
        if (subwords := self._live.view.table.subwords) is not None:
            rows = subwords.ngrams.row_of_bucket
            matrix[rows >= 0] = subwords.matrix[rows[rows >= 0]] - subwords.center
        return read_only(matrix)

    @property
    def vectors_vocab(self) -> Float32s:
        """A read-only copy of each word's own row: what its vector has beside its n-grams."""
        view = self._live.view
        if view.table.subwords is None:
            return read_only(view.matrix.copy())
        ngram_counts = np.diff(self._hashing().hashes(view.vocabulary)[1]).astype(np.float32)
        ngram_means, _ = view.table.subwords.oov_vectors(list(map(str, view.words)))
        return read_only(view.matrix + ngram_counts[:, None] * (view.matrix - ngram_means))

    def adjust_vectors(self) -> None:
        """Do nothing, since `vectors` follow the rows that they are made of."""

    def get_sentence_vector(self, sentence: Iterable[str]) -> Float32s:
        """Average a sentence's word vectors, each at unit length.

        Args:
            sentence: a list of tokens.

        Returns:
            The mean.

        Raises:
            InputError: if the sentence is empty.
        """
        return self.get_mean_vector(sentence)


class FastText(Word2Vec):
    """FastText with the arguments, defaults and methods of gensim 4.

    Given a corpus, it builds the vocabulary and trains. docs/gensim.md lists what differs.

    Args:
        min_n, max_n: the lengths of the shortest and the longest character n-grams. There are
            none if `max_n` is the lower.
        bucket: the number of rows that n-grams are hashed to, or 0 for no n-grams.
        sentences, corpus_file: the corpus, as for `Word2Vec`.
        sg, hs, negative, ns_exponent, vector_size, window, shrink_windows: the model, as for
            `Word2Vec`.
        min_count, max_vocab_size, max_final_vocab, trim_rule, sorted_vocab: the vocabulary, as
            for `Word2Vec`.
        alpha, min_alpha, epochs, sample, seed, workers, callbacks: training, as for `Word2Vec`.
        batch_words, hashfxn: ignored.
        word_ngrams, cbow_mean, null_word: only the default is supported.
        **others: any other argument of `Word2Vec`.

    Attributes:
        wv: the `FastTextKeyedVectors` of the words.

    Raises:
        SettingError: if an argument is out of range or not supported.
        InputError: if the corpus is empty, or fewer than two words are left.

    Example:
        >>> from fastlm.compat import FastText
        >>> model = FastText([["walk", "talk"]] * 9, vector_size=4, bucket=100)
        >>> model.wv["walks"].shape
        (4,)
    """

    wv: FastTextKeyedVectors
    word_ngrams = 1
    min_n = native_setting("min_n")
    max_n = native_setting("max_n")
    bucket = native_setting("buckets")

    _native: fastlm.FastText
    _native_type = fastlm.FastText
    _vectors_type = FastTextKeyedVectors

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
        inherited = dict(locals())
        for name in ("self", "others", "__class__", "word_ngrams", "min_n", "max_n", "bucket"):
            del inherited[name]
        refuse({"word_ngrams": word_ngrams}, word_ngrams=1)
        if not bucket or max_n < max(min_n, 1):  # gensim's ways to ask for no n-grams
            max_n = bucket = 0
        self._subclass_settings = {"min_n": min_n, "max_n": max_n, "buckets": bucket}
        super().__init__(**inherited, **others)

    def _new_vectors(self) -> FastTextKeyedVectors:
        return FastTextKeyedVectors(self.vector_size, self.min_n, self.max_n, self.bucket)

    def _vector_weights(self, state: EmbeddingState[Any]) -> None:
        return None

    def _other_row_counts(self) -> dict[str, int]:
        layout = self._native._state.weights.layout
        return {"syn0_ngrams": layout.row_count - len(layout.words)}

    def _lock_arrays(self) -> LockArrays:
        return super()._lock_arrays() | {
            "own": (self.wv, "vectors_vocab_lockf", len(self.wv)),
            "ngrams": (self.wv, "vectors_ngrams_lockf", self.wv.bucket),
        }

    def _job(self, corpus: Corpus, locks: dict[str, Float32s]) -> Job:
        if "words" in locks:
            raise SettingError(
                "a word shares its n-grams with others, so `vectors_lockf` cannot lock it: "
                "set `vectors_vocab_lockf` and `vectors_ngrams_lockf`"
            )
        if not locks:
            return super()._job(corpus, {})
        if not self._native._state.weights.layout.ngrams.from_fasttext:
            self._set_state(with_every_bucket(self._state()))
        layout = self._native._state.weights.layout
        row_locks = np.ones(layout.row_count, np.float32)
        row_locks[layout.word_rows] = locks.get("own", 1)
        row_locks[layout.ngrams.row_of_bucket] = locks.get("ngrams", 1)
        return super()._job(corpus, {"words": row_locks})

    @classmethod
    def load_fasttext_format(cls, model_file: PathLike, encoding: str = "utf8") -> "FastText":
        """Open fastText's .bin file, as `load_facebook_model` does.

        Args:
            model_file: the file.
            encoding: that of its words.

        Returns:
            The model.
        """
        return load_facebook_model(model_file, encoding)


def ft_ngram_hashes(word: str, minn: int, maxn: int, num_buckets: int) -> list[int]:
    """Return the bucket of each of a word's character n-grams."""
    hashes, _ = NGramHasher(minn, maxn, num_buckets).hashes(Vocabulary.of([word] if word else []))
    return (hashes % num_buckets).tolist()


def load_facebook_model(path: PathLike, encoding: str = "utf-8") -> FastText:
    """Open fastText's .bin file as a model that can go on training.

    Args:
        path: the file of a skip-gram or CBOW model.
        encoding: that of its words.

    Returns:
        The model.

    Raises:
        InputError: if the file is damaged, or holds something else, such as a classifier.
    """
    model = open_fasttext(path)
    if model.header.model == "supervised":
        raise UnsupportedError(f"{display_name(path)} is a classifier, not skip-gram or CBOW")
    native = fastlm.FastText._of_fasttext(model, display_name(path), None, encoding)
    if native.objective == "hierarchical" and model.header.negative > 0:  # as gensim reads it
        state = native._state
        settings = native.set_params(objective="both")._settings
        weights = type(state.weights)(settings, state.weights.layout)
        weights.inputs[:] = state.weights.inputs
        native._set_state(replace(state, settings=settings, weights=weights))
    native.set_params(ns_exponent=0.75)  # the file does not say, so gensim takes its default
    return FastText._wrap(native)


def load_facebook_vectors(path: PathLike, encoding: str = "utf-8") -> KeyedVectors:
    """Open only the vectors of fastText's .bin file.

    Args:
        path: the file.
        encoding: that of its words.

    Returns:
        `FastTextKeyedVectors`, with their subwords.

    Raises:
        InputError: if the file is damaged.
    """
    return FastTextKeyedVectors.wrap(WordVectors.load(path, encoding=encoding))


def save_facebook_model(
    model: FastText,
    path: PathLike,
    encoding: str = "utf-8",
    lr_update_rate: int = 100,
    word_ngrams: int = 1,
) -> None:
    """Write a .bin file that fastText and gensim open.

    Args:
        model: the adapter's `FastText`, or fastlm's.
        path: the file.
        lr_update_rate: ignored.
        encoding, word_ngrams: only the default is supported.

    Raises:
        WrongTypeError: if `model` is something else.
        OSError: if the file cannot be written.
    """
    refuse({"encoding": encoding, "word_ngrams": word_ngrams}, encoding="utf-8", word_ngrams=1)
    native = getattr(model, "native", model)
    if not isinstance(native, fastlm.FastText):
        raise WrongTypeError(f"expected a FastText model, not {type(model).__name__}")
    write_fasttext(path, native._to_fasttext())
