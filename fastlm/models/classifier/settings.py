"""The classifier's settings, and the rules that choose the automatic ones."""

from dataclasses import dataclass, replace

from fastlm._base.errors import SettingError
from fastlm._base.settings import setting
from fastlm._native.classifier.records import OBJECTIVES, FeatureSpec
from fastlm.formats.fasttext import MAX_BUCKETS, MAX_N
from fastlm.models.word2vec.settings import MAX_NEGATIVE
from fastlm.text.labels.labelled_texts import LabelledTexts
from fastlm.text.tokenization.tokenizer import EDITION
from fastlm.training.settings import MAX_VECTOR_SIZE, TrainingSettings

_EPOCHS_AND_RATE = {"tfidf": (7, 0.16), "mean": (25, 0.5)}  # for each weighting
_MIN_SGD_STEPS = 20_000  # few texts get more epochs,
_MAX_EPOCH_FACTOR = 4  # up to so many times the usual number
_MAX_SUMMED_OVA_RATE = 40  # at first, the gradients of all labels point the same way and add up
_MAX_LABELS_WITHOUT_HIDDEN = 1024
_HIDDEN_SIZE = 256


@dataclass(kw_only=True, eq=False)
class ClassifierSettings(TrainingSettings):
    objective: str | None = setting(
        None,
        "The loss: softmax, hierarchical softmax, negative sampling, or one versus all (ova) for "
        "multi-label texts. With TF-IDF and no hidden layer, which is the default, softmax and ova "
        "both train a linear SVM by the squared hinge loss, and differ in their probabilities.",
        choices=OBJECTIVES,
        if_none="ova if texts have several labels out of at most 1,024, and otherwise softmax",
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
        if_none="none, unless the objective or the number of labels needs one",
    )
    epochs: int | None = setting(
        None, "The number of passes over the data.", low=1, if_none="chosen for the data"
    )
    learning_rate: float | None = setting(
        None,
        "The initial learning rate, which decays linearly to 0.",
        positive=True,
        if_none="chosen for the data",
    )
    word_ngrams: int = setting(2, "The length of the longest word n-gram.", low=1, high=MAX_N)
    min_n: int = setting(1, "The length of the shortest character n-gram.", high=MAX_N)
    max_n: int = setting(4, "The length of the longest character n-gram; 0 for none.", high=MAX_N)
    buckets: int = setting(
        8_000_000,
        "The number of hash buckets for n-grams. Only those that occur take memory.",
        high=MAX_BUCKETS,
    )
    negative: int = setting(
        5, "The labels that negative sampling draws for each text.", low=1, high=MAX_NEGATIVE
    )

    def _check(self) -> None:
        super()._check()
        if 0 < self.max_n < self.min_n:
            raise SettingError(f"`max_n` must be 0, or at least `min_n`, which is {self.min_n}")


def feature_spec(settings: ClassifierSettings) -> FeatureSpec:
    buckets = settings.buckets if settings.max_n or settings.word_ngrams > 1 else 0
    numbers = settings.min_n, settings.max_n, settings.word_ngrams, buckets
    return FeatureSpec._make([*map(int, numbers), bool(settings.fold), False, EDITION])


def resolve_settings(
    settings: ClassifierSettings, data: LabelledTexts, pretrained_size: int | None = None
) -> ClassifierSettings:
    """Choose the automatic values. `vector_size` stays None if no hidden layer is needed."""
    is_multilabel = len(data.ids) > len(data.corpus)
    has_many_labels = len(data.classes) > _MAX_LABELS_WITHOUT_HIDDEN
    automatic = "ova" if is_multilabel and not has_many_labels else "softmax"
    objective = settings.objective or automatic
    size = settings.vector_size or pretrained_size
    if has_many_labels or objective not in ("softmax", "ova"):
        size = size or _HIDDEN_SIZE
    multilabel = is_multilabel if settings.multilabel is None else bool(settings.multilabel)
    settings = replace(settings, objective=objective, multilabel=multilabel, vector_size=size)

    epochs, rate = _EPOCHS_AND_RATE[settings.weighting]
    epochs = max(epochs, min(_MAX_EPOCH_FACTOR * epochs, _MIN_SGD_STEPS // len(data.corpus)))
    if uses_hinge_loss(settings) and is_multilabel:
        rate /= 2  # lists of labels are seldom complete, so fit them less closely
    elif objective == "ova" and size and settings.weighting == "tfidf":
        rate = min(rate / 2, _MAX_SUMMED_OVA_RATE / len(data.classes))
    return replace(
        settings, epochs=settings.epochs or epochs, learning_rate=settings.learning_rate or rate
    )


def uses_hinge_loss(settings: ClassifierSettings) -> bool:
    """A linear model on TF-IDF does better as an SVM than with the log loss."""
    return settings.weighting == "tfidf" and settings.vector_size is None
