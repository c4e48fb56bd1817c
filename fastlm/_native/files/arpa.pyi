import numpy as np
from numpy.typing import NDArray

def format_entries(
    text: NDArray[np.uint8],
    offsets: NDArray[np.int64],
    grams: NDArray[np.int32],
    logs: NDArray[np.float64],
    backoffs: NDArray[np.float64],
) -> NDArray[np.uint8]: ...
def parse_entries(
    lines: bytes, offset: int, order: int
) -> tuple[NDArray[np.uint8], NDArray[np.float32], NDArray[np.int64], int, int]: ...
