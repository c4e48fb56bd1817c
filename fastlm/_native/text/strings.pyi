from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

def pack(strings: Iterable[str]) -> tuple[NDArray[np.uint8], NDArray[np.int64]]: ...
def unpack(text: NDArray[np.uint8], offsets: NDArray[np.int64]) -> list[str]: ...
def take(
    text: NDArray[np.uint8], offsets: NDArray[np.int64], chosen: NDArray[np.int64]
) -> tuple[NDArray[np.uint8], NDArray[np.int64]]: ...
def spell(
    text: NDArray[np.uint8],
    offsets: NDArray[np.int64],
    ids: NDArray[np.int32],
    ends: NDArray[np.int64],
) -> bytes: ...
