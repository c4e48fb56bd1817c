"""Finds the documents nearest to inferred vectors."""

import numpy as np

from fastlm._base.arrays import Float32s
from fastlm.models.counts.document_search import DocumentSearch

_MIN_CENTERED = 20  # documents; the mean of fewer is too noisy to subtract


def centered_search(documents: Float32s) -> DocumentSearch:
    """Rank by the cosine of centred vectors: their mean is large, and would hide their topics."""
    count = np.count_nonzero(documents.any(axis=1))
    mean = np.zeros(documents.shape[1], np.float32)
    if count >= _MIN_CENTERED:
        mean[:] = documents.sum(0, np.float64) / count
    return DocumentSearch(documents, mean)
