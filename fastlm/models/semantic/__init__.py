"""Semantic and hybrid search."""
