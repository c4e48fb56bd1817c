import numpy as np
from numpy.typing import NDArray

def count_terms(
    ids: NDArray[np.int32], offsets: NDArray[np.int64], terms: NDArray[np.int32], size: int
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int64]]: ...
def add_postings(
    scores: NDArray[np.float32],
    documents: NDArray[np.int32],
    weights: NDArray[np.float32],
    factor: float,
) -> None: ...
