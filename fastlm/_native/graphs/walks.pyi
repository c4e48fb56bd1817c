from fastlm._base.arrays import Float64s, Int32s, Int64s

class Walker:
    def __init__(
        self, offsets: Int64s, neighbours: Int32s, weights: Float64s | None, p: float, q: float
    ) -> None: ...
    def walk(self, starts: Int32s, first: int, key: int, out: Int32s) -> int: ...
