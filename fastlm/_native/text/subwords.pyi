import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Bytes, Float32s, Int32s, Int64s

def hash_ngrams(
    text: Bytes, offsets: Int64s, min_n: int, max_n: int
) -> tuple[NDArray[np.uint32], Int64s]: ...
def add_bags(rows: Int32s, offsets: Int64s, matrix: Bytes, sums: Float32s) -> None: ...
