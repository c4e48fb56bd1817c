"""The `fasttext` package's two kinds of model. Ids and matrices are those of the saved file."""

import io
import math
import re
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise, takewhile
from typing import Any, NoReturn

import numpy as np

import fastlm
from fastlm._base.arrays import Float32s, Int64s
from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm._base.warning import warn
from fastlm._native.algebra.means import NGramTable
from fastlm._native.classifier.rankings import Ranking
from fastlm._native.classifier.texts import hash_bytes
from fastlm._native.text import strings
from fastlm._native.text.reader import Reader
from fastlm.formats.fasttext import (
    FastTextFile,
    FastTextParser,
    QuantisedMatrix,
    dump_fasttext,
    write_fasttext,
)
from fastlm.io.decoding import read_plain, whole_lines
from fastlm.io.files import PathLike, PlainLines, display_name
from fastlm.models.classifier.scores import ClassifierScores, score_predictions
from fastlm.models.fasttext.conversion import file_of
from fastlm.text.batches import join_batches
from fastlm.text.labels.fasttext_lines import PREFIX
from fastlm.text.labels.label_ids import Labels
from fastlm.text.tokenization.tokenizer import ASCII_WHITESPACE
from fastlm.text.vocab.lexicon import make_reader
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.fasttext_table import ngram_rows, table_of
from fastlm.vectors.search.exact import normalize_rows
from fastlm.vectors.vector_table import VectorTable
from fastlm.vectors.word_vectors import WordVectors

EOS, BOW, EOW = "</s>", "<", ">"

_TREE_FLOOR = 1e-5  # fastText searches no less likely branch, so it never lists all labels
_TOKEN_CHARACTER = "[^ \t\n\v\f\r\0]"  # a character of a token
_TOKEN = re.compile(f"{_TOKEN_CHARACTER}+|\n")
_CACHED = (
    "_file",
    "_table",
    "_reader",
    "_ngrams",
    "_row_counts",
    "_word_ids",
    "_entry_ids",
    "_label_ids",
    "f",
    "words",
    "labels",
)


def tokenize(text: str) -> list[str]:
    """Split a text as fastText does.

    Args:
        text: any number of lines.

    Returns:
        The tokens between ASCII white space, with `EOS` for each line end.
    """
    if text.isprintable():  # then its only white space is the space
        return text.split()
    return [EOS if token == "\n" else token for token in _TOKEN.findall(text)]


class UnsupervisedModel:
    r"""Word vectors with the methods of fastText's model: see `train_unsupervised`, `load_model`.

    The arguments that it was trained with are attributes too, such as `dim` and `lr`.

    Attributes:
        native: the `fastlm.FastText` or `fastlm.WordVectors` that does the work.
        label: the prefix of labels.

    Example:
        >>> from pathlib import Path
        >>> from fastlm.compat import fasttext
        >>> _ = Path("corpus.txt").write_text("the king rules the land\n" * 20)
        >>> model = fasttext.train_unsupervised("corpus.txt", dim=8, t=1, bucket=100, verbose=0)
        >>> model.get_word_vector("kings").shape
        (8,)
    """

    label = PREFIX
    _loaded_file: FastTextFile | None = None

    def __init__(self, native: Any, **attributes: Any) -> None:
        self.native = native
        vars(self).update(attributes)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as the native model, or the bytes of the loaded file, and public attributes."""
        source = self.native
        if self._loaded_file is not None:
            buffer = io.BytesIO()
            dump_fasttext(buffer, self._loaded_file)
            source = buffer.getvalue()
        skipped = ("native", "_loaded_file", *_CACHED)
        return from_pickle, (source,), {k: v for k, v in vars(self).items() if k not in skipped}

    @cached_property
    def _file(self) -> FastTextFile:
        return self._loaded_file or self._export()

    def _export(self) -> FastTextFile:
        return file_of(self.native._state, self.native.vectors.table)

    @cached_property
    def _table(self) -> VectorTable:
        return (self.native if isinstance(self.native, WordVectors) else self.native.vectors).table

    @cached_property
    def _reader(self) -> Reader:
        return self._table.reader(ASCII_WHITESPACE)

    @cached_property
    def _ngrams(self) -> NGramTable:
        return ngram_rows(self._file).table

    @cached_property
    def _row_counts(self) -> tuple[int, int]:
        return len(self._file.words), self._file.header.buckets

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.get_words(False, "replace"))}

    @cached_property
    def _entry_ids(self) -> dict[str, int]:
        labels = {label: len(self._file.words) + id for label, id in self._label_ids.items()}
        return self._word_ids | labels if labels else self._word_ids

    def _drop_caches(self) -> None:
        for name in ("_loaded_file", *_CACHED):
            vars(self).pop(name, None)

    @cached_property
    def _label_ids(self) -> dict[Any, int]:
        return self._file.labels.index

    @cached_property
    def words(self) -> list[str]:
        """The words, in the order of their ids."""
        return self.get_words()

    @cached_property
    def labels(self) -> list[str]:
        """The labels, with their prefix. A model without labels gives its words."""
        return self.get_labels()

    def __contains__(self, word: str) -> bool:
        return word in self._word_ids

    def __getitem__(self, word: str) -> Float32s:
        return self.get_word_vector(word)

    def get_dimension(self) -> int:
        """Get the size of the vectors.

        Returns:
            The number of dimensions.
        """
        return int(self._file.header.vector_size)

    def is_quantized(self) -> bool:
        """Tell whether the input matrix is product-quantised.

        Returns:
            True after `quantize`, or for an .ftz file.
        """
        return isinstance(self._file.inputs, QuantisedMatrix)

    def get_words(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """List the words, in the order of their ids.

        Args:
            include_freq: also return their counts.
            on_unicode_error: the `errors` of `bytes.decode`, for words that are not UTF-8.

        Returns:
            A list, or the list and an array of counts.
        """
        return _decode(self._file.words, include_freq, on_unicode_error)

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        """List the labels, in the order of their ids. A model without labels lists its words.

        Args:
            include_freq: also return their counts.
            on_unicode_error: the `errors` of `bytes.decode`, for labels that are not UTF-8.

        Returns:
            A list, or the list and an array of counts.
        """
        return _decode(self._file.labels or self._file.words, include_freq, on_unicode_error)

    def get_word_id(self, word: str) -> int:
        """Find a word's row in the input matrix.

        Args:
            word: any string. Labels are numbered after the words.

        Returns:
            Its id, or -1 if it is unknown.
        """
        return self._entry_ids.get(word, -1)

    def get_label_id(self, label: str) -> int:
        """Find a label's index in `labels`.

        Args:
            label: a label with its prefix.

        Returns:
            Its id, or -1 if it is unknown.
        """
        return self._label_ids.get(label, -1)

    def get_subword_id(self, subword: str) -> int:
        """Hash a character n-gram.

        Args:
            subword: the n-gram, with any `BOW` or `EOW`.

        Returns:
            The row of its bucket, in an input matrix that is not pruned.

        Raises:
            InputError: if the model has no buckets.
        """
        word_count, buckets = self._row_counts
        if not buckets:
            raise InputError("this model has no subwords: train one with `maxn` above 0")
        return word_count + hash_bytes(subword.encode()) % buckets

    def get_subwords(self, word: str, on_unicode_error: str = "strict") -> tuple[list[str], Int64s]:
        """List what a word's vector is the mean of.

        Args:
            word: any string.
            on_unicode_error: ignored.

        Returns:
            The word if it is known, and its character n-grams; and the rows of those that have one.
        """
        return self._ngrams.subwords(word, self._word_ids.get(word, -1))

    def get_line(self, text: str | list[str], on_unicode_error: str = "strict") -> Any:
        """Split a line into words and labels.

        Args:
            text: one line, or a list of lines.
            on_unicode_error: ignored.

        Returns:
            The words, with `EOS`, and the known labels. For a list, a list of each.

        Raises:
            InputError: if a text contains a line end.
        """
        if isinstance(text, list):
            lines = list(map(self.get_line, text))
            return [words for words, _ in lines], [labels for _, labels in lines]
        tokens = tokenize(_one_line(text))
        tokens.append(EOS)
        if self.label not in text:
            return tokens, []
        words = [token for token in tokens if not token.startswith(self.label)]
        return words, list(filter(self._label_ids.__contains__, tokens))

    def get_word_vector(self, word: str) -> Float32s:
        """Get a word's vector, which `model[word]` also gives.

        Args:
            word: any string.

        Returns:
            The mean of its row and those of its character n-grams, or zeros if there are none.
        """
        table = self._table
        if (row := self._reader.find(word)) >= 0:
            return table.word_rows.vector_at(row)
        if table.subwords is None:
            return np.zeros(table.size, np.float32)
        return table.subwords.composer.vector(word)

    def get_sentence_vector(self, text: str) -> Float32s:
        """Get a line's vector.

        Args:
            text: one line.

        Returns:
            The mean of its words' unit vectors or, from a classifier, its hidden vector.

        Raises:
            InputError: if the text contains a line end.
        """
        return self._table.word_rows.unit_mean(self._reader, _one_line(text))

    def get_input_vector(self, ind: int) -> Float32s:
        """Get one row of the input matrix.

        Args:
            ind: the id of a word or of a subword.

        Returns:
            A copy of the row.

        Raises:
            SettingError: if there is no such row.
        """
        inputs = self._file.inputs
        check_int("ind", ind, 0, inputs.shape[0] - 1)
        return inputs[ind].copy() if isinstance(inputs, np.ndarray) else inputs.row(ind)

    def get_input_matrix(self) -> Float32s:
        """Get the input matrix.

        Returns:
            A copy, with a row for each word and then for each bucket.

        Raises:
            InputError: if the model is quantised.
        """
        return self._dense_copy(self._file.inputs)

    def get_output_matrix(self) -> Float32s:
        """Get the output matrix.

        Returns:
            A copy, with a row for each label, or for each word if there are no labels.

        Raises:
            InputError: if the model is quantised.
        """
        return self._dense_copy(self._file.outputs)

    def _dense_copy(self, matrix: Any) -> Float32s:
        if self.is_quantized():
            raise InputError("a quantized model has no matrices: use get_input_vector")
        return np.require(matrix[0 : matrix.shape[0]], requirements=["C", "W", "O"])

    def get_nearest_neighbors(
        self, word: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        """Find the words nearest to a word.

        Args:
            word: any string.
            k: how many to return.
            on_unicode_error: ignored.

        Returns:
            Pairs of a cosine similarity and a word, the nearest first.
        """
        return self._nearest([word], [1], k)

    def get_analogies(
        self, wordA: str, wordB: str, wordC: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        """Find the words nearest to A - B + C.

        Args:
            wordA: a word to add.
            wordB: the word to subtract.
            wordC: another word to add.
            k: how many to return.
            on_unicode_error: ignored.

        Returns:
            Pairs of a cosine similarity and a word, the nearest first.
        """
        return self._nearest([wordA, wordB, wordC], [1, -1, 1], k)

    def _nearest(self, words: list[str], signs: list[int], k: int) -> list[tuple[float, str]]:
        check_int("k", k, 1)
        rows = normalize_rows(np.array(list(map(self.get_word_vector, words))))
        query = normalize_rows(np.array([signs], np.float32).dot(rows))
        left_out = list(map(self._reader.find, words))
        (best,), (scores,) = self._table.nearest(query, k + len(words))
        hits = self._table.hits(best.tolist(), scores.tolist(), left_out, k)
        return [(score, str(word)) for word, score in hits]

    def save_model(self, path: PathLike) -> None:
        """Write a file that fastText and `load_model` open.

        Args:
            path: the file to write: a .bin, or for a quantised model an .ftz.

        Raises:
            OSError: if the file cannot be written.
        """
        write_fasttext(path, self._file)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        """Raise an `InputError`, since only a classifier has this method."""
        raise InputError("this model has word vectors and no labels: use train_supervised")

    predict: Any = _refuse
    test: Any = _refuse
    test_label: Any = _refuse
    quantize: Any = _refuse


class SupervisedModel(UnsupervisedModel):
    r"""A classifier with the methods of fastText's model, from `train_supervised` or `load_model`.

    Attributes:
        native: the `fastlm.Classifier` that does the work.
        label: the prefix of labels, which they keep here.

    Example:
        >>> from pathlib import Path
        >>> from fastlm.compat import fasttext
        >>> _ = Path("train.txt").write_text("__label__sport a goal\n__label__money rates rose\n")
        >>> model = fasttext.train_supervised("train.txt", lr=1.0, epoch=25, verbose=0)
        >>> model.predict("what a goal")[0]
        ('__label__sport',)
    """

    def _export(self) -> FastTextFile:
        file = self.native._to_fasttext()
        names = [self.label + name.removeprefix(PREFIX) for name in file.labels]
        return file._replace(labels=Vocabulary.of(names, file.labels.counts))

    @cached_property
    def f(self) -> "_Binding":
        """fastText's inner model, of which some libraries call `predict`."""
        names = [f"{self.label}{name}" for name in self.native.classes_]
        if self.label == PREFIX:  # prediction passes over these labels itself
            return _Binding(self.native, names, None)
        # A file does not record the prefix, so a loaded model knows only its own labels.
        knows_prefix = self.label and self._loaded_file is None
        label = (
            f"{re.escape(self.label)}{_TOKEN_CHARACTER}*"
            if knows_prefix
            else "|".join(map(re.escape, names))
        )
        return _Binding(
            self.native,
            names,
            re.compile(f"(?<!{_TOKEN_CHARACTER})(?:{label})(?!{_TOKEN_CHARACTER})"),
        )

    def get_sentence_vector(self, text: str) -> Float32s:
        return self.native.text_vectors(self.f.without_labels(_one_line(text)))

    def predict(
        self,
        text: str | list[str],
        k: int = 1,
        threshold: float = 0.0,
        on_unicode_error: str = "strict",
    ) -> tuple[Any, Any]:
        """Predict the likeliest labels.

        Args:
            text: one line, or a list of lines.
            k: the maximum number of labels for each, or -1 for all.
            threshold: the minimum probability of a label.
            on_unicode_error: ignored.

        Returns:
            A tuple of labels and an array of their probabilities. For a list, a list of each.

        Raises:
            InputError: if a text contains a line end.
        """
        binding = self.f
        if isinstance(text, list):
            ranking = binding.rank(list(map(_one_line, text)), k, threshold)
            return ranking.labels(binding.names), ranking.probability_arrays(False)
        ranking = binding.rank(_one_line(text), k, threshold)
        return tuple(ranking.labels(binding.names)[0]), ranking.probability_arrays(True)[0]

    def test(self, path: PathLike, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """Evaluate the model. As in fastText, labels that it does not know are left out.

        Args:
            path: a file of labelled lines.
            k: the maximum number of labels for each line, or -1 for all.
            threshold: the minimum probability of a predicted label.

        Returns:
            The number of lines, the precision (NaN if nothing was predicted) and the recall.

        Raises:
            InputError: if the model knows none of the file's labels.
        """
        scores = self._evaluate(path, k, threshold)
        has_predicted = any(label.predicted for label in scores.labels.values())
        return scores.texts, scores.precision if has_predicted else math.nan, scores.recall

    def test_label(
        self, path: PathLike, k: int = 1, threshold: float = 0.0
    ) -> dict[str, dict[str, float]]:
        """Evaluate the model on each label.

        Args:
            path: a file of labelled lines.
            k: the maximum number of labels for each line, or -1 for all.
            threshold: the minimum probability of a predicted label.

        Returns:
            For each label, its "precision", "recall" and "f1score". An undefined one is NaN.

        Raises:
            InputError: if the model knows none of the file's labels.
        """
        return {
            f"{self.label}{name}": {
                "precision": scores.precision if scores.predicted else math.nan,
                "recall": scores.recall if scores.support else math.nan,
                "f1score": scores.f1 if scores.predicted or scores.support else math.nan,
            }
            for name, scores in self._evaluate(path, k, threshold).labels.items()
        }

    def _evaluate(self, path: PathLike, k: int, threshold: float) -> ClassifierScores:
        """Read only fastText's lines: looking for other forms would cost more than a small test."""
        name = display_name(path)
        label_reader = make_reader(Vocabulary.of(self.f.names), ASCII_WHITESPACE)
        ranking = self.f.rank([], k, threshold)
        bags = [label_reader.bags([])]
        for block in whole_lines(map(bytes.decode, read_plain(PlainLines(path, "replace"))), name):
            lines = block[:-1].split("\n")
            bags.append(label_reader.bags(lines))
            ranking.extend(self.f.rank(lines, k, threshold))
        ids, counts, offsets = join_batches(bags)
        if not len(ids):
            raise InputError(f"{name} has none of the model's labels, such as {self.f.names[0]}")
        classes = self.native.classes_.tolist()
        scores = score_predictions(Labels(classes, ids, offsets), ranking.arrays()[0], classes)
        if counts.max() == 1:
            return scores
        # To fastText, a label that a line repeats is to be found twice.
        supports = dict(zip(classes, np.bincount(ids, counts, len(classes)).tolist(), strict=True))
        labels = {k: v._replace(support=int(supports[k])) for k, v in scores.labels.items()}
        return replace(scores, labels=labels, recall=scores.recall * len(ids) / int(counts.sum()))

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
        """Prune and product-quantise the input matrix, in place.

        Args:
            input: the training file. It is not read.
            qout: ignored: the output matrix stays dense.
            cutoff: the maximum number of rows to keep, or 0 for all.
            retrain: not supported. With a `cutoff`, it gives a warning.
            epoch, lr, thread, verbose: ignored, since they are for retraining.
            dsub: the number of values that one byte encodes.
            qnorm: quantise each row's norm separately.

        Raises:
            SettingError: if `retrain` is set without `input`, or a number is out of range.
        """
        if retrain and not input:
            raise SettingError("`retrain` needs the `input` file")
        if retrain and cutoff:
            warn("fastlm.compat does not retrain the rows that `cutoff` keeps: test the result")
        self.native = self.native.quantise(rows=cutoff or None, width=dsub, with_norms=qnorm)
        self._drop_caches()


@dataclass(frozen=True, slots=True)
class _Binding:
    native: Any
    names: list[str]
    label: re.Pattern[str] | None  # matches one that has another prefix than the usual

    def without_labels(self, texts: Any) -> Any:
        if self.label is None:
            return texts
        remove = partial(self.label.sub, "")
        return remove(texts) if isinstance(texts, str) else list(map(remove, texts))

    def rank(self, texts: Any, k: int, threshold: float) -> Ranking:
        native = self.native
        texts = texts if self.label is None else self.without_labels(texts)
        least = _TREE_FLOOR if k == -1 and native._state.objective == "hierarchical" else 0.0
        threshold = least if threshold < least else threshold
        return native._predictor().rank(texts, k, threshold, native.workers, True)

    def predict(
        self, text: str, k: int, threshold: float, on_unicode_error: str
    ) -> list[tuple[float, str]]:
        """Return pairs of a probability and a label, for the text up to its first line end."""
        return self.rank(text.partition("\n")[0], k, threshold).pairs(self.names)


def model_of_file(file: FastTextFile, name: str) -> UnsupervisedModel:
    if file.header.model != "supervised":
        vectors = WordVectors._of_table(table_of(file, name, mapped=True), ASCII_WHITESPACE)
        return UnsupervisedModel(vectors, _loaded_file=file)
    # The file does not record the prefix.
    columns = map(set, zip(*(label[:-1] for label in file.labels.words), strict=False))
    common = "".join(column.pop() for column in takewhile(lambda c: len(c) == 1, columns))
    prefix = PREFIX if common.startswith(PREFIX) else common
    native = fastlm.Classifier._of_fasttext(file, name, label_prefix=prefix)
    return SupervisedModel(native, label=prefix, _loaded_file=file)


def from_pickle(source: Any) -> UnsupervisedModel:
    """Rebuild a model from a file's bytes or a native model. Stored pickles call this by name."""
    if isinstance(source, bytes):
        name = "the pickled model"
        return model_of_file(FastTextParser(np.frombuffer(source, np.uint8), name).file(), name)
    return (SupervisedModel if source.kind == "classifier" else UnsupervisedModel)(source)


def _one_line(text: str) -> str:
    if not isinstance(text, str):
        raise WrongTypeError(f"expected a text or a list of texts, not {type(text).__name__}")
    if "\n" in text:
        raise InputError("a text must be one line: replace its line ends with spaces")
    return text


def _decode(entries: Vocabulary, with_counts: bool, errors: str) -> Any:
    try:
        names = strings.unpack(entries.text, entries.offsets)
    except UnicodeDecodeError:
        text = entries.text.tobytes()
        names = [text[a:b].decode(errors=errors) for a, b in pairwise(entries.offsets.tolist())]
    return (names, np.array(entries.counts)) if with_counts else names
