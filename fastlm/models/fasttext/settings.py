"""FastText's settings."""

from dataclasses import dataclass

from fastlm._base.checks import check_int
from fastlm._base.errors import SettingError
from fastlm._base.settings import setting
from fastlm.formats.fasttext import MAX_BUCKETS, MAX_N
from fastlm.models.word2vec.settings import Word2VecSettings


@dataclass(kw_only=True, eq=False)
class FastTextSettings(Word2VecSettings):
    min_n: int = setting(3, "The length of the shortest character n-gram.", high=MAX_N)
    max_n: int = setting(6, "The length of the longest character n-gram; 0 for none.", high=MAX_N)
    buckets: int = setting(
        2_000_000,
        "The number of hash buckets for n-grams. Only those that occur take memory.",
        high=MAX_BUCKETS,
    )

    def _input_kind(self) -> str:
        return "subwords" if self.max_n else "words"

    def _check(self) -> None:
        super()._check()
        if self.max_n:
            check_int("buckets", self.buckets, 1)
        if self.min_n > self.max_n > 0:
            raise SettingError(
                f"`min_n` is {self.min_n} and `max_n` is {self.max_n}, so no n-gram would fit: "
                "lower the first, or raise the second"
            )
