"""The `Classifier` class: the public interface to the rest of this package."""

import warnings
from collections.abc import Collection
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int32s, Int64s, row_ids
from fastlm._base.checks import check_flag, check_int
from fastlm._base.errors import DivergenceError, InputError, SettingError, WrongTypeError
from fastlm._base.routing import RoutesMetadata
from fastlm._base.settings import document_settings
from fastlm._base.warning import UnsegmentedTextWarning
from fastlm._native.classifier.feature_rows import PermutedRows
from fastlm.formats.fasttext import FastTextFile, QuantisedMatrix, open_fasttext, write_fasttext
from fastlm.io.container import Contents, container_kind
from fastlm.io.files import PathLike, display_name
from fastlm.io.output_formats import FASTTEXT, FASTTEXT_QUANTISED, choose_format
from fastlm.io.saved import mapped_file
from fastlm.models.classifier import compression, continuation, fasttext_file
from fastlm.models.classifier.explanation import explain
from fastlm.models.classifier.prediction import Predictor, check_limits
from fastlm.models.classifier.scores import ClassifierScores, find_labels, score_predictions
from fastlm.models.classifier.settings import ClassifierSettings, is_svm, resolve_settings
from fastlm.models.classifier.state import DEFLATED, ClassifierState
from fastlm.models.classifier.svm_run import SvmRun
from fastlm.models.classifier.training import ClassifierJob, resume_job, start_job, update_job
from fastlm.models.classifier.weighting import (
    check_sample_weight,
    class_weight_of_json,
    class_weight_to_json,
    text_weights,
)
from fastlm.models.fasttext.header import clamped_settings
from fastlm.text.corpora.default_tokenizer import ASCII_SPACES
from fastlm.text.labels.fasttext_lines import PREFIX
from fastlm.text.labels.label_ids import Labels
from fastlm.text.labels.label_names import LabelFormat
from fastlm.text.labels.labelled_texts import LabelledTexts, read_labelled
from fastlm.text.sources.fields import Column, Field
from fastlm.text.sources.reader import Source
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike
from fastlm.training.epochs import Epoch
from fastlm.training.loop import Callback, Hooks, train
from fastlm.training.model import TrainableModel
from fastlm.training.weights import check_pretrained
from fastlm.vectors.compression.deflate import inflate
from fastlm.vectors.word_vectors import WordVectors

Model = TypeVar("Model", bound="Classifier")

_NGRAM_SETTINGS = ("word_ngrams", "min_n", "max_n", "buckets")
_FASTTEXT_SETTINGS: dict[str, Any] = {
    "objective": "softmax",
    "multilabel": False,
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


class _SourceFormat(NamedTuple):
    """Where a source has its texts and their labels."""

    text_field: Field | None
    label_field: Column | None
    label_prefix: str
    label_separator: str | None
    exact_labels: bool
    encoding: str


@document_settings
@dataclass(kw_only=True, eq=False)
class Classifier(
    ClassifierSettings, TrainableModel[ClassifierSettings, ClassifierState], RoutesMetadata
):
    """A linear text classifier on words, word n-grams and character n-grams.

    By default it is a linear SVM on hashed TF-IDF features, with calibrated probabilities.
    `Classifier.classic` gives the model of fastText (Joulin et al., 2016), whose files it also
    reads and writes. It is a scikit-learn classifier of texts.

    Raises:
        SettingError: if a setting is unknown or out of range.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> texts = ["a late goal", "rates rose", "the match was a draw", "shares fell"]
        >>> model = fastlm.Classifier().fit(texts, ["sport", "money", "sport", "money"])
        >>> model.predict(["what a goal", "rates fell"]).tolist()
        ['sport', 'money']
    """

    kind = "classifier"
    _mmap = "on request"
    _estimator_type = "classifier"  # for scikit-learn before 1.6
    _settings_type = ClassifierSettings
    _fixed_by_fit = (
        "objective",
        "multilabel",
        "weighting",
        "fold",
        "vector_size",
        *_NGRAM_SETTINGS,
    )
    _missing_settings: ClassVar[dict[str, Any]] = {"multilabel": False}
    _cached_predictor = cast(Predictor | None, None)
    _cached_vectors = cast(WordVectors | None, None)

    @classmethod
    def classic(cls: type[Model], **settings: Any) -> Model:
        """Make a classifier with fastText's default settings.

        Args:
            **settings: any of the constructor's, to change.

        Returns:
            An unfitted model, which `save_fasttext` can write once it is fitted.
        """
        return cls(**_FASTTEXT_SETTINGS | settings)

    # Training

    def fit(
        self: Model,
        source: Source | LabelledTexts,
        labels: Any = None,
        sample_weight: Any = None,
        *,
        text_field: Field | None = None,
        label_field: Column | None = None,
        label_prefix: str = PREFIX,
        label_separator: str | None = None,
        exact_labels: bool = False,
        encoding: str = "utf-8",
        pretrained: WordVectors | None = None,
        callbacks: Collection[Callback] = (),
        checkpoint: PathLike | None = None,
        progress: bool = False,
    ) -> Model:
        """Train from the start. After Ctrl-C, the model keeps what it has learnt.

        Args:
            source: lines such as "__label__spam Buy now", a table, or just texts, in files or in
                memory; or a folder with a folder for each class.
            labels: for just texts, a label or a list of labels for each.
            sample_weight: a weight for each text. One of 2 counts as two such texts.
            text_field: the texts' heading, JSON key or column number from 1, or a list of those to
                join. By default, "text".
            label_field: the labels' heading, JSON key or column number. By default, "label".
            label_prefix: what marks a word of a line as a label.
            label_separator: what stands between several labels in one cell, such as a comma.
            exact_labels: take each label as it is written: merge no spellings, and split no cells.
            encoding: the encoding of the files.
            pretrained: vectors that the words' rows start from. All their words become features.
            callbacks: functions that are called with the model and its `Epoch` after each epoch.
            checkpoint: a file to save the model to after each epoch, for `resume`.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            InputError: if the source cannot be read, or has fewer than two different labels.
            SettingError: if `pretrained` does not match `vector_size`, or `checkpoint` holds
                another run.
            MemoryLimitError: if the weights do not fit in memory.
            DivergenceError: if `learning_rate` is too high. The model is left as it was.
        """
        hooks = Hooks(source, callbacks, checkpoint, progress, ())
        settings = self._settings
        source_format = _SourceFormat(
            text_field, label_field, label_prefix, label_separator, exact_labels, encoding
        )
        is_classic = self.tokenizer is None and self.weighting == "mean" and not self.fold
        tokenizer = ASCII_SPACES if is_classic else self.tokenizer
        data = self._read_labelled(source, labels, tokenizer, source_format, progress)
        data.check_trainable()
        weights = text_weights(sample_weight, data)
        if pretrained is not None:
            check_pretrained(pretrained, settings.vector_size)
        size = None if pretrained is None else pretrained.vector_size
        settings = resolve_settings(settings, data, size)
        if is_svm(settings):
            return self._solve(SvmRun(settings, data, weights), hooks)
        return self._train(start_job(settings, data, weights, pretrained), hooks)

    def resume(
        self: Model,
        source: Source | LabelledTexts,
        labels: Any = None,
        sample_weight: Any = None,
        *,
        text_field: Field | None = None,
        label_field: Column | None = None,
        label_prefix: str = PREFIX,
        label_separator: str | None = None,
        exact_labels: bool = False,
        encoding: str = "utf-8",
        callbacks: Collection[Callback] = (),
        checkpoint: PathLike | None = None,
        progress: bool = False,
    ) -> Model:
        """Train the epochs that an interrupted `fit` has left.

        Args:
            source: the same data that `fit` was given.
            labels: for just texts, the same labels.
            sample_weight: the same weights.
            text_field: the texts' heading, JSON key or column number from 1, or a list of those to
                join. By default, "text".
            label_field: the labels' heading, JSON key or column number. By default, "label".
            label_prefix: what marks a word of a line as a label.
            label_separator: what stands between several labels in one cell, such as a comma.
            exact_labels: take each label as it is written: merge no spellings, and split no cells.
            encoding: the encoding of the files.
            callbacks: functions that are called with the model and its `Epoch` after each epoch.
            checkpoint: a file to save the model to after each epoch.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            InputError: if the data differ, or the model is compressed or comes from fastText.
            NotFittedError: if training has not begun.
            DivergenceError: if `learning_rate` is too high. The model is left as it was.
        """
        hooks = Hooks(source, callbacks, checkpoint, progress, self.history)
        settings = self._settings
        source_format = _SourceFormat(
            text_field, label_field, label_prefix, label_separator, exact_labels, encoding
        )
        data = self._read_labelled(source, labels, self._state.tokenizer, source_format, progress)
        weights = text_weights(sample_weight, data)
        settings = continuation.resumed_settings(settings, data, weights, self._state)
        if not is_svm(settings):
            return self._train(resume_job(settings, data, weights, self._state), hooks)
        if len(self.history) >= cast(int, settings.epochs):
            return self
        run = SvmRun(settings, data, weights)
        run.replay(self._state.history)
        return self._solve(run, hooks)

    def update(
        self: Model,
        source: Source | LabelledTexts,
        labels: Any = None,
        sample_weight: Any = None,
        *,
        text_field: Field | None = None,
        label_field: Column | None = None,
        label_prefix: str = PREFIX,
        label_separator: str | None = None,
        exact_labels: bool = False,
        encoding: str = "utf-8",
        callbacks: Collection[Callback] = (),
        progress: bool = False,
    ) -> Model:
        """Learn from more texts, which may have new words and new labels.

        The earlier texts are not needed, though a `fit` on all of them is more accurate.

        Args:
            source: the new texts, in any form that `fit` takes.
            labels: for just texts, a label or a list of labels for each.
            sample_weight: a weight for each text. One of 2 counts as two such texts.
            text_field: the texts' heading, JSON key or column number from 1, or a list of those to
                join. By default, "text".
            label_field: the labels' heading, JSON key or column number. By default, "label".
            label_prefix: what marks a word of a line as a label.
            label_separator: what stands between several labels in one cell, such as a comma.
            exact_labels: take each label as it is written: merge no spellings, and split no cells.
            encoding: the encoding of the files.
            callbacks: functions that are called with the model and its `Epoch` after each epoch.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            InputError: if the source cannot be read, or has new labels for a hierarchical softmax.
            NotFittedError: if the model is not fitted.
            DivergenceError: if `learning_rate` is too high. The model is left as it was.
        """
        hooks = Hooks(source, callbacks, None, progress, ())
        settings = self._settings
        source_format = _SourceFormat(
            text_field, label_field, label_prefix, label_separator, exact_labels, encoding
        )
        old = self._state
        data = self._read_labelled(
            source, labels, old.tokenizer, source_format, progress, old.labels
        )
        data.check_has_tokens()
        data = continuation.with_old_classes(data, old)
        weights = text_weights(sample_weight, data)
        settings = continuation.updated_settings(settings, data, old)
        if is_svm(settings):
            return self._solve(SvmRun(settings, data, weights, old), hooks)
        return self._train(update_job(settings, data, weights, old), hooks)

    def _read_labelled(
        self,
        source: Any,
        labels: Any,
        tokenizer: Any,
        source_format: _SourceFormat,
        progress: bool,
        known: Collection[Any] = (),
    ) -> LabelledTexts:
        if isinstance(source, LabelledTexts):
            return source
        options = {"workers": self.workers, "progress": progress, **source_format._asdict()}
        with warnings.catch_warnings():
            if self.max_n != 0:  # character n-grams find the words inside a clause
                warnings.simplefilter("ignore", UnsegmentedTextWarning)
            return read_labelled(source, labels, tokenizer=tokenizer, known=known, **options)

    def _solve(self: Model, run: SvmRun, hooks: Hooks) -> Model:
        """Train SVMs. While they train, the model has its old state, or that of the last epoch."""
        earlier = copy(self)
        epochs = cast(int, run.state.settings.epochs)

        def after_epoch(epoch: Epoch) -> int:
            if hooks.callbacks or hooks.checkpoint is not None:
                self._set_state(run.result(), earlier)
                hooks.after_epoch(self, epoch)
            return self.epochs or epochs

        try:
            train(run.state, run.job, epochs, after_epoch, hooks.progress)
        except KeyboardInterrupt:
            self._set_state(run.result(), earlier)
            raise
        self._set_state(run.result(), earlier)
        return self

    def _train(self: Model, job: ClassifierJob, hooks: Hooks) -> Model:
        """Train the job's state, and keep it unless it diverges.

        Training permutes the input rows for locality. While it does, the model has its old state.
        """
        state = job.state
        rows = PermutedRows(state.padded_weights[0], job.sharded.positions)
        earlier = copy(self)
        epochs = cast(int, state.settings.epochs)
        has_diverged = False

        def after_epoch(epoch: Epoch) -> int:
            if hooks.callbacks or hooks.checkpoint is not None:
                rows.restore_order()
                self._set_state(state, earlier)
                hooks.after_epoch(self, epoch)
                self._roll_back(earlier)
                rows.permute()
            return self.epochs or epochs

        try:
            train(state, job, epochs, after_epoch, hooks.progress)
        except DivergenceError:
            has_diverged = True
            raise
        finally:
            try:
                rows.restore_order()
            finally:  # a Ctrl-C during that call is raised as it returns
                if rows.is_in_order and not has_diverged:
                    self._set_state(state, earlier)
                else:
                    self._roll_back(earlier)
        return self

    # Prediction

    def predict(self, texts: Any) -> Any:
        """Return the likeliest label of each text or, from a multi-label model, a list of labels.

        That list has every label above the model's threshold, or else the likeliest alone.

        Args:
            texts: one string; or strings, lists of tokens or a `Corpus`.

        Returns:
            An array with a result for each text, or one result for one string. A blank text has no
            label: an empty list, or None. In an array of strings that is "", and in one of integers
            -1, or one less than the least label if that is negative.

        Raises:
            NotFittedError: if the model is not fitted.
            WrongTypeError: if `texts` is a path or a table of several columns.
        """
        predictor = self._predictor()
        ranking = predictor.rank(texts, None, None, self.workers)
        if not isinstance(texts, str):
            return predictor.labels(ranking)
        [labels] = ranking.labels(predictor.names)
        if predictor.is_multilabel:
            return labels
        return labels[0] if labels else None

    def predict_top(
        self, texts: Any, topn: int | None = None, threshold: float | None = None
    ) -> tuple[Any, Any]:
        """Return the likeliest labels of each text and their probabilities, as lists.

        Without `topn` and `threshold`, the labels are those of `predict`. A blank text has none.

        Args:
            texts: one string; or strings, lists of tokens or a `Corpus`.
            topn: the maximum number of labels for each text, or -1 for all. By default it is 1, or
                all for a multi-label model.
            threshold: the minimum probability of a label. With `topn`, it is 0 by default.

        Returns:
            `(labels, probabilities)`, each with a list for each text, best first. For one string,
            they are just its two lists.

        Raises:
            SettingError: if `topn` or `threshold` is out of range.
            NotFittedError: if the model is not fitted.
        """
        predictor = self._predictor()
        ranking = predictor.rank(texts, topn, threshold, self.workers)
        labels = ranking.labels(predictor.names)
        probabilities = ranking.probabilities()
        return (labels[0], probabilities[0]) if isinstance(texts, str) else (labels, probabilities)

    def rank(
        self, texts: Any, topn: int | None = None, threshold: float | None = None
    ) -> tuple[Int32s, Float32s]:
        """Return the likeliest labels of each text and their probabilities, as arrays.

        Args:
            texts: one string; or strings, lists of tokens or a `Corpus`.
            topn, threshold: as for `predict_top`.

        Returns:
            `(indices, probabilities)`, each with a row for each text, best first. The indices point
            into `classes_`, and -1 pads a row that has fewer labels, or fills that of a blank text.

        Raises:
            SettingError: if `topn` or `threshold` is out of range.
            NotFittedError: if the model is not fitted.
        """
        return self._predictor().rank(texts, topn, threshold, self.workers).arrays()

    def predict_proba(self, texts: Any) -> Float32s:
        """Return the probability of every label for each text.

        Args:
            texts: one string; or strings, lists of tokens or a `Corpus`.

        Returns:
            A row for each text, or one vector for one string, with a column for each of `classes_`.
            Under the objectives "ova" and "negative", a row need not sum to 1.

        Raises:
            NotFittedError: if the model is not fitted.
        """
        return self._predictor().probabilities(texts, self.workers)

    def decision_function(self, texts: Any) -> Float32s:
        """Return the scores that the probabilities are the softmax or the sigmoids of.

        Args:
            texts: one string; or strings, lists of tokens or a `Corpus`.

        Returns:
            A row for each text, or one vector for one string, with a column for each of `classes_`.
            As in scikit-learn, two classes give one number for each text, which is above 0 for the
            second; but not in a multi-label model.

        Raises:
            NotFittedError: if the model is not fitted.
        """
        predictor = self._predictor()
        logits = predictor.logits(texts, self.workers)
        is_binary = len(predictor.names) == 2 and not predictor.is_multilabel
        return logits[..., 1] - logits[..., 0] if is_binary else logits

    def explain(self, text: str, label: Any = None, topn: int = 10) -> list[tuple[str, float]]:
        """List the words that moved a prediction most.

        Args:
            text: one string.
            label: the label to explain. By default, the likeliest.
            topn: the maximum number of words, or -1 for all.

        Returns:
            Pairs of a word, in lower case, and how much it adds to the label's log odds. That is
            negative if it speaks against the label. The largest effect comes first.

        Raises:
            WrongTypeError: if `text` is not a string.
            SettingError: if the model has no such `label`, or `topn` is out of range.
            NotFittedError: if the model is not fitted.
        """
        if not isinstance(text, str):
            raise WrongTypeError(f"`explain` takes one string, not {type(text).__name__}")
        check_limits(topn, None)
        predictor = self._predictor()
        if label is None:
            index = int(predictor.logits(text, self.workers).argmax())
        elif (index := int(find_labels([label], predictor.names)[0])) < 0:
            raise SettingError(f"the model has no `label` {label!r}: see `classes_`")
        words = explain(text, lambda texts: predictor.log_odds(texts, index, self.workers))
        return words if topn == -1 else words[:topn]

    def text_vectors(self, texts: Any) -> Float32s:
        """Return the hidden vector of each text: the weighted sum of its input rows.

        Args:
            texts: one string; or strings, lists of tokens or a `Corpus`.

        Returns:
            A row for each text, or one vector for one string. Without a hidden layer, it has the
            scores of `classes_`.

        Raises:
            NotFittedError: if the model is not fitted.
        """
        return self._predictor().vectors(texts, self.workers)

    def _predictor(self) -> Predictor:
        if self._cached_predictor is None:
            self._cached_predictor = Predictor(self._state)
        return self._cached_predictor

    def _clear_caches(self) -> None:
        self._cached_predictor = self._cached_vectors = None

    # Evaluation

    def score(
        self,
        texts: Any,
        labels: Any,
        sample_weight: Any = None,
        *,
        label_separator: str | None = None,
        exact_labels: bool = False,
    ) -> float:
        """Return the accuracy: the fraction of texts whose likeliest label is a true one.

        Args:
            texts: strings, lists of tokens or a `Corpus`. A blank one counts as a miss.
            labels: a label or a list of labels for each. An unknown label counts as a miss.
            sample_weight: a weight for each text.
            label_separator: what stands between several labels in one cell, such as a comma.
            exact_labels: take each label as it is written: merge no spellings, and split no cells.

        Returns:
            A number from 0 to 1.

        Raises:
            InputError: if there are no texts, or the numbers of texts, labels and weights differ.
        """
        classes = self.classes_.tolist()
        truth = Labels.of(labels, LabelFormat(PREFIX, label_separator, exact_labels, classes))
        best = self.rank(texts, 1)[0][:, 0]
        if len(best) != len(truth.offsets) - 1 or not len(best):
            raise InputError(f"there are {len(best):,} texts and {len(truth.offsets) - 1:,} labels")
        weights = check_sample_weight(sample_weight, len(best))
        true = find_labels(truth.classes, classes)[truth.ids]
        text_of_label = row_ids(truth.offsets)
        is_hit = (true == best[text_of_label]) & (true >= 0)
        hits = np.bincount(text_of_label, is_hit, len(best))
        return float(np.average(hits, weights=weights))

    def evaluate(
        self,
        source: Source,
        labels: Any = None,
        *,
        topn: int | None = None,
        threshold: float | None = None,
        text_field: Field | None = None,
        label_field: Column | None = None,
        label_prefix: str = PREFIX,
        label_separator: str | None = None,
        exact_labels: bool = False,
        encoding: str = "utf-8",
        progress: bool = False,
    ) -> ClassifierScores:
        """Measure the precision, recall and F1 of `predict_top` on labelled texts.

        A true label that the model does not know counts as a miss.

        Args:
            source: labelled lines, a table or just texts, as for `fit`.
            labels: for just texts, a label or a list of labels for each.
            topn, threshold: as for `predict_top`.
            text_field: the texts' heading, JSON key or column number from 1, or a list of those to
                join. By default, "text".
            label_field: the labels' heading, JSON key or column number. By default, "label".
            label_prefix: what marks a word of a line as a label.
            label_separator: what stands between several labels in one cell, such as a comma.
            exact_labels: take each label as it is written: merge no spellings, and split no cells.
            encoding: the encoding of the files.
            progress: show a progress bar on stderr while reading.

        Returns:
            The scores over all labels and for each, and the confusions.

        Raises:
            InputError: if the source cannot be read, or the model knows none of its labels.
            SettingError: if `topn` or `threshold` is out of range.
        """
        check_limits(topn, threshold)
        source_format = _SourceFormat(
            text_field, label_field, label_prefix, label_separator, exact_labels, encoding
        )
        tokenizer = self._state.tokenizer
        classes = self.classes_.tolist()
        data = self._read_labelled(source, labels, tokenizer, source_format, progress, classes)
        truth = Labels(data.classes, data.ids, data.offsets)
        predicted, _ = self.rank(data.corpus, topn, threshold)
        return score_predictions(truth, predicted, classes, label_prefix)

    # What was learnt

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted."""
        return self._state.classes

    @property
    def label_counts(self) -> Int64s:
        """How many training texts had each of `classes_`."""
        return self._state.label_counts[self._state.label_of_class]

    @property
    def input_weights(self) -> Float32s:
        """The input matrix: a row for each word, and then for each bucket that is in use."""
        return self._state.dense_inputs()

    @property
    def output_weights(self) -> Float32s:
        """The output matrix: a row for each label, as the scores have them, or each tree node."""
        return fasttext_file.output_rows(self._state)

    @property
    def vectors(self) -> WordVectors:
        """The word vectors: the mean of a word's row and those of its character n-grams."""
        if self._cached_vectors is None:
            table = self._state.vector_table()
            self._cached_vectors = WordVectors._of_table(table, self._state.tokenizer)
        return self._cached_vectors

    # Compression

    @property
    def is_quantised(self) -> bool:
        """Whether the input matrix has been compressed or product-quantised."""
        inputs = self._state.inputs
        return isinstance(inputs, QuantisedMatrix) or getattr(inputs, "is_compressed", False)

    def compress(self: Model, size: int | str) -> Model:
        """Prune and quantise a copy of the model, so that its saved file is within a size.

        Args:
            size: bytes, or a size such as "2MB". A kB is 1,000 bytes.

        Returns:
            A new model.

        Raises:
            SettingError: if `size` is malformed, or too small for this model.
        """
        size = compression.parse_size(size)
        return self._with_state(compression.compressed(self._state, size, self.seed, self.workers))

    def quantise(
        self: Model, *, rows: int | None = None, width: int = 2, with_norms: bool = False
    ) -> Model:
        """Product-quantise a copy of the model, as fastText's `quantize` does.

        Args:
            rows: the maximum number of input rows to keep (fastText's `cutoff`). By default, all.
            width: the number of values that one byte encodes (`dsub`).
            with_norms: quantise each row's norm separately, in one more byte (`qnorm`).

        Returns:
            A new model.

        Raises:
            SettingError: if `rows` or `width` is below 1.
        """
        if rows is not None:
            check_int("rows", rows, 1)
        check_flag("with_norms", with_norms)
        state = compression.quantised(self._state, rows, width, with_norms, self.seed, self.workers)
        return self._with_state(state)

    def _with_state(self: Model, state: ClassifierState) -> Model:
        model = replace(self)
        model._set_state(state)
        return model

    # Files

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

        Args:
            path: the file to read.
            mmap: memory-map the weights. Processes then share them, and a pickle names the file.
            verify: check the checksums. By default, they are checked unless `mmap` is set.
            tokenizer: the custom tokeniser that it was trained with, since files contain no code.
            label_prefix: what to remove from the labels of a fastText file.

        Returns:
            The fitted model.

        Raises:
            InputError: if the file is damaged, or holds no classifier.
            OSError: if the file cannot be read.
        """
        check_flag("mmap", mmap)
        if container_kind(path) is None:
            return cls._of_fasttext(open_fasttext(path), path, tokenizer, label_prefix, mmap)
        model = super().load(path, tokenizer=tokenizer, mmap=mmap, verify=verify)
        return model._mapped_from(path, label_prefix) if mmap else model

    @classmethod
    def _of_fasttext(
        cls: type[Model],
        file: FastTextFile,
        path: PathLike,
        tokenizer: TokenizerLike | None = None,
        label_prefix: str = PREFIX,
        mmap: bool = False,
    ) -> Model:
        name = display_name(path)
        if file.header.model != "supervised":
            raise InputError(f"{name} holds no classifier: try fastlm.load")
        model = cls.classic(**clamped_settings(file.header, cls), tokenizer=tokenizer)
        model._set_state(
            fasttext_file.file_to_state(file, name, model._settings, tokenizer, label_prefix, mmap)
        )
        return model._mapped_from(path, label_prefix) if mmap else model

    def _mapped_from(self: Model, path: PathLike, label_prefix: str) -> Model:
        """Note the file that the weights are mapped from, so that a pickle need only name it."""
        self._state.mapped_file = mapped_file(path, label_prefix=label_prefix)
        return self

    def save_fasttext(self, path: PathLike) -> None:
        """Write a file on which fastText gives the same predictions.

        Args:
            path: the file to write: a .bin, or an .ftz, for which the model is quantised.

        Raises:
            SettingError: if the model is multi-label, has stop words, or has not the `classic`
                weighting, folding and tokeniser; or if the name is that of another format.
            InputError: if a word or a label contains a NUL, or two labels would become one.
            OSError: if the file cannot be written.
        """
        chosen = choose_format(path, FASTTEXT, FASTTEXT_QUANTISED)
        self._check_fasttext()
        needs_quantising = chosen is FASTTEXT_QUANTISED and not self.is_quantised
        write_fasttext(path, (self.quantise() if needs_quantising else self)._to_fasttext())

    def _to_fasttext(self) -> FastTextFile:
        self._state.require_finite()
        self._check_fasttext()
        return fasttext_file.state_to_file(self._state)

    def _check_fasttext(self) -> None:
        """Refuse settings that fastText lacks. This also works before training."""
        if self._is_fitted:
            fasttext_file.check_exportable(self._state.settings, self._state.tokenizer)
        else:
            fasttext_file.check_exportable(self._settings, Tokenizer.of(self.tokenizer))

    def _pickled_file(self) -> bytes | tuple[Any, ...] | None:
        mapped = self._current_state and self._current_state.mapped_file
        return tuple(mapped) if mapped else super()._pickled_file()

    def _store(self, contents: Contents) -> None:
        contents.facts["settings"]["class_weight"] = class_weight_to_json(self.class_weight)
        self._state.store(contents)

    @classmethod
    def _from_contents(cls: type[Model], contents: Contents, tokenizer: Any) -> Model:
        inflate(contents, DEFLATED)
        settings = contents.facts["settings"]
        settings["class_weight"] = class_weight_of_json(settings.get("class_weight"))
        return super()._from_contents(contents, tokenizer)

    def _restore(self, contents: Contents) -> None:
        self._set_state(ClassifierState.restore(contents, self._settings, self._lexicon))

    # scikit-learn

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
