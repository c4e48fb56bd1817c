from fastlm._base.arrays import Int32s, Int64s

def count_terms(
    ids: Int32s, offsets: Int64s, terms: Int32s, size: int
) -> tuple[Int64s, Int32s, Int64s]: ...
