from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float64s, Int32s, Int64s

SLOTS_PER_KEY: int

def hash_slots(keys: Int64s, starts: Int64s) -> NDArray[np.uint32]: ...

class TrieSearcher:
    uniform: float
    def __init__(
        self,
        levels: Sequence[tuple[Int64s, Float64s, Float64s]],
        indexes: Sequence[tuple[Int64s, int, NDArray[np.uint32] | None]],
        backs_off: bool,
    ) -> None: ...
    def nodes(self, ngrams: Int32s) -> Int64s: ...
    def score_last(self, ngrams: Int32s) -> Float64s: ...
