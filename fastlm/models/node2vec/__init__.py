"""Node2Vec: skip-gram on random walks over a graph."""
