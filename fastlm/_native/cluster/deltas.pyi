from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Int32s

def pack(copies: Any, rows: Int32s, kept: float) -> NDArray[np.uint16]: ...
def merge(
    copies: Any,
    rows: Int32s,
    packs: Sequence[NDArray[np.uint16]],
    part: int,
    kept: float,
    release: float,
) -> None: ...
