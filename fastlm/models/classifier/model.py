"""The classifier as users see it: a front on its settings, its state and the loop."""

import json
import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

from fastlm._base.checks import check_flag, check_int
from fastlm._base.errors import InputError
from fastlm._base.threads import count_threads
from fastlm.formats import fasttext as fasttext_file
from fastlm.formats.fasttext import FastTextFile
from fastlm.io.container import Contents, container_kind, open_container
from fastlm.io.files import PathLike, display_name, local_name, open_bytes
from fastlm.models.classifier import compression
from fastlm.models.classifier import conversion as exchange
from fastlm.models.classifier.fitted import FittedClassifier, Form
from fastlm.models.classifier.network import Network
from fastlm.models.classifier.run import run
from fastlm.models.classifier.settings import ClassifierSettings
from fastlm.models.classifier.state import ClassifierState
from fastlm.text.labels.fasttext_lines import PREFIX
from fastlm.text.labels.reader import Labelled
from fastlm.text.sources.reader import Source
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike
from fastlm.training.epochs import Epoch
from fastlm.training.hooks import Callback, Hooks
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


@dataclass(kw_only=True, eq=False)
class Classifier(FittedClassifier):
    """Labels a text by the sum of the rows of its words, word n-grams and character n-grams.

    A setting of None follows from the data.

    Args:
        objective: "softmax", "hierarchical", "negative", or "ova" (one versus all), which is
            automatic where texts have several labels.
        weighting: "tfidf" weighs rare features more. "mean" is fastText's plain mean.
        fold: lower-case the text, and make each punctuation mark a word.
        vector_size: of the hidden layer. None needs none: a row holds a score for each label.
        epochs: passes over the data.
        learning_rate: the size of the first step. It falls evenly to 0.
        word_ngrams: the longest run of words that is a feature.
        min_n, max_n: the lengths of character n-grams. A `max_n` of 0 turns them off.
        buckets: n-grams are hashed into so many. Only those that occur take memory.
        negative: the labels that negative sampling draws for each text.
        seed: with one worker, the same seed gives the same bits.
    """

    kind = "classifier"
    _estimator_type = "classifier"  # for scikit-learn before 1.6
    _settings_type = ClassifierSettings
    _fixed_by_fit: ClassVar[tuple[str, ...]] = (
        *("objective", "weighting", "fold", "vector_size"),
        *("word_ngrams", "min_n", "max_n", "buckets"),
    )

    objective: str | None = None
    weighting: str = "tfidf"
    fold: bool = True
    vector_size: int | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    word_ngrams: int = 2
    min_n: int = 1
    max_n: int = 4
    buckets: int = 8_000_000
    negative: int = 5
    seed: int = 1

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
        hooks, settings = Hooks(source, callbacks, checkpoint, progress), self.settings
        form = Form(text_field, label_field, label_prefix, encoding)
        data = self._read_labelled(source, labels, self.tokenizer, form, progress)
        data.require_choice()
        run(self, *ClassifierState.start(settings, data, pretrained), hooks)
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
        hooks, settings = Hooks(source, callbacks, checkpoint, progress), self.settings
        form = Form(text_field, label_field, label_prefix, encoding)
        data = self._read_labelled(source, labels, self.state.tokenizer, form, progress)
        run(self, *self.state.resumed(settings, data), hooks)
        return self

    @property
    def history(self) -> list[Epoch]:
        """An entry for each epoch since `fit`."""
        return list(self._state.history) if self._state else []

    def compress(self: Model, size: int | str) -> Model:
        """Return a pruned and quantised model whose file is within a size such as "2MB"."""
        state, budget = self.state, compression.parse_size(size)
        state.tokenizer.store(other := Contents(self.kind))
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
        network, threads = self.state.network, count_threads(self.workers)
        return self._with(
            compression.quantised(network, rows, width, with_norms, self.seed, threads)
        )

    def _with(self: Model, network: Network) -> Model:
        model, state = replace(self), self.state
        model.adopt(ClassifierState(state.settings, state.tokenizer, network, state.history))
        return model

    def check_fasttext(self) -> None:
        """Name the settings, if any, that keep fastText from running the model."""
        tokenizer = self.state.tokenizer if self.is_fitted else Tokenizer.of(self.tokenizer)
        exchange.check_exportable(
            self.state.settings if self.is_fitted else self.settings, tokenizer
        )

    def to_fasttext(self) -> FastTextFile:
        """Return the parts of the file that `save_fasttext` writes."""
        self.state.require_finite()
        self.check_fasttext()
        return exchange.file_of(self.state.network, self.state.settings)

    def save_fasttext(self, path: PathLike) -> None:
        """Write a .bin, or for a compressed model an .ftz, on which fastText predicts as we do."""
        fasttext_file.write_fasttext(path, self.to_fasttext())

    @classmethod
    def of_fasttext(
        cls: type[Model],
        file: FastTextFile,
        name: str,
        tokenizer: TokenizerLike | None = None,
        label_prefix: str = PREFIX,
        mapped: bool = False,
    ) -> Model:
        model = cls.classic(**exchange.settings_of(file.header), tokenizer=tokenizer)
        grams = model.settings.grams._replace(as_fasttext=True)
        network = exchange.network_of(file, name, grams, label_prefix, mapped)
        model.adopt(ClassifierState(model.settings, Tokenizer.of(tokenizer), network))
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
        check_flag("mmap", mmap)
        check_flag("verify", False if verify is None else verify)
        model = None
        if (kind := container_kind(path)) == cls.kind:
            with open_container(path, mapped=mmap, verify=verify) as contents:
                model = cls.restore(contents, tokenizer)
        elif kind is None:
            with open_bytes(path) as stream:
                if fasttext_file.starts_as_fasttext(stream.peek()):
                    file = fasttext_file.read_fasttext(stream, path)
                    if file.header.model == "supervised":
                        model = cls.of_fasttext(file, stream.name, tokenizer, label_prefix, mmap)
        if model is None:
            raise InputError(f"{display_name(path)} holds no classifier: try fastlm.load")
        if mmap and os.path.isfile(name := os.path.abspath(local_name(path))):
            model.state.origin = name, _version_of(name), tokenizer, label_prefix
        return model

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self._state is None or self._state.origin is None:
            return super().__reduce_ex__(protocol)
        return _map_again, (type(self), *self._state.origin), self.get_params()

    def _store(self, contents: Contents) -> None:
        self.state.store(contents)

    def _restore(self, contents: Contents) -> None:
        self.adopt(ClassifierState.restore(contents, self.settings, self.lexicon))

    def __sklearn_is_fitted__(self) -> bool:
        return self.is_fitted

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils  # only scikit-learn calls this

        return utils.Tags(
            estimator_type="classifier",
            target_tags=utils.TargetTags(required=True),
            classifier_tags=utils.ClassifierTags(),
            input_tags=utils.InputTags(one_d_array=True, two_d_array=False, string=True),
        )


def _version_of(name: str) -> tuple[int, int]:
    return (status := os.stat(name)).st_size, status.st_mtime_ns


def _map_again(kind: Any, name: str, version: Any, tokenizer: Any, label_prefix: str) -> Any:
    if _version_of(name) != version:
        raise InputError(f"{name} has changed since the pickled model mapped it: load it again")
    return kind.load(name, mmap=True, tokenizer=tokenizer, label_prefix=label_prefix)
