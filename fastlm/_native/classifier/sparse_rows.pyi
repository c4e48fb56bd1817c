import numpy as np
from numpy.typing import NDArray

def bytes_per_entry(label_count: int) -> int: ...
def write_codes(
    data: NDArray[np.uint8],
    offsets: NDArray[np.int64],
    ends: NDArray[np.int64],
    label_count: int,
    rows: NDArray[np.int32],
    labels: NDArray[np.int32],
    codes: NDArray[np.int8],
) -> None: ...
def read_codes(
    data: NDArray[np.uint8], offsets: NDArray[np.int64], label_count: int
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int8]]: ...
