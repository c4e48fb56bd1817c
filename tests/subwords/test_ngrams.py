import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from twins import subwords as twin

from fastlm import Vocabulary
from fastlm.models.fasttext.weights import assign_rows
from fastlm.vectors.subword_rows import NGramHasher

some_words = st.lists(st.text("ab<>ü中🙂", min_size=1, max_size=7), min_size=1, unique=True)


@pytest.mark.parametrize(
    ("text", "value"),
    [("a", 3826002220), ("hello", 1335831723), ("é", 1023043777), ("中文", 1907909189)],
)
def test_hashes_are_fasttexts(text, value):
    assert twin.hashed(text) == value
    assert value in NGramHasher(len(text), len(text), 1).hashes(Vocabulary.of([text]))[0]


def test_the_twin_splits_a_word_as_fasttext_does():
    assert " ".join(twin.ngrams("für", 1, 3)) == "<f <fü f fü für ü ür ür> r r>"


@given(some_words, st.integers(0, 4), st.integers(0, 9))
def test_the_hashes_agree_with_the_twin(words, min_n, max_n):
    words = [*words, "</s>"]
    hashes, offsets = NGramHasher(min_n, max_n, 7).hashes(Vocabulary.of(words))
    expected = [list(map(twin.hashed, twin.ngrams(word, min_n, max_n))) for word in words]
    assert [part.tolist() for part in np.split(hashes, offsets[1:-1])] == expected


@given(some_words, st.sampled_from([3, 40, 100_000]))
def test_buckets_share_a_row_only_if_the_same_words_have_them(words, buckets):
    layout = assign_rows(
        Vocabulary.of(words), NGramHasher(1, 3, buckets), np.ones(len(words)), False
    )
    holders, of_row = (
        {},
        {row: {(word,)} for word, row in zip(words, layout.word_rows, strict=True)},
    )
    for word in words:
        for part in twin.ngrams(word, 1, 3):
            holders.setdefault(twin.hashed(part) % buckets, []).append(word)
    for bucket, held_by in holders.items():
        of_row.setdefault(layout.ngrams.row_of_bucket[bucket], set()).add(tuple(held_by))
    assert sorted(of_row) == list(range(layout.row_count))
    assert len({*map(frozenset, of_row.values())}) == sum(map(len, of_row.values())) == len(of_row)
    assert np.count_nonzero(layout.ngrams.row_of_bucket >= 0) == len(holders)
    offsets, _, weights = layout.bags()
    np.testing.assert_allclose(np.add.reduceat(weights, offsets[:-1]), 1, rtol=1e-6)
