import heapq

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlm.models.word2vec.huffman import huffman_paths

counts = st.lists(st.integers(0, 50) | st.integers(1, 2**40), min_size=2, max_size=60)


def least_total_length(counts):
    heap, total = sorted(counts), 0
    while len(heap) > 1:
        joined = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, joined)
        total += joined
    return total


@given(counts)
def test_the_tree_is_optimal(counts):
    paths = huffman_paths(np.array(counts))
    assert np.diff(paths.offsets) @ counts == least_total_length(counts)


@given(counts)
def test_the_probabilities_of_all_words_sum_to_one(counts):
    paths = huffman_paths(np.array(counts))
    scores = np.random.default_rng(0).normal(size=len(counts) - 1)
    decisions = 1 / (1 + np.exp(-paths.signs * scores[paths.nodes]))
    assert np.multiply.reduceat(decisions, paths.offsets[:-1]).sum() == pytest.approx(1)


@given(counts)
def test_nodes_are_numbered_hottest_first_from_the_root(counts):
    paths = huffman_paths(np.array(counts))
    visits = np.bincount(paths.nodes, np.repeat(counts, np.diff(paths.offsets)))
    assert (np.diff(visits) <= 0).all()
    assert (paths.nodes[paths.offsets[:-1]] == 0).all()


def test_a_count_past_32_bits_gets_the_shortest_path():
    assert np.diff(huffman_paths(np.array([2**33, 5, 3, 1])).offsets).tolist() == [1, 2, 3, 3]


def test_ties_fall_as_stored_models_expect():
    paths = huffman_paths(np.array([4, 2, 2, 1, 1]))
    assert paths.offsets.tolist() == [0, 2, 4, 6, 9, 12]
    assert paths.nodes.tolist() == [0, 1, 0, 2, 0, 2, 0, 1, 3, 0, 1, 3]
    assert paths.signs.tolist() == [-1, -1, 1, 1, 1, -1, -1, 1, 1, -1, 1, -1]


def test_sums_past_63_bits():
    assert np.diff(huffman_paths(np.full(8, 2**63 - 1)).offsets).tolist() == [3] * 8
