"""The classifier as users see it: a front on its settings, its state and the loop."""

import json
import os
import warnings
from collections.abc import Collection
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int32s, Int64s
from fastlm._base.checks import check_flag, check_int, check_number
from fastlm._base.errors import DivergenceError, InputError, SettingError
from fastlm._base.settings import document_settings
from fastlm._base.threads import count_threads
from fastlm._base.warning import warn
from fastlm._native.classifier.rows import Shuffled
from fastlm.formats import fasttext as fasttext_file
from fastlm.formats.fasttext import FastTextFile
from fastlm.io.container import Contents, container_kind
from fastlm.io.files import PathLike, display_name, local_name, open_bytes
from fastlm.io.saved import MappedFile, file_version
from fastlm.models.classifier import compression
from fastlm.models.classifier import conversion as exchange
from fastlm.models.classifier.batches import TrainingBatches
from fastlm.models.classifier.conversion import output_rows
from fastlm.models.classifier.job import ClassifierJob
from fastlm.models.classifier.network import Network
from fastlm.models.classifier.prediction import Predictors
from fastlm.models.classifier.scores import ClassifierScores, find_labels, score_predictions
from fastlm.models.classifier.settings import (
    ClassifierSettings,
    grams_of,
)
from fastlm.models.classifier.state import ClassifierState
from fastlm.text.labels.encoding import Labels, texts_of
from fastlm.text.labels.fasttext_lines import PREFIX
from fastlm.text.labels.reader import Labelled, read_labelled
from fastlm.text.sources.reader import Source
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike
from fastlm.training.epochs import Epoch
from fastlm.training.hooks import Callback, Hooks
from fastlm.training.loop import train
from fastlm.training.trained_model import TrainedModel
from fastlm.vectors.word_vectors import WordVectors

Model = TypeVar("Model", bound="Classifier")

_FASTTEXT_SETTINGS = {
    "objective": "softmax",
    "weighting": "mean",
    "fold": False,
    "vector_size": 100,
    "epochs": 5,
    "learning_rate": 0.1,
    "word_ngrams": 1,
    "min_n": 0,
    "max_n": 0,
    "buckets": 2_000_000,
}


class Form(NamedTuple):
    """How a source holds its texts and their labels."""

    text_field: str | None
    label_field: str | None
    label_prefix: str
    encoding: str


@document_settings
@dataclass(kw_only=True, eq=False)
class Classifier(ClassifierSettings, TrainedModel[ClassifierSettings, ClassifierState]):
    """Labels a text by the sum of the rows of its words, word n-grams and character n-grams.

    `texts` are strings, lists of tokens or a `Corpus`. One string alone gives one result alone.
    """

    kind = "classifier"
    _mmap = "on request"
    _estimator_type = "classifier"  # for scikit-learn before 1.6
    _settings_type = ClassifierSettings
    _fixed_by_fit = (
        *("objective", "weighting", "fold", "vector_size"),
        *("word_ngrams", "min_n", "max_n", "buckets"),
    )
    _predictors = cast(Predictors | None, None)
    _vectors = cast(WordVectors | None, None)

    @classmethod
    def classic(cls: type[Model], **settings: Any) -> Model:
        """Start from fastText's default settings, and change those given."""
        return cls(**{**_FASTTEXT_SETTINGS, **settings})

    def fit(
        self: Model,
        source: Source | Labelled,
        labels: Any = None,
        *,
        text_field: str | None = None,
        label_field: str | None = None,
        label_prefix: str = PREFIX,
        encoding: str = "utf-8",
        pretrained: WordVectors | None = None,
        callbacks: Collection[Callback] = (),
        checkpoint: PathLike | None = None,
        progress: bool = False,
    ) -> Model:
        """Train from the start.

        Args:
            source: lines such as "__label__spam Buy now", a table, or just texts.
            labels: for just texts, a label or a list of labels for each.
            text_field, label_field: the columns of a table, or the keys of JSON Lines.
            pretrained: vectors that the words' rows start from. All their words become features.
            callbacks: functions that are called with the model and its `Epoch` after each one.
            checkpoint: a file to save the model to after each epoch, for `resume`.
            progress: show bars on stderr.
        """
        hooks, settings = Hooks(source, callbacks, checkpoint, progress), self._settings
        form = Form(text_field, label_field, label_prefix, encoding)
        data = self._read_labelled(source, labels, self.tokenizer, form, progress)
        data.require_choice()
        self._train(*ClassifierState.start(settings, data, pretrained), hooks)
        return self

    def resume(
        self: Model,
        source: Source | Labelled,
        labels: Any = None,
        *,
        text_field: str | None = None,
        label_field: str | None = None,
        label_prefix: str = PREFIX,
        encoding: str = "utf-8",
        callbacks: Collection[Callback] = (),
        checkpoint: PathLike | None = None,
        progress: bool = False,
    ) -> Model:
        """Train the epochs that an interrupted run has left, on the same source."""
        hooks, settings = Hooks(source, callbacks, checkpoint, progress), self._settings
        form = Form(text_field, label_field, label_prefix, encoding)
        data = self._read_labelled(source, labels, self._state.tokenizer, form, progress)
        self._train(*self._state.resumed(settings, data), hooks)
        return self

    def _train(self, state: ClassifierState, deck: TrainingBatches, hooks: Hooks) -> None:
        """Train a new state. The model keeps it, also after Ctrl-C, unless it diverges.

        While the rows lie in the deck's order, the model shows its old state.
        """
        rows = Shuffled(state.weights[0], deck.places)
        earlier = copy(self)
        has_diverged = False

        def after_epoch(epoch: Epoch) -> int:
            if hooks.callbacks or hooks.checkpoint is not None:
                rows.put_in_order()
                self._set_state(state, earlier)
                hooks.after_epoch(self, epoch)
                self._roll_back(earlier)
                rows.shuffle_again()
            return cast(int, self.epochs or state.settings.epochs)

        try:
            train(state, ClassifierJob(state, deck), after_epoch, hooks.progress)
        except DivergenceError:
            has_diverged = True
            raise
        finally:
            try:
                rows.put_in_order()
            finally:  # a Ctrl-C during that call is raised as it returns
                if rows.is_in_order and not has_diverged:
                    self._set_state(state, earlier)
                else:
                    self._roll_back(earlier)

    def _clear_caches(self) -> None:
        self._predictors = None
        self._vectors = None

    def _ready(self) -> Predictors:
        if self._predictors is None:
            self._predictors = Predictors(self._state.network, self._state.tokenizer)
        return self._predictors

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted."""
        return self._state.network.classes

    @property
    def label_counts(self) -> Int64s:
        """How many training texts had each of `classes_`."""
        return self._state.network.counts[np.argsort(self._state.network.places)]

    def predict(self, texts: Any) -> Any:
        """Return the likeliest label of each text."""
        if isinstance(texts, str):
            return self._ready().rank_one(texts, 1, 0.0)[0][0]
        ready = self._ready()
        if _is_one_text(texts):
            return np.array(ready.rank_one(texts[0], 1, 0.0)[0], ready.classes.dtype)
        return ready.classes[ready.rank(texts, 1, 0.0, self.workers)[0][:, 0]]

    def predict_top(self, texts: Any, topn: int = 1, threshold: float = 0.0) -> tuple[Any, Any]:
        """Return a list of labels for each text, the best first, and a list of their chances.

        They are the `topn` likeliest, or all for -1, of those with a chance of `threshold` or more.
        """
        _check_choice(topn, threshold)
        if isinstance(texts, str):
            return self._ready().rank_one(texts, topn, threshold)
        if _is_one_text(texts):
            names, best = self._ready().rank_one(texts[0], topn, threshold)
            return [names], [best]
        places, chances = self._ready().rank(texts, topn, threshold, self.workers)
        labels, values = self._ready().classes[places].tolist(), chances.tolist()
        if threshold:
            for text, count in enumerate((places >= 0).sum(1).tolist()):
                del labels[text][count:], values[text][count:]
        return labels, values

    def rank(self, texts: Any, topn: int = 1, threshold: float = 0.0) -> tuple[Int32s, Float32s]:
        """Return the same as two matrices. Labels are places in `classes_`, and then -1."""
        _check_choice(topn, threshold)
        return self._ready().rank(texts, topn, threshold, self.workers)

    def predict_proba(self, texts: Any) -> Float32s:
        """Return a row for each text, with the chance of each of `classes_`."""
        chances = self._ready().chances(texts, self.workers)
        return chances[0] if isinstance(texts, str) else chances

    def text_vectors(self, texts: Any) -> Float32s:
        """Return the weighted sum of each text's rows."""
        vectors = self._ready().vectors(texts, self.workers)
        return vectors[0] if isinstance(texts, str) else vectors

    def score(self, texts: Any, labels: Any, sample_weight: Any = None) -> float:
        """Return the share of texts whose likeliest label is right. An unknown label is a miss."""
        truth, best = Labels.of(labels), self.rank(texts)[0][:, 0]
        if len(best) != len(truth.offsets) - 1 or not len(best):
            raise InputError(f"there are {len(best):,} texts and {len(truth.offsets) - 1:,} labels")
        if sample_weight is not None and np.shape(sample_weight) != best.shape:
            raise InputError(f"`sample_weight` must hold a number for each of {len(best):,} texts")
        true = find_labels(truth.classes, self.classes_.tolist())
        owners = texts_of(truth.offsets)
        hits = np.bincount(owners, true[truth.ids] == best[owners], len(best))
        return float(np.average(hits, weights=sample_weight))

    def evaluate(
        self,
        source: Source,
        labels: Any = None,
        *,
        topn: int = 1,
        threshold: float = 0.0,
        text_field: str | None = None,
        label_field: str | None = None,
        label_prefix: str = PREFIX,
        encoding: str = "utf-8",
        progress: bool = False,
    ) -> ClassifierScores:
        """Score `predict_top` on labelled texts, which are given as to `fit`."""
        _check_choice(topn, threshold)
        form = Form(text_field, label_field, label_prefix, encoding)
        data = self._read_labelled(source, labels, self._state.tokenizer, form, progress)
        truth = Labels(data.classes, data.ids, data.offsets)
        scores = score_predictions(truth, self.rank(data.corpus, topn, threshold)[0], self.classes_)
        if scores.skipped:
            warn(
                f"left out {scores.skipped:,} of {len(data.corpus):,} texts, since the model "
                "knows none of their labels"
            )
        return scores

    def _read_labelled(
        self, source: Any, labels: Any, tokenizer: TokenizerLike | None, form: Form, progress: bool
    ) -> Labelled:
        if isinstance(source, Labelled):
            return source
        options = {"workers": self.workers, "progress": progress, **form._asdict()}
        with warnings.catch_warnings():
            if self.max_n:  # character n-grams find the words inside a clause
                warnings.filterwarnings("ignore", "this looks like .* without spaces")
            return read_labelled(source, labels, tokenizer=tokenizer, **options)

    @property
    def is_quantised(self) -> bool:
        """Whether the input rows are kept as codes."""
        return not isinstance(self._state.network.inputs, np.ndarray)

    @property
    def input_weights(self) -> Float32s:
        """The row of each word, and then of each bucket that has one."""
        return self._state.network.dense_inputs()

    @property
    def output_weights(self) -> Float32s:
        """The row of each label, the most frequent first, or of each node of fastText's tree."""
        return output_rows(self._state.network)

    @property
    def vectors(self) -> WordVectors:
        """The mean of each word's own row and those of its character n-grams."""
        if self._vectors is None:
            table = self._state.network.vector_table()
            self._vectors = WordVectors._of_table(table, self._state.tokenizer)
        return self._vectors

    def compress(self: Model, size: int | str) -> Model:
        """Return a pruned and quantised model whose file is within a size such as "2MB"."""
        state, budget = self._state, compression.parse_size(size)
        state.tokenizer._store(other := Contents(self.kind))
        taken = sum(array.nbytes + 200 for array in other.arrays.values())
        taken += 100 * len(state.history) + len(json.dumps(json.dumps(state.lexicon.stopped)))
        threads = count_threads(self.workers)
        return self._with(compression.compressed(state.network, budget, taken, self.seed, threads))

    def quantise(
        self: Model, *, rows: int | None = None, width: int = 2, with_norms: bool = False
    ) -> Model:
        """Return a model with so many `rows` at most, and a byte for each `width` of their values.

        These are fastText's `cutoff`, `dsub` and `qnorm`.
        """
        if rows is not None:
            check_int("rows", rows, 1)
        check_flag("with_norms", with_norms)
        network, threads = self._state.network, count_threads(self.workers)
        return self._with(
            compression.quantised(network, rows, width, with_norms, self.seed, threads)
        )

    def _with(self: Model, network: Network) -> Model:
        model, state = replace(self), self._state
        model._set_state(ClassifierState(state.settings, state.tokenizer, network, state.history))
        return model

    def _check_fasttext(self) -> None:
        """Name the settings, if any, that keep fastText from running the model."""
        tokenizer = self._state.tokenizer if self._is_fitted else Tokenizer.of(self.tokenizer)
        exchange.check_exportable(
            self._state.settings if self._is_fitted else self._settings, tokenizer
        )

    def _to_fasttext(self) -> FastTextFile:
        """Return the parts of the file that `save_fasttext` writes."""
        self._state.require_finite()
        self._check_fasttext()
        return exchange.file_of(self._state.network, self._state.settings)

    def save_fasttext(self, path: PathLike) -> None:
        """Write a .bin, or for a compressed model an .ftz, on which fastText predicts as we do."""
        fasttext_file.write_fasttext(path, self._to_fasttext())

    @classmethod
    def _of_fasttext(
        cls: type[Model],
        file: FastTextFile,
        name: str,
        tokenizer: TokenizerLike | None = None,
        label_prefix: str = PREFIX,
        mapped: bool = False,
    ) -> Model:
        model = cls.classic(**exchange.settings_of(file.header), tokenizer=tokenizer)
        grams = grams_of(model)._replace(as_fasttext=True)
        network = exchange.network_of(file, name, grams, label_prefix, mapped)
        model._set_state(ClassifierState(model._settings, Tokenizer.of(tokenizer), network))
        return model

    @classmethod
    def load(
        cls: type[Model],
        path: PathLike,
        *,
        mmap: bool = False,
        verify: bool | None = None,
        tokenizer: TokenizerLike | None = None,
        label_prefix: str = PREFIX,
    ) -> Model:
        """Open a saved classifier, or a .bin or .ftz of fastText's.

        With `mmap`, all processes share one copy of the weights, and a pickle only names the file.
        Checksums are then checked only to `verify`.
        """
        if container_kind(path) is not None:
            model = super().load(path, tokenizer=tokenizer, mmap=mmap, verify=verify)
        else:
            check_flag("mmap", mmap)
            with open_bytes(path) as stream:
                is_fasttext = fasttext_file.starts_as_fasttext(stream.peek())
                file = fasttext_file.read_fasttext(stream, path) if is_fasttext else None
            if file is None or file.header.model != "supervised":
                raise InputError(f"{display_name(path)} holds no classifier: try fastlm.load")
            model = cls._of_fasttext(file, stream.name, tokenizer, label_prefix, mmap)
        return model._mapped_from(path, label_prefix) if mmap else model

    def _mapped_from(self: Model, path: PathLike, label_prefix: str = PREFIX) -> Model:
        """Note the file that the weights are mapped from, so that a pickle need only name it."""
        name = os.path.abspath(local_name(path))
        if os.path.isfile(name):
            options = {"label_prefix": label_prefix}
            self._state.origin = MappedFile(name, file_version(name), options)
        return self

    def _pickled_file(self) -> bytes | tuple[Any, ...] | None:
        origin = self._current_state and self._current_state.origin
        return tuple(origin) if origin else super()._pickled_file()

    def _store(self, contents: Contents) -> None:
        self._state.store(contents)

    def _restore(self, contents: Contents) -> None:
        self._set_state(ClassifierState.restore(contents, self._settings, self._lexicon))

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_fitted

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils  # only scikit-learn calls this

        return utils.Tags(
            estimator_type="classifier",
            target_tags=utils.TargetTags(required=True),
            classifier_tags=utils.ClassifierTags(),
            input_tags=utils.InputTags(one_d_array=True, two_d_array=False, string=True),
        )


def _is_one_text(texts: Any) -> bool:
    return type(texts) is list and len(texts) == 1 and type(texts[0]) is str


def _check_choice(topn: int, threshold: float) -> None:
    """The usual values pass at once: the general checks take as long as a short text."""
    if type(topn) is not int or topn < 1:
        check_int("topn", topn, -1)
        if topn == 0:
            raise SettingError("`topn` must be at least 1, or -1 for all labels; not 0")
    if type(threshold) is not float or not 0 <= threshold <= 1:
        check_number("threshold", threshold, 0, 1)
