"""LSA's settings. They are apart from the model, whose solvers are slow to import."""

from dataclasses import dataclass

from fastlm._base.settings import MAX_SEED, setting
from fastlm.models.counts.tfidf import TfIdfBase


@dataclass(kw_only=True, eq=False)
class LSASettings(TfIdfBase):
    tf: str = "log"
    vector_size: int = setting(100, "The rank of the SVD, which is the number of topics.", low=1)
    solver: str = setting(
        "auto",
        "The SVD solver. auto is exact for up to 1,500 documents or terms, or while the matrix's "
        "entries times the rank are at most 50 million and ARPACK converges soon.",
        choices=("auto", "exact", "randomized"),
    )
    iterations: int = setting(
        6, "The number of power iterations of the randomised SVD. More make it more accurate."
    )
    seed: int = setting(1, "The random seed of the solver.", high=MAX_SEED)
