"""Ranking over the posting lists of an inverted index."""
