from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float64s, Int32s, Int64s

def fill_directory(keys: Int64s, step: int, first: int, starts: Int64s) -> None: ...

class TrieSearcher:
    def __init__(
        self,
        levels: Sequence[tuple[Int64s, Float64s, Float64s]],
        directories: Sequence[tuple[Int64s, int]],
        backs_off: bool,
    ) -> None: ...
    def nodes(self, grams: Int32s) -> Int64s: ...
    def score(self, tokens: Int32s, is_start: NDArray[np.bool_], uniform: float) -> Float64s: ...
