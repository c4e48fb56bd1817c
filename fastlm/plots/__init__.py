"""Pictures. All but the page of topics need the `plot` extra."""

from fastlm.plots.confusions import plot_confusions
from fastlm.plots.laws import plot_laws
from fastlm.plots.maps import WordMap, map_frequent_words, map_neighbours
from fastlm.plots.topics import TopicMap, map_topics

__all__ = [
    "TopicMap",
    "WordMap",
    "map_frequent_words",
    "map_neighbours",
    "map_topics",
    "plot_confusions",
    "plot_laws",
]
