import numpy as np
from numpy.typing import NDArray

def hash_ngrams(
    text: NDArray[np.uint8], offsets: NDArray[np.int64], min_n: int, max_n: int
) -> tuple[NDArray[np.uint32], NDArray[np.int64]]: ...
def add_bags(
    rows: NDArray[np.int32],
    cuts: NDArray[np.int64],
    matrix: NDArray[np.uint8],
    sums: NDArray[np.float32],
) -> None: ...
