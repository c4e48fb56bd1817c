"""Counting n-grams, and looking them up."""
