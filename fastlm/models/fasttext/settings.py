"""FastText's settings, with their automatic values and the weights that they ask for."""

from dataclasses import dataclass

from fastlm._base.checks import check_int
from fastlm._base.errors import SettingError
from fastlm._base.threads import count_threads
from fastlm.formats.fasttext import MAX_BUCKETS, MAX_N
from fastlm.io.container import Contents
from fastlm.models.fasttext.layout import Layout, lay_out
from fastlm.models.fasttext.weights import SubwordWeights
from fastlm.models.word2vec.sampling import keep_chances
from fastlm.models.word2vec.settings import Word2VecSettings
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.weights import Weights
from fastlm.vectors.subword_rows import Hashing


@dataclass(frozen=True, kw_only=True)
class FastTextSettings(Word2VecSettings):
    min_n: int
    max_n: int
    buckets: int

    def __post_init__(self) -> None:
        super().__post_init__()
        check_int("min_n", self.min_n, 0, MAX_N)
        check_int("max_n", self.max_n, 0, MAX_N)
        check_int("buckets", self.buckets, int(self.max_n > 0), MAX_BUCKETS)
        if self.min_n > self.max_n > 0:
            raise SettingError(
                f"`min_n` is {self.min_n} and `max_n` is {self.max_n}, so no n-gram would fit: "
                "lower the first, or raise the second"
            )

    def recipe(self, edition: int) -> tuple[bool, bool]:
        # An unseen word has no output row to add.
        return self.combine == "sum", bool(self.center)

    def lay_out(
        self, words: Vocabulary, before: Weights | None = None, from_fasttext: bool = False
    ) -> Layout:
        threshold = self.threshold(max(1, int(words.counts.sum())))
        uses = words.counts * keep_chances(words.counts, threshold, self.subsampling)
        hashing = Hashing(self.min_n, self.max_n, self.buckets if self.max_n else 0)
        from_fasttext = before.layout.ngrams.from_fasttext if before else from_fasttext
        return lay_out(words, hashing, uses, from_fasttext)

    def stored_layout(self, contents: Contents, words: Vocabulary) -> Layout:
        return Layout.restore(contents, words)

    def blank_weights(self, layout: Layout) -> SubwordWeights:
        return SubwordWeights(layout, self.vector_size, self.objective, count_threads(self.workers))
