"""Doc2Vec's settings, with their automatic values and the weights that they ask for."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import ClassVar

from fastlm._base.arrays import Int64s
from fastlm._base.checks import check_flag, check_number
from fastlm._base.errors import SettingError
from fastlm.io.container import Contents
from fastlm.models.doc2vec.weights import DocumentWeights, Layout
from fastlm.models.word2vec.sampling import keep_chances, negative_chances
from fastlm.models.word2vec.settings import Word2VecSettings
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.weights import Weights


@dataclass(frozen=True, kw_only=True)
class Doc2VecSettings(Word2VecSettings):
    architectures: ClassVar[tuple[str, ...]] = ("dbow", "dm")

    train_words: bool
    weight_decay: float | None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_flag("train_words", self.train_words)
        if self.weight_decay is not None:
            check_number("weight_decay", self.weight_decay, 0, 0.9)
        if self.combine == "input":
            self.require_input_rows("`combine` cannot be input")

    @property
    def has_input_rows(self) -> bool:
        return self.architecture == "dm" or self.train_words

    @property
    def has_word_vectors(self) -> bool:
        return self.has_input_rows or self.objective != "hierarchical"

    def require_input_rows(self, refusal: str) -> None:
        if not self.has_input_rows:
            raise SettingError(
                f"{refusal}, since dbow alone trains no input rows for words: "
                "set `train_words`, or set `architecture` to dm"
            )

    def require_lasting_outputs(self) -> None:
        if self.objective == "hierarchical":
            raise SettingError(
                "with the hierarchical `objective`, new counts give a new tree, in which the old "
                "documents' vectors mean nothing: fit again on all documents"
            )

    def as_word2vec(self, architecture: str, tokens: int, counts: Int64s) -> Word2VecSettings:
        """Return the settings of a Word2Vec that has our rate and keeps the same tokens."""
        rate, sample = self.rate(tokens, counts), self.threshold(tokens)
        changed = {"architecture": architecture, "learning_rate": rate, "sample": sample}
        return Word2VecSettings.of(SimpleNamespace(**vars(self) | changed))

    def rate(self, tokens: int, counts: Int64s) -> float:
        if self.learning_rate is not None:
            return self.learning_rate
        if self.objective != "negative":
            return 0.025
        if not self.has_input_rows:
            return 0.05
        # Among few words, one is in a set of negatives and in a window many times over.
        copies = self.negative * float(negative_chances(counts, self.ns_exponent).max())
        return max(0.01, (0.05 if self.architecture == "dm" else 0.025) / max(1, copies))

    def threshold(self, tokens: int) -> float:
        # Common words say little of a document, but the first hundred of each always stay.
        return min(max(2e-5, 100 / tokens), 1) if self.sample is None else self.sample

    def decay(self, counts: Int64s, tags: int) -> float:
        if self.weight_decay is not None:
            return self.weight_decay
        if self.has_input_rows or self.objective != "negative":
            return 0
        # Rows grow with the rate and the tokens that they meet. Decay must not outrun that.
        tokens = max(int(counts.sum()), 1)
        kept = (counts * keep_chances(counts, self.threshold(tokens), self.subsampling)).sum()
        growth = self.rate(tokens, counts) * kept / (len(counts) * tags) ** 0.5
        return min(0.4, growth / 6)

    def recipe(self, edition: int) -> tuple[bool, bool]:
        # The input rows that dbow leaves alone are zero, so their sum shows the output rows.
        summed = self.combine == "sum" or (self.has_word_vectors and not self.has_input_rows)
        return summed, self.objective == "negative" if self.center is None else self.center

    def lay_out(self, words: Vocabulary, before: Weights | None = None) -> Layout:
        layout: Layout = before.layout if before else Layout(0, Vocabulary.of([]))
        return layout._replace(words=len(words))

    def stored_layout(self, contents: Contents, words: Vocabulary) -> Layout:
        return Layout.restore(contents, len(words))

    def blank_weights(self, layout: Layout) -> DocumentWeights:
        return DocumentWeights(layout, self.vector_size, self.objective, self.has_input_rows)
