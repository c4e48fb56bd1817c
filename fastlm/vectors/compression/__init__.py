"""Compressed vectors: float16 and product quantisation."""
