from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Int32s

_Packed = NDArray[np.uint16]

def pack(matrix: Any, rows: Int32s, retained: float) -> _Packed: ...
def merge(
    matrix: Any,
    rows: Int32s,
    received: Sequence[_Packed],
    shard: int,
    retained: float,
    release: float,
) -> None: ...
