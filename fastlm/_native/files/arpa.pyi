from fastlm._base.arrays import Bytes, Float32s, Float64s, Int32s, Int64s

def format_entries(
    text: Bytes, offsets: Int64s, grams: Int32s, logs: Float64s, backoffs: Float64s
) -> Bytes: ...
def parse_entries(
    lines: bytes, offset: int, order: int
) -> tuple[Bytes, Float32s, Int64s, int, int]: ...
