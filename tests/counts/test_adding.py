"""Documents are added to a fitted model, with no training."""

import numpy as np
import pytest

import fastlm

OLD = ["the oxen graze in the fields", "the elk and the deer", "", "tea with the buns"]
NEW = ["the yaks are grazing", "", "buns for the yak and the elk"]
QUERIES = ["yak", "grazed elk", "the bun", "are"]


def as_pairs(found):
    return [[(hit.id, pytest.approx(hit.score, rel=1e-5)) for hit in hits] for hits in found]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"method": "tfidf"},
        {"stop_words": "english"},
        {"stop_words": "english", "stemmer": "none"},
        {"word_ngrams": 2, "max_n": 3, "stop_words": ["are"]},
    ],
)
def test_an_index_ranks_as_if_fitted_on_all(settings, tmp_path):
    fastlm.InvertedIndex(**settings).fit(OLD).save(tmp_path / "old")
    index = fastlm.load(tmp_path / "old", mmap=True).add(NEW[:1]).add([]).add(iter(NEW[1:]))
    index.save(tmp_path / "new")
    whole = fastlm.InvertedIndex(**settings).fit(OLD + NEW)
    assert sorted(index.vocabulary) == sorted(whole.vocabulary)
    for model in (index, fastlm.load(tmp_path / "new")):
        found = [[hit[:2] for hit in model.search(query)] for query in QUERIES]
        assert found == as_pairs(whole.search_batch(QUERIES))


@pytest.mark.parametrize("limit", [{"max_df": 0.5}, {"min_df": 2}, {"max_vocab": 3}])
def test_a_term_that_a_limit_left_out_stays_out(limit):
    index = fastlm.InvertedIndex(**limit).fit(OLD)
    terms = index.vocabulary.words
    assert index.add(NEW).vocabulary.words == terms and index.document_count == 7


def test_ids_and_texts():
    index = fastlm.InvertedIndex().fit(OLD).add(NEW, ids=[9, 8, 7], texts=NEW)
    assert [(hit.id, hit.text) for hit in index.match("elk")] == [(1, ""), (7, NEW[2])]
    for ids, message in [(None, "need `ids`"), ([1], "1 is in the index"), (["a"], "cannot mix")]:
        with pytest.raises(fastlm.FastlmError, match=message):
            index.add(["gnu"], ids=ids)
    assert index.document_count == 7 and index.search("gnu") == []
    with pytest.raises(fastlm.NotFittedError):
        fastlm.InvertedIndex().add(NEW)
    with pytest.raises(fastlm.NotFittedError):
        fastlm.InvertedIndex().search("elk")


@pytest.mark.parametrize("name", ["LSA", "Doc2Vec"])
def test_a_model_of_vectors_keeps_what_it_learnt(name, sentences, tmp_path):
    model = getattr(fastlm, name)(vector_size=8, workers=1).fit(sentences[:200])
    before = model.transform(sentences[:3])
    model.search(sentences[0])  # so that what it caches has to go
    model.add(sentences[200:203], texts=list("xyz")).save(tmp_path / "model")
    for one in (model, fastlm.load(tmp_path / "model")):
        np.testing.assert_array_equal(one.transform(sentences[:3]), before)
        assert one.search(sentences[201], 1) == [(201, pytest.approx(1, abs=1e-5), "y")]
    with pytest.raises(fastlm.InputError, match=r"in use|already"):
        model.add(["a1"], **{"ids" if name == "LSA" else "tags": [5]})
