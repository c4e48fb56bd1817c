import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Int32s, Int64s

def build_paths(counts: Int64s, order: Int64s) -> tuple[Int64s, Int32s, NDArray[np.int8]]: ...
