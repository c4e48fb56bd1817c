import numpy as np
from numpy.typing import NDArray

def join_lightest(
    counts: NDArray[np.int64], rising: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int8], NDArray[np.int64]]: ...
def climb(
    parents: NDArray[np.int64],
    signs: NDArray[np.int8],
    offsets: NDArray[np.int64],
    path_nodes: NDArray[np.int32],
    path_signs: NDArray[np.int8],
) -> None: ...
