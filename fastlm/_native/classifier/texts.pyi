from typing import Any

import numpy as np
from numpy.typing import NDArray

class Texts:
    count: int
    size: int
    @staticmethod
    def written(strings: list[Any]) -> Texts | None: ...
    @staticmethod
    def encoded(
        text: NDArray[np.uint8],
        cuts: NDArray[np.int64],
        ids: NDArray[np.int32],
        offsets: NDArray[np.int64],
    ) -> Texts: ...

def fold_words(
    text: NDArray[np.uint8], cuts: NDArray[np.int64]
) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.int64]]: ...
def index_words(text: NDArray[np.uint8], cuts: NDArray[np.int64]) -> NDArray[np.uint32]: ...
