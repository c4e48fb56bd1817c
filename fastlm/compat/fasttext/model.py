"""The `fasttext` package's model. Its ids and matrices are those of the file that it saves."""

import math
import re
from functools import cached_property
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np

from fastlm._base.arrays import Float32s, Int64s
from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm._base.warning import warn
from fastlm.formats.fasttext import FastTextFile, write_fasttext
from fastlm.io.files import PathLike
from fastlm.text.labels.fasttext_lines import PREFIX
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.compression.product_quantisation import Quantised
from fastlm.vectors.fasttext_table import ngram_rows
from fastlm.vectors.search.exact import unit
from fastlm.vectors.subword_rows import NGramRows
from fastlm.vectors.word_vectors import WordVectors

EOS, BOW, EOW = "</s>", "<", ">"

_TOKEN = re.compile("[^ \t\n\v\f\r\0]+|\n")

Neighbours = list[tuple[float, str]]


def tokenize(text: str) -> list[str]:
    """Cut a text as fastText does. A line's end is a token."""
    return [EOS if token == "\n" else token for token in _TOKEN.findall(text)]


class LoadedModel:
    """Word vectors. `native` is the model, or the vectors, of fastlm's that does the work."""

    label = PREFIX

    def __init__(self, native: Any, file: FastTextFile | None, given: Any = None) -> None:
        self.native = native
        vars(self).update(given or {})
        if file is not None:
            self._file = file

    @cached_property
    def _file(self) -> FastTextFile:
        file = self.native._to_fasttext()
        names = [self.label + name.removeprefix(PREFIX) for name in file.labels]
        return file._replace(labels=Vocabulary.of(names, file.labels.counts))

    @cached_property
    def _vectors(self) -> WordVectors:
        return self.native if isinstance(self.native, WordVectors) else self.native.vectors

    @cached_property
    def _ngrams(self) -> NGramRows:
        return ngram_rows(self._file)

    @cached_property
    def words(self) -> list[str]:
        return self.get_words()

    @cached_property
    def labels(self) -> list[str]:
        return self.get_labels()

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.get_words(False, "replace"))}

    def __contains__(self, word: str) -> bool:
        return word in self._word_ids

    def __getitem__(self, word: str) -> Float32s:
        return self.get_word_vector(word)

    def get_dimension(self) -> int:
        return int(self._file.header.vector_size)

    def is_quantized(self) -> bool:
        return isinstance(self._file.inputs, Quantised)

    def get_words(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        return _entries(self._file.words, include_freq, on_unicode_error)

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        return _entries(self._file.labels or self._file.words, include_freq, on_unicode_error)

    def get_word_id(self, word: str) -> int:
        return self._word_ids.get(word, -1)

    def get_label_id(self, label: str) -> int:
        return self._file.labels.index.get(label, -1)

    def get_subword_id(self, subword: str) -> int:
        if not (buckets := self._file.header.buckets):
            raise InputError("this model has no subwords: train one with `maxn` above 0")
        hashed = 2166136261  # FNV-1a, on signed bytes
        for byte in np.frombuffer(subword.encode(), np.int8).tolist():
            hashed = (hashed ^ byte) * 16777619 % 2**32
        return len(self._file.words) + hashed % buckets

    def get_subwords(self, word: str, on_unicode_error: str = "strict") -> tuple[list[str], Int64s]:
        """Return the word if it is known and its n-grams, and the rows of those that have one."""
        own, text, header = [word] * (word in self), BOW + word + EOW, self._file.header
        ngrams = [
            text[start : start + size]
            for start in range(len(text) * (word != EOS))
            for size in range(max(1, header.min_n), min(header.max_n, len(text) - start) + 1)
            if size > 1 or 0 < start < len(text) - 1
        ]
        buckets = [self.get_subword_id(ngram) - len(self._file.words) for ngram in ngrams]
        rows = self._ngrams.of_bucket[buckets]
        return own + ngrams, np.array([*map(self.get_word_id, own), *rows[rows >= 0]], np.int64)

    def get_line(self, text: str | list[str], on_unicode_error: str = "strict") -> Any:
        """Return a line's words and its known labels."""
        if isinstance(text, list):
            lines = list(map(self.get_line, text))
            return [words for words, _ in lines], [labels for _, labels in lines]
        tokens = tokenize(_one_line(text) + "\n")
        words = [token for token in tokens if not token.startswith(self.label)]
        return words, [token for token in tokens if token in self._file.labels]

    def get_word_vector(self, word: str) -> Float32s:
        vectors = self._vectors
        if word in vectors.vocabulary:
            return np.array(vectors[word])
        if vectors.table.subwords is None:
            return np.zeros(vectors.vector_size, np.float32)
        return vectors.table.subwords.of_unseen([word])[0][0]

    def get_sentence_vector(self, text: str) -> Float32s:
        """Return the mean of the words' unit vectors."""
        rows = [row for row in map(self.get_word_vector, tokenize(_one_line(text))) if row.any()]
        return unit(np.array(rows)).mean(0) if rows else np.zeros(self.get_dimension(), np.float32)

    def get_input_vector(self, ind: int) -> Float32s:
        check_int("ind", ind, 0, self._file.inputs.shape[0] - 1)
        return np.array(self._file.inputs[ind : ind + 1][0])

    def get_input_matrix(self) -> Float32s:
        return self._dense(self._file.inputs)

    def get_output_matrix(self) -> Float32s:
        return self._dense(self._file.outputs)

    def _dense(self, matrix: Any) -> Float32s:
        if self.is_quantized():
            raise InputError("a quantized model has no matrices: use get_input_vector")
        return np.require(matrix[0 : matrix.shape[0]], requirements=["C", "W", "O"])

    def get_nearest_neighbors(
        self, word: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> Neighbours:
        return self._nearest([word], [1], k)

    def get_analogies(
        self,
        wordA: str,
        wordB: str,
        wordC: str,
        k: int = 10,
        on_unicode_error: str = "strict",
    ) -> Neighbours:
        """Return the words nearest to A - B + C."""
        return self._nearest([wordA, wordB, wordC], [1, -1, 1], k)

    def _nearest(self, words: list[str], signs: list[int], k: int) -> Neighbours:
        check_int("k", k, 1)
        query = np.array(signs, np.float32) @ unit(np.array(list(map(self.get_word_vector, words))))
        hits = self._vectors.most_similar([query], topn=k + len(words))
        return [(score, str(word)) for word, score in hits if word not in words][:k]

    def save_model(self, path: PathLike) -> None:
        write_fasttext(path, self._file)

    def _unsupervised(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError("this model has word vectors and no labels: use train_supervised")

    predict: Any = _unsupervised
    test: Any = _unsupervised
    test_label: Any = _unsupervised
    quantize: Any = _unsupervised


class Supervised(LoadedModel):
    """A classifier. Its labels keep their prefix."""

    def __init__(
        self, native: Any, prefix: str, file: FastTextFile | None = None, given: Any = None
    ) -> None:
        super().__init__(native, file, given)
        self.label = prefix
        self._names = [f"{prefix}{name}" for name in native.classes_]

    def get_sentence_vector(self, text: str) -> Float32s:
        """Return the hidden vector."""
        return self.native.text_vectors([_one_line(text)])[0]

    def predict(
        self,
        text: str | list[str],
        k: int = 1,
        threshold: float = 0.0,
        on_unicode_error: str = "strict",
    ) -> tuple[Any, Any]:
        """Return a tuple of labels and an array or, for a list of texts, a list of each."""
        is_many = isinstance(text, list)
        texts = list(map(_one_line, text if isinstance(text, list) else [text]))
        ids, chances = self.native.rank(texts, k, max(threshold, 0.0))
        labels = [[self._names[place] for place in row if place >= 0] for row in ids.tolist()]
        if is_many:
            return labels, [row[: len(own)] for row, own in zip(chances, labels, strict=True)]
        return tuple(labels[0]), chances[0, : len(labels[0])].astype(np.float64)

    def test(self, path: PathLike, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """Return the number of texts, the precision and the recall."""
        scores = self._scores(path, k, threshold)
        has_predicted = any(own.predicted for own in scores.labels.values())
        return scores.texts, scores.precision if has_predicted else math.nan, scores.recall

    def test_label(
        self, path: PathLike, k: int = 1, threshold: float = 0.0
    ) -> dict[str, dict[str, float]]:
        """Return the scores of each label. What is not defined is NaN."""
        return {
            f"{self.label}{name}": {
                "precision": own.precision if own.predicted else math.nan,
                "recall": own.recall if own.support else math.nan,
                "f1score": own.f1 if own.predicted or own.support else math.nan,
            }
            for name, own in self._scores(path, k, threshold).labels.items()
        }

    def _scores(self, path: PathLike, k: int, threshold: float) -> Any:
        return self.native.evaluate(
            path, topn=k, threshold=max(threshold, 0.0), label_prefix=self.label
        )

    def quantize(
        self,
        input: PathLike | None = None,
        qout: bool = False,
        cutoff: int = 0,
        retrain: bool = False,
        epoch: int | None = None,
        lr: float | None = None,
        thread: int | None = None,
        verbose: int | None = None,
        dsub: int = 2,
        qnorm: bool = False,
    ) -> None:
        """Quantise the input rows in place, after keeping `cutoff` of them."""
        if retrain and not input:
            raise SettingError("`retrain` needs the `input` file")
        if retrain and cutoff:
            message = "fastlm.compat does not retrain the rows that `cutoff` keeps: test the result"
            warn(message)
        self.native = self.native.quantise(rows=cutoff or None, width=dsub, with_norms=qnorm)
        for cached in ("_file", "_vectors", "_ngrams", "_word_ids", "words", "labels"):
            vars(self).pop(cached, None)


def _one_line(text: str) -> str:
    if not isinstance(text, str):
        raise WrongTypeError(f"expected a text or a list of texts, not {type(text).__name__}")
    if "\n" in text:
        raise InputError("a text must be one line: replace its line ends with spaces")
    return text


def _entries(entries: Vocabulary, with_counts: bool, errors: str) -> Any:
    text, cuts = entries.text.tobytes(), entries.offsets.tolist()
    names = [text[a:b].decode(errors=errors) for a, b in pairwise(cuts)]
    return (names, np.array(entries.counts)) if with_counts else names
