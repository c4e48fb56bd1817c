"""Pictures. Drawing them needs the `plot` extra."""

from fastlm.plots.laws import plot_laws
from fastlm.plots.maps import WordMap, map_frequent_words, map_neighbours

__all__ = ["WordMap", "map_frequent_words", "map_neighbours", "plot_laws"]
