from fastlm._base.arrays import Float64s, Int32s, Int64s

def weigh_rows(
    values: Float64s, columns: Int32s, offsets: Int64s, idf: Float64s, norms: Float64s | None
) -> None: ...
