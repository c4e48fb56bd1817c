"""A model with a stemmer is the model of the text that Snowball has stemmed token by token."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastlm
from fastlm.text.vocab import stemming

TEXTS = [
    "The runners were running in the universities of New York",
    "A doe does run, and the universe of runs runs generously",
    "New York studies the study of generous runners because it studied",
    "",
]
QUERIES = ["Studying does generalize the universal", "doe Does doing others new york runs", "", "é"]
STOP_WORDS = ["does", "the", "doing", "other"]
WORDS = fastlm.Tokenizer("words")


def stemmed(texts, tokenizer=WORDS):
    stem = stemming.snowball("english")
    return [[stem(word) for word in tokenizer(text) if word not in STOP_WORDS] for text in texts]


def rows(model, source):
    counts = model.transform(source).toarray()
    words = model.vocabulary.words
    return [{words[i]: row[i] for i in np.flatnonzero(row)} for row in counts]


@pytest.mark.parametrize(
    "terms", [{}, {"min_count": 2}, {"word_ngrams": 2}, {"word_ngrams": 0, "max_n": 3}, "phrases"]
)
def test_counts_are_those_of_the_stemmed_tokens(terms, tmp_path):
    tokenizer = WORDS
    if terms == "phrases":
        terms = {}
        tokenizer = fastlm.Phrases(min_count=1, threshold=1, tokenizer=WORDS).fit(TEXTS).tokenizer_
        assert "new_york" in tokenizer(QUERIES[1])
    twin = fastlm.BagOfWords(**terms).fit(stemmed(TEXTS, tokenizer))
    model = fastlm.BagOfWords(
        stemmer="english", stop_words=STOP_WORDS, tokenizer=tokenizer, **terms
    ).fit(TEXTS)
    model.save(tmp_path / "model.fastlm")
    queries = TEXTS + QUERIES
    expected = rows(twin, stemmed(queries, tokenizer))
    for same in (model, fastlm.load(tmp_path / "model.fastlm"), pickle.loads(pickle.dumps(model))):
        assert rows(same, queries) == expected
        assert rows(same, list(map(WORDS, queries))) == expected
        assert rows(same, fastlm.Corpus(queries, tokenizer=WORDS)) == expected
    assert (np.diff(model.vocabulary.counts) <= 0).all()


def test_a_named_word_is_stemmed_unless_it_is_a_stop_word():
    lexicon = fastlm.TfIdf(stemmer="english", stop_words=STOP_WORDS).fit(TEXTS)._lexicon
    index = lexicon.vocabulary.index
    found = list(map(lexicon.find, ["Studying", "runs", "doe", "does", "zebras", "\ud800", ""]))
    assert found == [index["studi"], index["run"], index["doe"], None, None, None, None]


@pytest.mark.parametrize(
    ("texts", "stemmer", "word"),
    [
        (TEXTS, "auto", "studi"),
        ([text.split() for text in TEXTS], "auto", "studies"),
        (["Die Katzen und die Hunde von den studies"], "auto", "studies"),
        (["Die Katzen und die Hunde"], "german", "katz"),
        (["Книги о книгах"], "russian", "книг"),
        (TEXTS, None, "studies"),
        ([[7, 8]], "english", 7),
    ],
)
def test_the_language(texts, stemmer, word):
    assert word in fastlm.BagOfWords(stemmer=stemmer).fit(texts).vocabulary


def test_mistakes_are_named():
    with pytest.raises(fastlm.SettingError, match=r"`stemmer` must be one of none, auto, .*french"):
        fastlm.TfIdf(stemmer="klingon")
    with pytest.raises(fastlm.InputError, match="no word is left by `stop_words`"):
        fastlm.TfIdf(stemmer="english", stop_words="english").fit(["the of"])


def test_lda_leaves_out_the_stems_of_function_words():
    model = fastlm.LDA(topic_count=2, sweeps=5, stemmer="english", workers=1).fit(TEXTS)
    assert "studi" in model.vocabulary and "becaus" not in model.vocabulary


def test_doc2vec_stems_in_fitting_updating_and_inference():
    settings = {"vector_size": 8, "min_count": 1, "epochs": 2, "workers": 1}
    model = fastlm.Doc2Vec(stemmer="english", stop_words=STOP_WORDS, **settings).fit(TEXTS)
    assert model.infer("studies").tolist() == model.transform(["Studying"])[0].tolist()
    model = pickle.loads(pickle.dumps(model.update(["zebras galloping", "a zebra gallops"])))
    assert "gallop" in model.vocabulary and "zebras" not in model.vocabulary
    assert model.infer("galloped").tolist() == model.infer("gallops").tolist() != [0] * 8


def test_each_stem_that_an_index_shows_has_its_own_postings():
    index = fastlm.InvertedIndex(stemmer="english").fit(["agreed", "experiment", "experimental"])
    assert index.vocabulary.words == ["agre", "experi", "experiment"]
    assert list(map(index.postings, index.vocabulary)) == [{0: 1}, {1: 1}, {2: 1}]
    assert index.postings("Agreeing") == {0: 1}


def test_stemming_without_the_compiled_stemmers(monkeypatch):
    pytest.importorskip("snowballstemmer")
    monkeypatch.setitem(sys.modules, "Stemmer", None)
    monkeypatch.setattr(stemming, "_library", stemming._library.__wrapped__)
    stem = stemming.snowball.__wrapped__("english")
    words = ["studies", "generously", "running"] * 300
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(stem, words)) == ["studi", "generous", "run"] * 300
