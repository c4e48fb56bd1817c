"""Reads texts in batches, and writes their records again: filtered, annotated, or both."""
