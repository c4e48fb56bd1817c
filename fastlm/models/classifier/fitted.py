"""What a classifier does once it is trained."""

import warnings
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int32s, Int64s
from fastlm._base.checks import check_int, check_number
from fastlm._base.errors import InputError, SettingError
from fastlm._base.warning import warn
from fastlm.models.classifier.conversion import output_rows
from fastlm.models.classifier.prediction import Predictors
from fastlm.models.classifier.scores import ClassifierScores, find_labels, score_predictions
from fastlm.models.classifier.state import ClassifierState
from fastlm.text.labels.encoding import Labels, texts_of
from fastlm.text.labels.fasttext_lines import PREFIX
from fastlm.text.labels.reader import Labelled, read_labelled
from fastlm.text.model import TextModel
from fastlm.text.sources.reader import Source
from fastlm.text.tokenization.tokenizer import TokenizerLike
from fastlm.vectors.word_vectors import WordVectors


class Form(NamedTuple):
    """How a source holds its texts and their labels."""

    text_field: str | None
    label_field: str | None
    label_prefix: str
    encoding: str


@dataclass(kw_only=True, eq=False)
class FittedClassifier(TextModel):
    """The half of `Classifier` that predicts.

    `texts` are strings, lists of tokens or a `Corpus`. One string alone gives one result alone.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self.adopt(None)

    def adopt(self, state: ClassifierState | None, settings: object = None) -> None:
        """Show another state, which was fitted with some `settings`, or else with the model's."""
        self._state = state
        self._forget()
        self._adopt(state.lexicon if state else None, settings)

    @property
    def adopted(self) -> tuple[ClassifierState | None, object]:
        """What `adopt` needs to show the present state again."""
        return self._state, SimpleNamespace(**self._fitted_with)

    def _forget(self) -> None:
        """Drop what was derived from the weights."""
        self._predictors: Predictors | None = None
        self._vectors: WordVectors | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_predictors": None, "_vectors": None}

    @property
    def state(self) -> ClassifierState:
        """All that the model has learnt."""
        self._require_fitted()
        assert self._state is not None
        return self._state

    def _ready(self) -> Predictors:
        if self._predictors is None:
            self._predictors = Predictors(self.state.network, self.state.tokenizer)
        return self._predictors

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted."""
        return self.state.network.classes

    @property
    def label_counts(self) -> Int64s:
        """How many training texts had each of `classes_`."""
        return self.state.network.counts[np.argsort(self.state.network.places)]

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
        data = self._read_labelled(source, labels, self.state.tokenizer, form, progress)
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
            if self.settings.max_n:  # character n-grams find the words inside a clause
                warnings.filterwarnings("ignore", "this looks like .* without spaces")
            return read_labelled(source, labels, tokenizer=tokenizer, **options)

    @property
    def is_quantised(self) -> bool:
        """Whether the input rows are kept as codes."""
        return not isinstance(self.state.network.inputs, np.ndarray)

    @property
    def input_weights(self) -> Float32s:
        """The row of each word, and then of each bucket that has one."""
        return self.state.network.dense_inputs()

    @property
    def output_weights(self) -> Float32s:
        """The row of each label, the most frequent first, or of each node of fastText's tree."""
        return output_rows(self.state.network)

    @property
    def vectors(self) -> WordVectors:
        """The mean of each word's own row and those of its character n-grams."""
        if self._vectors is None:
            table = self.state.network.vector_table()
            self._vectors = WordVectors.of_table(table, self.state.tokenizer)
        return self._vectors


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
