"""The settings that a semantic index has beside those of an inverted one."""

from dataclasses import dataclass

from fastlm._base.settings import MAX_SEED, setting
from fastlm.text.vocab.settings import WordSettings


@dataclass(kw_only=True, eq=False)
class SemanticSettings(WordSettings):
    method: str = setting(
        "hybrid",
        "Rank by the cosine of the encoder's vectors, by that together with BM25, or by words "
        "alone.",
        choices=("hybrid", "semantic", "bm25", "tfidf"),
    )
    bm25_weight: float = setting(
        0.4, "The share of BM25 in a hybrid score. The rest is the cosine's.", high=1
    )
    exact: bool = setting(
        False, "Compare a query with every document's vector, however large the collection is."
    )
    vector_size: int | None = setting(
        None, "The number of dimensions.", low=1, if_none="the encoder's own"
    )
    epochs: int | None = setting(
        None, "The number of passes over the documents.", if_none="chosen for the data"
    )
    seed: int = setting(1, "The seed of the random numbers.", high=MAX_SEED)
