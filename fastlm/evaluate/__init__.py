"""Judging results: vectors on analogy and similarity sets."""

from fastlm.evaluate.analogies import AnalogyScore, Section, evaluate_analogies
from fastlm.evaluate.similarities import SimilarityScore, evaluate_similarities

__all__ = [
    "AnalogyScore",
    "Section",
    "SimilarityScore",
    "evaluate_analogies",
    "evaluate_similarities",
]
