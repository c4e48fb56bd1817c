"""Sparse products, and the best scores of a matrix."""
