"""Counts of terms in documents, and of words near each other."""
