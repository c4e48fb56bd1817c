import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Int32s, Int64s

_Signs = NDArray[np.int8]

def build_huffman_tree(counts: Int64s, order: Int64s) -> tuple[Int64s, _Signs, Int64s]: ...
def fill_paths(
    parents: Int64s, signs: _Signs, offsets: Int64s, path_nodes: Int32s, path_signs: _Signs
) -> None: ...
