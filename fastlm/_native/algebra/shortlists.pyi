from fastlm._base.arrays import Float32s, Int64s

def rank_shortlists(
    queries: Float32s, shortlists: Int64s, matrix: Float32s, scales: Float32s, k: int
) -> tuple[Int64s, Float32s]: ...
