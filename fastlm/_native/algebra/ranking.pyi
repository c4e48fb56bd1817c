import numpy as np
from numpy.typing import NDArray

class TopK:
    def __init__(self, rows: int, k: int) -> None: ...
    def push(
        self, block: NDArray[np.float32], scales: NDArray[np.float32], first_column: int
    ) -> None: ...
    def push_sums(
        self,
        dots: NDArray[np.float32],
        triples: NDArray[np.int64],
        scales: NDArray[np.float32],
        first_column: int,
    ) -> None: ...
    def result(self) -> tuple[NDArray[np.int64], NDArray[np.float32]]: ...
