from collections.abc import Callable, Iterable
from typing import Any

from fastlm._base.arrays import Float64s, Int32s, Int64s
from fastlm._native.ngram.lookup import TrieSearcher
from fastlm._native.text.reader import Reader

class LineScores:
    sentences: int
    words: int
    unknown_words: int
    perplexity: float
    cross_entropy: float
    known_perplexity: float
    def log_probs(self) -> Float64s: ...

class Scorer:
    def __init__(
        self, searcher: TrieSearcher, reader: Reader, find_variant: Callable[[Any], int | None]
    ) -> None: ...
    def score_few(self, source: Any) -> LineScores | None: ...
    def join(self, parts: Iterable[LineScores], keeps_lines: bool) -> LineScores: ...
    def score_texts(self, texts: list[Any]) -> LineScores: ...
    def score_span(
        self, ids: Int32s, offsets: Int64s, new_ids: Int32s, start: int, stop: int
    ) -> LineScores: ...
    def probability(self, word: Any, context: Any) -> float: ...
    def context_ids(self, context: Any) -> list[int]: ...
