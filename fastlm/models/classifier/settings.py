"""What a user chose for a classifier, and the one rule for all that was left open."""

from dataclasses import dataclass, replace

from fastlm._base.checks import check_choice, check_flag, check_int, check_positive
from fastlm._base.errors import SettingError
from fastlm._base.memory import padded
from fastlm._native.classifier.records import OBJECTIVES, Grams
from fastlm.formats.fasttext import MAX_BUCKETS, MAX_N
from fastlm.models.word2vec.settings import MAX_NEGATIVE
from fastlm.text.labels.reader import Labelled
from fastlm.text.vocab.lexicon import WordSettings
from fastlm.training.settings import MAX_VECTOR_SIZE

WEIGHTINGS = ("tfidf", "mean")

_MOST_DIRECT_LABELS = 1024
_HIDDEN_SIZE = 256
_LEAST_STEPS = 20_000  # few texts get more epochs
_WEIGHT_FLOATS = 1 << 27  # 512 MB: with TF-IDF, the most for words, and again for n-grams


@dataclass(frozen=True, kw_only=True)
class ClassifierSettings(WordSettings):
    """`Classifier` explains them."""

    objective: str | None
    weighting: str
    fold: bool
    vector_size: int | None
    epochs: int | None
    learning_rate: float | None
    word_ngrams: int
    min_n: int
    max_n: int
    buckets: int
    negative: int
    seed: int

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.objective is not None:
            check_choice("objective", self.objective, OBJECTIVES)
        check_choice("weighting", self.weighting, WEIGHTINGS)
        check_flag("fold", self.fold)
        if self.vector_size is not None:
            check_int("vector_size", self.vector_size, 1, MAX_VECTOR_SIZE)
        if self.epochs is not None:
            check_int("epochs", self.epochs, 1)
        if self.learning_rate is not None:
            check_positive("learning_rate", self.learning_rate)
        check_int("word_ngrams", self.word_ngrams, 1, MAX_N)
        check_int("min_n", self.min_n, 0, MAX_N)
        check_int("max_n", self.max_n, 0, MAX_N)
        if 0 < self.max_n < self.min_n:
            raise SettingError(f"`max_n` must be 0, or at least `min_n`, which is {self.min_n}")
        check_int("buckets", self.buckets, 0, MAX_BUCKETS)
        check_int("negative", self.negative, 1, MAX_NEGATIVE)
        check_int("seed", self.seed, 0, 2**64 - 1)

    @property
    def grams(self) -> Grams:
        buckets = self.buckets if self.max_n or self.word_ngrams > 1 else 0
        numbers = self.min_n, self.max_n, self.word_ngrams, buckets
        return Grams._make([*map(int, numbers), bool(self.fold), False])

    def for_data(self, data: Labelled, pretrained_size: int | None = None) -> "ClassifierSettings":
        """Work out the automatic values. `vector_size` stays None if no hidden layer is needed."""
        texts, labels = len(data.corpus), len(data.classes)
        has_lists, size = len(data.ids) > texts, self.vector_size or pretrained_size
        is_wide = labels > _MOST_DIRECT_LABELS
        objective = self.objective or ("ova" if has_lists and not is_wide else "softmax")
        if is_wide or objective not in ("softmax", "ova"):
            size = size or _HIDDEN_SIZE
        shaped = replace(self, objective=objective, vector_size=size)
        epochs, rate = (7, 0.16) if self.weighting == "tfidf" else (25, 0.5)
        if shaped.has_margin and has_lists:  # which are seldom complete, so fit them less closely
            rate /= 2
        elif objective == "ova" and size and self.weighting == "tfidf":
            rate = min(rate / 2, 40 / labels)  # at first, all labels pull the hidden layer one way
        epochs = max(epochs, min(4 * epochs, _LEAST_STEPS // texts))
        return replace(
            shaped, epochs=self.epochs or epochs, learning_rate=self.learning_rate or rate
        )

    @property
    def has_margin(self) -> bool:
        """Whether it learns as a linear SVM does, which does better there than the log loss."""
        return self.weighting == "tfidf" and self.vector_size is None

    def most_rows(self, labels: int) -> int:
        """How many buckets may get a row, and unless `max_vocab` is set, how many words."""
        most = _WEIGHT_FLOATS // padded(self.vector_size or labels)
        return most if self.weighting == "tfidf" else 2**31
