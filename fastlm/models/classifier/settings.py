"""What a user chose for a classifier, and the one rule for all that was left open."""

from dataclasses import dataclass, replace

from fastlm._base.errors import SettingError
from fastlm._base.memory import padded
from fastlm._base.settings import setting
from fastlm._native.classifier.records import OBJECTIVES, Grams
from fastlm.formats.fasttext import MAX_BUCKETS, MAX_N
from fastlm.models.word2vec.settings import MAX_NEGATIVE
from fastlm.text.labels.reader import Labelled
from fastlm.training.settings import MAX_VECTOR_SIZE, TrainingSettings

WEIGHTINGS = ("tfidf", "mean")

_MOST_DIRECT_LABELS = 1024
_HIDDEN_SIZE = 256
_LEAST_STEPS = 20_000  # few texts get more epochs
_WEIGHT_FLOATS = 1 << 27  # 512 MB: with TF-IDF, the most for words, and again for n-grams


@dataclass(kw_only=True, eq=False)
class ClassifierSettings(TrainingSettings):
    objective: str | None = setting(
        None,
        "The loss: softmax, hierarchical softmax, negative sampling, or one versus all (ova).",
        choices=OBJECTIVES,
        if_none="ova if texts have several labels, and otherwise softmax",
    )
    weighting: str = setting(
        "tfidf",
        "Weigh a text's features by TF-IDF, or take their plain mean as fastText does.",
        choices=WEIGHTINGS,
    )
    fold: bool = setting(True, "Lower-case the text, and make each punctuation mark a word.")
    vector_size: int | None = setting(
        None,
        "The size of the hidden layer. Without one, each feature holds a score for each label.",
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


def grams_of(settings: ClassifierSettings) -> Grams:
    buckets = settings.buckets if settings.max_n or settings.word_ngrams > 1 else 0
    numbers = settings.min_n, settings.max_n, settings.word_ngrams, buckets
    return Grams._make([*map(int, numbers), bool(settings.fold), False])


def resolve_settings(
    settings: ClassifierSettings, data: Labelled, pretrained_size: int | None = None
) -> ClassifierSettings:
    """Work out the automatic values. `vector_size` stays None if no hidden layer is needed."""
    texts, labels = len(data.corpus), len(data.classes)
    has_lists, size = len(data.ids) > texts, settings.vector_size or pretrained_size
    is_wide = labels > _MOST_DIRECT_LABELS
    objective = settings.objective or ("ova" if has_lists and not is_wide else "softmax")
    if is_wide or objective not in ("softmax", "ova"):
        size = size or _HIDDEN_SIZE
    shaped = replace(settings, objective=objective, vector_size=size)
    epochs, rate = (7, 0.16) if settings.weighting == "tfidf" else (25, 0.5)
    if has_margin(shaped) and has_lists:  # which are seldom complete, so fit them less closely
        rate /= 2
    elif objective == "ova" and size and settings.weighting == "tfidf":
        rate = min(rate / 2, 40 / labels)  # at first, all labels pull the hidden layer one way
    epochs = max(epochs, min(4 * epochs, _LEAST_STEPS // texts))
    return replace(
        shaped, epochs=settings.epochs or epochs, learning_rate=settings.learning_rate or rate
    )


def has_margin(settings: ClassifierSettings) -> bool:
    """Whether it learns as a linear SVM does, which does better there than the log loss."""
    return settings.weighting == "tfidf" and settings.vector_size is None


def most_rows(settings: ClassifierSettings, labels: int) -> int:
    """How many buckets may get a row, and unless `max_vocab` is set, how many words."""
    most = _WEIGHT_FLOATS // padded(settings.vector_size or labels)
    return most if settings.weighting == "tfidf" else 2**31
