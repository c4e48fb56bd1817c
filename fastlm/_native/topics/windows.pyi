from fastlm._base.arrays import Int32s, Int64s

def count_windows(
    ids: Int32s, offsets: Int64s, topics: Int32s, size: int
) -> tuple[Int64s, int]: ...
