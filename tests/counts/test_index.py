import math

import numpy as np
import pytest

from fastlm import FastlmError, InvertedIndex, NGram, Phrases, TfIdf

PETS = ["fat cat rat rat", "fat cat", "fat"]


@pytest.fixture
def index():
    return InvertedIndex(tokenizer="words").fit(PETS, ids=[1, 2, 3], texts=PETS)


def test_the_worked_example(index):
    assert index.postings("Fat") == {1: 1, 2: 1, 3: 1}
    assert index.postings("cat") == {1: 1, 2: 1}
    assert index.postings("rat") == {1: 2}
    assert index.postings("dog") == {}
    assert index.pruning(1) == (["fat"], 3, 0.5)


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("fat AND cat", [1, 2]),
        ("fat NOT rat", [2, 3]),
        ("rat OR NOT cat", [1, 3]),
        ("rat OR fat AND NOT cat", [1, 3]),
        ("(rat OR fat) AND NOT cat", [3]),
        ("Fat-Rat", [1]),
        ("dog", []),
        ("NOT dog", [1, 2, 3]),
    ],
)
def test_boolean_queries(index, query, ids):
    assert [hit.id for hit in index.match(query)] == ids


def test_boolean_queries_are_those_of_sets():
    random = np.random.default_rng(0)
    documents = [[word for word in "abcd" if random.random() < 0.4] for _ in range(60)]
    index = InvertedIndex().fit(documents)

    def draw(depth):
        """Return a query, and which documents satisfy it."""
        if not depth:
            word = random.choice(list("abcdz"))
            return word, np.array([word in document for document in documents])
        (a, in_a), (b, in_b) = draw(depth - 1), draw(random.integers(depth))
        forms = [
            (f"({a} AND {b})", in_a & in_b),
            (f"({a} OR {b})", in_a | in_b),
            (f"NOT {a}", ~in_a),
        ]
        return forms[random.integers(3)]

    for query, satisfies in map(draw, [3] * 100):
        assert [hit.id for hit in index.match(query)] == np.flatnonzero(satisfies).tolist()


@pytest.mark.parametrize("query", ["", "fat AND", "(fat", "fat)", "OR cat", "(" * 2000])
def test_malformed_queries(index, query):
    with pytest.raises(FastlmError, match="query"):
        index.match(query)


def test_english_is_stemmed_unless_the_user_says_otherwise():
    texts = ["the cats are grazing", "a cat"]
    assert [hit.id for hit in InvertedIndex().fit(texts).search("grazed cat")] == [0, 1]
    assert [hit.id for hit in InvertedIndex(stemmer="none").fit(texts).search("grazed cat")] == [1]


def test_a_stop_word_cannot_be_matched():
    with pytest.raises(FastlmError, match="stop_words"):
        InvertedIndex(stop_words=["fat"]).fit(PETS).match("fat AND cat")


def test_bm25_follows_the_formula(index):
    def score(c, df, length):
        return (
            math.log(1 + (3.5 - df) / (df + 0.5)) * c / (c + 1.5 * (0.25 + 0.75 * length * 3 / 7))
        )

    assert index.search("rat cat cat dog") == [
        (1, pytest.approx(score(2, 1, 4) + 2 * score(1, 2, 4)), PETS[0]),
        (2, pytest.approx(2 * score(1, 2, 2)), PETS[1]),
    ]
    assert index.set_params(k1=0).search("rat")[0].score == pytest.approx(math.log(1 + 2.5 / 1.5))


def test_tfidf_ranks_by_cosine(sentences):
    documents, queries = [[], *sentences[:80]], sentences[80:120]
    index, tfidf = InvertedIndex(method="tfidf").fit(documents), TfIdf(tf="log").fit(documents)
    cosines = (tfidf.transform(queries) @ tfidf.transform(documents).T).toarray()
    found = index.search_batch(queries, 5)
    assert found == [index.search(query, 5) for query in queries]
    for hits, row in zip(found, cosines, strict=True):
        np.testing.assert_allclose([hit.score for hit in hits], np.sort(row)[:-6:-1], rtol=1e-5)
        np.testing.assert_allclose(
            [hit.score for hit in hits], row[[h.id for h in hits]], rtol=1e-5
        )


@pytest.mark.parametrize("method", ["bm25", "tfidf"])
def test_ties_empty_documents_and_unknown_words(method):
    index = InvertedIndex(method=method).fit(["", "ox", "elk", "ox"])
    assert [hit.id for hit in index.search("ox", 10**12)] == [1, 3]
    assert index.search_batch(["yak", ""]) == [[], []]
    assert index.search("yak \udcff") == []


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"ids": ["a", "b", "a"]}, "'a' is there twice"),
        ({"ids": ["a"]}, "3 documents and 1 ids"),
        ({"ids": ["a", 1, 2]}, "all strings"),
        ({"texts": "abc"}, "must be a list"),
    ],
)
def test_bad_ids_and_texts(names, message):
    with pytest.raises(FastlmError, match=message):
        InvertedIndex().fit(PETS, **names)


@pytest.mark.parametrize("documents", [[[1, 2], [2]], ["1 2", "2"]])
@pytest.mark.parametrize("query", ["1", ["1"], [1]])
def test_an_integer_and_its_digits_are_one_term(documents, query):
    index = InvertedIndex().fit(documents)
    assert [hit.id for hit in index.search(query)] == [0]
    assert index.search_batch([query]) == [index.search(query)]
    assert index.postings(query[0]) == {0: 1}


@pytest.mark.parametrize("query", ["new york", ["new", "york"], ["new_york"]])
def test_phrases_are_joined_in_any_form_of_query(query):
    corpus = Phrases(min_count=2, scoring="npmi").fit_transform(
        ["new york wins", "new york", "new york", "york is new"]
    )
    index = InvertedIndex().fit(corpus)
    assert [hit.id for hit in index.search(query)] == [1, 2, 0]
    assert index.search_batch([query]) == [index.search(query)]
    assert TfIdf().fit(corpus).top_terms(query) == [("new_york", 1)]
    model = NGram(order=2, smoothing="mle").fit(corpus)
    assert model.probability("wins", query) == pytest.approx(1 / 3)
