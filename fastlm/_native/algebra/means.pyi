from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Bytes, Float32s, Int32s, Int64s
from fastlm._native.text.reader import Reader

class NGramTable:
    def __init__(
        self, min_n: int, max_n: int, row_of_bucket: Int32s, hashes: NDArray[np.uint32] | None
    ) -> None: ...
    def bags(self, text: Bytes, offsets: Int64s) -> tuple[Int32s, Int64s]: ...
    def knows(self, word: bytes) -> bool: ...
    def subwords(self, word: str, own_row: int) -> tuple[list[str], Int64s]: ...

class Composer:
    def __init__(
        self,
        ngrams: NGramTable,
        matrix: Bytes | Callable[[Int32s], tuple[Bytes, Int32s]],
        center: Float32s,
        drops_empty: bool,
        encoding: str,
    ) -> None: ...
    def vector(self, word: str) -> Float32s: ...
    def means(self, text: Bytes, offsets: Int64s, own_rows: Int32s | None = None) -> Float32s: ...

class WordRows:
    def __init__(self, matrix: Float32s, composer: Composer | None) -> None: ...
    def vector_at(self, id: int) -> Float32s: ...
    def read_only_vector_at(self, id: int) -> Float32s: ...
    def unit_mean(self, reader: Reader, text: str | Iterable[str]) -> Float32s: ...
    def weighted_means(
        self,
        ids: Int32s,
        offsets: Int64s,
        unseen: list[str],
        weights: Float32s | None,
        unseen_weight: float,
    ) -> Float32s: ...

class ComposedRows(WordRows):
    def __init__(
        self, composer: Composer, text: Bytes, offsets: Int64s, own_rows: Int32s
    ) -> None: ...

def read_words(
    reader: Reader, texts: Iterable[Any], respell: Callable[[str], Sequence[int]]
) -> tuple[Int32s, Int64s]: ...
