"""A model's words, and the settings that choose them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_int
from fastlm._base.errors import InputError
from fastlm._base.threads import check_workers
from fastlm.text.stopwords import StopWords, check_stop_words, list_stop_words
from fastlm.text.tokenizers import Tokenizer
from fastlm.text.vocabulary import Vocabulary

Chosen = TypeVar("Chosen", bound="WordSettings")


class Lexicon(NamedTuple):
    vocabulary: Vocabulary
    tokenizer: Tokenizer
    stopped: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class WordSettings:
    """A checked copy of a model's settings, which no later assignment reaches."""

    min_count: int = 1
    max_vocab: int | None = None
    stop_words: StopWords = None
    workers: int = -1

    def __post_init__(self) -> None:
        check_int("min_count", self.min_count, 0)
        if self.max_vocab is not None:
            check_int("max_vocab", self.max_vocab, 1)
        check_stop_words(self.stop_words)
        check_workers(self.workers)

    @classmethod
    def of(cls: type[Chosen], model: Any) -> Chosen:
        return cls(**{setting.name: getattr(model, setting.name) for setting in fields(cls)})

    def choose_words(
        self, types: Vocabulary, tokenizer: Tokenizer, allowed: NDArray[np.bool_] | None = None
    ) -> Lexicon:
        """Choose among the `allowed` types of a corpus."""
        if not len(types):
            raise InputError("the corpus is empty: it has no tokens")
        stopped = [tokenizer.fold(word) for word in list_stop_words(self.stop_words)]
        kept = types.passing(self.min_count, stopped)
        if not kept.any():
            cause = "`min_count`" if types.counts[0] < self.min_count else "`stop_words`"
            raise InputError(
                f"no word is left by {cause}: the corpus has {types.counts.sum():,} tokens, its "
                f"top count is {types.counts[0]:,} and `min_count` is {self.min_count:,}"
            )
        if allowed is not None and not (kept := kept & allowed).any():
            raise InputError("no word is left by `min_df` and `max_df`: widen them")
        return Lexicon(types.take(np.flatnonzero(kept)[: self.max_vocab]), tokenizer, stopped)
