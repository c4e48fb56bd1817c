"""Nearest-neighbour search, exact and approximate."""
