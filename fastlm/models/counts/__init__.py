"""Models that count: documents by their terms, and words by their neighbours."""
