from fastlm._base.arrays import Float32s, Int32s, Int64s
from fastlm._native.training.records import Paths

class TreeScorer:
    def __init__(
        self, inputs: Float32s, nodes: Float32s, paths: Paths, window: int, is_skipgram: bool
    ) -> None: ...
    def scores(self, ids: Int32s, offsets: Int64s) -> Float32s: ...
