import numpy as np
from numpy.typing import NDArray

class Segment:
    def __init__(
        self,
        ids: NDArray[np.int32],
        offsets: NDArray[np.int64],
        rows: NDArray[np.int32],
        start: int,
        end: int,
        window: int,
        size: int,
    ) -> None: ...

class Counter:
    def __init__(
        self, size: int, bands: int, weights: NDArray[np.int64], symmetric: bool
    ) -> None: ...
    def count(self, segment: Segment, band: int) -> NDArray[np.uint8]: ...
    def merge(
        self, parts: NDArray[np.uint8], offsets: NDArray[np.int64], band: int
    ) -> NDArray[np.uint8]: ...

def arrange_tiles(
    band: NDArray[np.uint8], tiles: NDArray[np.int32], key: int
) -> NDArray[np.uint8]: ...
