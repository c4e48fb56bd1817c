"""An index of counts is the index of the texts that were counted."""

import pytest
from scipy.sparse import csr_matrix

import fastlm

WORDS = ["unused", "cats", "rat", "cat", "owl"]
TEXTS = ["cats rat rat", "", "cat cat cats", "rat owl"]
BAGS = [[(1, 1), (2, 2)], [], [(3, 2), (1, 1)], [(2, 1), (4, 1)]]
MATRIX = csr_matrix([[dict(bag).get(id, 0) for id in range(len(WORDS))] for bag in BAGS])


@pytest.mark.parametrize("counts", [BAGS, MATRIX], ids=["bags", "matrix"])
@pytest.mark.parametrize("stemmer", ["none", "english"])
def test_counts_rank_as_their_texts(tmp_path, counts, stemmer):
    expected = fastlm.InvertedIndex(stemmer=stemmer).fit(TEXTS).search_batch(TEXTS)
    index = fastlm.InvertedIndex(stemmer=stemmer).fit(counts[:2], words=WORDS)
    index.add(counts[2:], words=WORDS).save(tmp_path / "index.fastlm")
    index = fastlm.load(tmp_path / "index.fastlm")
    assert index.search_batch(TEXTS) == index.search_batch(counts, words=WORDS) == expected
    assert [hit.id for hit in index.search("owl")] == [3]


def test_columns_without_words_are_integer_tokens():
    index = fastlm.InvertedIndex().fit(iter(BAGS))
    assert index.postings(2) == {0: 2, 3: 1}
    assert index.search_batch([[(4, 1)]]) == [index.search([4])] != [[]]


def test_what_counts_cannot_give_is_refused():
    with pytest.raises(fastlm.SettingError, match="word order"):
        fastlm.InvertedIndex(word_ngrams=2).fit(BAGS, words=WORDS)
    with pytest.raises(fastlm.SettingError, match="give their `words`"):
        fastlm.InvertedIndex().fit(TEXTS).add(BAGS)
    with pytest.raises(fastlm.SettingError, match="this is none"):
        fastlm.InvertedIndex().fit(TEXTS, words=WORDS)
    with pytest.raises(fastlm.InputError, match="empty"):
        fastlm.InvertedIndex().fit(csr_matrix((2, 3)))
