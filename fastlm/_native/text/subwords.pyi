import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Bytes, Int64s

def hash_ngrams(
    text: Bytes, offsets: Int64s, min_n: int, max_n: int
) -> tuple[NDArray[np.uint32], Int64s]: ...
