"""Evaluation of vectors on analogy and similarity sets, rankings, topics, and predicted labels."""

from fastlm.evaluate.analogies import AnalogyScore, Section, evaluate_analogies
from fastlm.evaluate.beir import read_beir
from fastlm.evaluate.confusion import Confusion, evaluate_labels
from fastlm.evaluate.retrieval import (
    RetrievalScore,
    average_precision,
    evaluate_run,
    ndcg_at_k,
    precision_at_k,
    recall_at_k,
    reciprocal_rank,
)
from fastlm.evaluate.similarities import SimilarityScore, evaluate_similarities
from fastlm.evaluate.topics import topic_coherence
from fastlm.formats.trec import read_grades, read_judgements, read_run
from fastlm.models.classifier.scores import ClassifierScores, LabelScores
from fastlm.models.counts.collection import Collection

__all__ = [
    "AnalogyScore",
    "ClassifierScores",
    "Collection",
    "Confusion",
    "LabelScores",
    "RetrievalScore",
    "Section",
    "SimilarityScore",
    "average_precision",
    "evaluate_analogies",
    "evaluate_labels",
    "evaluate_run",
    "evaluate_similarities",
    "ndcg_at_k",
    "precision_at_k",
    "read_beir",
    "read_grades",
    "read_judgements",
    "read_run",
    "recall_at_k",
    "reciprocal_rank",
    "topic_coherence",
]
