"""The classifier's settings, and the rules that choose the automatic ones."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastlm._base.checks import check_number
from fastlm._base.errors import SettingError
from fastlm._base.settings import setting
from fastlm._native.classifier.records import OBJECTIVES, FeatureSpec
from fastlm.formats.fasttext import MAX_BUCKETS, MAX_N
from fastlm.models.word2vec.settings import MAX_NEGATIVE
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.labels.labelled_texts import LabelledTexts
from fastlm.text.tokenization.tokenizer import EDITION
from fastlm.training.settings import MAX_VECTOR_SIZE, TrainingSettings

HINGE_MARGIN = 4.0  # under SGD, with which the softmax of the scores is roughly calibrated

_EPOCHS_AND_RATE = {"tfidf": (7, 0.16), "mean": (25, 0.5)}  # for each weighting
_MIN_SGD_STEPS = 20_000  # few texts get more epochs,
_MAX_EPOCH_FACTOR = 4  # up to so many times the usual number
_MAX_SUMMED_OVA_RATE = 40  # at first, the gradients of all labels point the same way and add up
_MAX_LABELS_FOR_OVA_BY_SGD = 1024
_HIDDEN_SIZE = 256
_SVM_EPOCHS = 2

_WORD_NGRAM_WEIGHT = 0.5  # an n-gram repeats much of what its words tell
_ONE_LENGTH_NORM = 1.0  # of character n-grams that all have the same length
# Among many labels of fewer texts than these, both weigh less: most matches are then by chance.
_MANY_LABELS = 32
_TEXTS_FOR_WORD_NGRAMS, _TEXTS_FOR_ONE_LENGTH = 32, 8
_NGRAM_LENGTH = 4
_LONG_TEXT = 40  # tokens
_MAX_UNKNOWN_BYTES = 0.3  # as a fraction of the text
MAX_WORD_BYTES = 24  # on average, in a text with spaces
_MAX_UNSPACED_TEXTS = 0.01
_SAMPLED_TEXTS = 1000


def _check_class_weight(value: object) -> None:
    if not isinstance(value, Mapping):
        if not isinstance(value, str) or value != "balanced":
            raise SettingError(
                f'`class_weight` must be "balanced" or a dict of weights, not {value!r:.60}'
            )
        return
    for weight in value.values():
        check_number("class_weight", weight, 0)


@dataclass(kw_only=True, eq=False)
class ClassifierSettings(TrainingSettings):
    objective: str | None = setting(
        None,
        "The loss: softmax, hierarchical softmax, negative sampling, or one versus all (ova) for "
        "multi-label texts. With TF-IDF and no hidden layer, which is the default, softmax and ova "
        "both train a linear SVM by the squared hinge loss, and differ in their probabilities.",
        choices=OBJECTIVES,
        if_none="ova if texts have several labels, and otherwise softmax",
    )
    multilabel: bool | None = setting(
        None,
        "Predict every label that is likely enough, and not only the likeliest.",
        if_none="on if any training text has several labels",
    )
    weighting: str = setting(
        "tfidf",
        "Weight a text's features by TF-IDF, or take their plain mean as fastText does.",
        choices=_EPOCHS_AND_RATE,
    )
    fold: bool = setting(
        True,
        "Fold case and spelling as the words tokeniser does, and split off punctuation marks.",
    )
    vector_size: int | None = setting(
        None,
        "The size of the hidden layer. Without one, each feature has a score for each label.",
        low=1,
        high=MAX_VECTOR_SIZE,
        if_none="none, unless the objective needs one",
    )
    epochs: int | None = setting(
        None,
        "The number of passes over the data or, for the SVM, of rounds of its solver.",
        low=1,
        if_none="chosen for the data",
    )
    learning_rate: float | None = setting(
        None,
        "Train by SGD from this learning rate, which decays linearly to 0.",
        positive=True,
        if_none="none for the SVM, whose solver needs none, and otherwise chosen for the data",
    )
    word_ngrams: int = setting(2, "The length of the longest word n-gram.", low=1, high=MAX_N)
    min_n: int | None = setting(
        None,
        "The length of the shortest character n-gram.",
        high=MAX_N,
        if_none="chosen for the data, or 1 if the longest is given",
    )
    max_n: int | None = setting(
        None,
        "The length of the longest character n-gram; 0 for none.",
        high=MAX_N,
        if_none="4, or none for long texts of common words",
    )
    buckets: int = setting(
        8_000_000,
        "The number of hash buckets for n-grams. Only those that occur take memory.",
        high=MAX_BUCKETS,
    )
    negative: int = setting(
        5, "The labels that negative sampling draws for each text.", low=1, high=MAX_NEGATIVE
    )
    class_weight: str | Mapping[Any, float] | None = setting(
        None,
        "With balanced, every label counts as much as any other, however rare it is. In Python it "
        "may also be a dict of labels' weights, in which one that is missing has 1.",
        check=_check_class_weight,
    )

    def _check(self) -> None:
        super()._check()
        if 0 < (_NGRAM_LENGTH if self.max_n is None else self.max_n) < (self.min_n or 0):
            raise SettingError(f"`max_n` must be 0, or at least `min_n`, which is {self.min_n}")


def feature_spec(settings: ClassifierSettings, data: LabelledTexts | None = None) -> FeatureSpec:
    """`settings` must have their automatic values chosen."""
    buckets = settings.buckets if settings.max_n or settings.word_ngrams > 1 else 0
    numbers = settings.min_n or 0, settings.max_n or 0, settings.word_ngrams, buckets
    min_n, max_n, word_ngrams, buckets = map(int, numbers)
    spec = FeatureSpec(min_n, max_n, word_ngrams, buckets, bool(settings.fold), False, EDITION)
    if not is_svm(settings):
        return spec

    def support(enough_texts: int) -> float:
        if data is None or len(data.classes) < _MANY_LABELS:
            return 1
        return math.sqrt(min(1, len(data.ids) / len(data.classes) / enough_texts))

    weight = _WORD_NGRAM_WEIGHT * support(_TEXTS_FOR_WORD_NGRAMS)
    norm = _ONE_LENGTH_NORM * support(_TEXTS_FOR_ONE_LENGTH)
    if spec.min_n < spec.max_n:
        norm = spec.character_norm
    return spec._replace(word_ngram_weight=weight, character_norm=norm)


def resolve_settings(
    settings: ClassifierSettings, data: LabelledTexts, pretrained_size: int | None = None
) -> ClassifierSettings:
    """Choose the automatic values. `vector_size` and `learning_rate` stay None if not needed."""
    is_multilabel = len(data.ids) > len(data.corpus)
    size = settings.vector_size or pretrained_size
    if settings.objective in ("hierarchical", "negative"):
        size = size or _HIDDEN_SIZE
    settings = replace(settings, vector_size=size)
    suits_ova = is_svm(settings) or len(data.classes) <= _MAX_LABELS_FOR_OVA_BY_SGD
    objective = settings.objective or ("ova" if is_multilabel and suits_ova else "softmax")
    multilabel = is_multilabel if settings.multilabel is None else bool(settings.multilabel)
    min_n, max_n = _ngram_lengths(settings, data.corpus)
    settings = replace(
        settings, objective=objective, multilabel=multilabel, min_n=min_n, max_n=max_n
    )
    if is_svm(settings):
        return replace(settings, epochs=settings.epochs or _SVM_EPOCHS)

    epochs, rate = _EPOCHS_AND_RATE[settings.weighting]
    epochs = max(epochs, min(_MAX_EPOCH_FACTOR * epochs, _MIN_SGD_STEPS // len(data.corpus)))
    if objective == "ova" and size and settings.weighting == "tfidf":
        rate = min(rate / 2, _MAX_SUMMED_OVA_RATE / len(data.classes))
    return replace(
        settings, epochs=settings.epochs or epochs, learning_rate=settings.learning_rate or rate
    )


def uses_hinge_loss(settings: ClassifierSettings) -> bool:
    """A linear model on TF-IDF does better as an SVM than with the log loss."""
    return settings.weighting == "tfidf" and settings.vector_size is None


def is_svm(settings: ClassifierSettings) -> bool:
    """Say if the dual solver trains the model. A learning rate asks for SGD."""
    return uses_hinge_loss(settings) and settings.learning_rate is None


def _ngram_lengths(settings: ClassifierSettings, corpus: Corpus) -> tuple[int, int]:
    """Character n-grams stand in for unknown words. Beside many known ones, they only add noise."""
    min_n, max_n = settings.min_n, settings.max_n
    if min_n is not None or max_n is not None or not is_svm(settings) or _lacks_words(corpus):
        return 1 if min_n is None else min_n, _NGRAM_LENGTH if max_n is None else max_n
    is_long = corpus.token_count >= _LONG_TEXT * len(corpus)
    return (0, 0) if is_long else (_NGRAM_LENGTH, _NGRAM_LENGTH)


def _lacks_words(corpus: Corpus) -> bool:
    """Say if many of a new text's words will be unknown, or some texts have no spaces."""
    words = corpus.vocabulary
    lengths = np.diff(words.offsets)
    # By the Good-Turing estimate, new words are as frequent as those that occurred once.
    if lengths[words.counts == 1].sum() > _MAX_UNKNOWN_BYTES * (lengths @ words.counts):
        return True
    starts, ends = corpus.offsets[:-1], corpus.offsets[1:]
    step = 1 + len(corpus) // _SAMPLED_TEXTS
    tokens = [corpus.ids[i:j] for i, j in zip(starts[::step], ends[::step], strict=True)]
    texts = np.repeat(np.arange(len(tokens)), list(map(len, tokens)))
    excess = np.bincount(texts, lengths[np.concatenate(tokens)] - MAX_WORD_BYTES)
    return bool(np.count_nonzero(excess > 0) > _MAX_UNSPACED_TEXTS * len(tokens))
