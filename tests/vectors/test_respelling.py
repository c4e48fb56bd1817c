"""Raw text finds its words in vectors that name no tokeniser."""

import numpy as np
import pytest

import fastlm
from fastlm import WordVectors

TEXTS = [
    "The Ox, the Elk.",
    "An elk's well-fed CALF!",
    "Caf\xe9 (\ufb01ne)",
    "中国的经济，今年增长",
]


def one_hot(*words):
    return WordVectors(words, np.eye(len(words)))


@pytest.mark.parametrize("name", ["v.txt", "v.bin"])
def test_exported_vectors_embed_texts_as_the_model_does(name, tmp_path):
    trained = fastlm.Word2Vec(tokenizer="words", vector_size=4, workers=1).fit(TEXTS * 20).vectors
    trained.save_word2vec(tmp_path / name)
    loaded = WordVectors.load(tmp_path / name)
    expected = trained.sentence_vectors(TEXTS)
    np.testing.assert_allclose(loaded.sentence_vectors(TEXTS), expected, atol=1e-6)
    np.testing.assert_allclose(loaded.compress(2).sentence_vectors(TEXTS), expected, atol=1e-2)
    assert loaded.most_similar("Elk") == trained.most_similar("Elk")


def test_exported_subwords_embed_texts_as_the_model_does(tmp_path):
    model = fastlm.FastText(tokenizer="words", vector_size=4, buckets=99, workers=1)
    model.fit(TEXTS[:1] * 20).save_fasttext(tmp_path / "m.bin")
    texts = ["The Ox, the Elks."]
    found = WordVectors.load(tmp_path / "m.bin").sentence_vectors(texts)
    np.testing.assert_allclose(found, model.vectors.sentence_vectors(texts), atol=1e-5)


@pytest.mark.parametrize("source", [["New_York, OX"], [["New_York", "Ox"]]])
def test_a_known_token_is_not_split(source):
    vectors = one_hot("new_york", "new", "york", "ox", "<UNK>")
    assert vectors.sentence_vectors(source).tolist() == [[0.5, 0, 0, 0.5, 0]]


def test_a_corpus_that_was_split_at_spaces_finds_its_words():
    vectors = WordVectors(["ox", "elk"], np.eye(2), tokenizer="words")
    corpus = fastlm.Corpus(["Ox, Elk."], tokenizer="whitespace")
    assert vectors.sentence_vectors(corpus).tolist() == [[0.5, 0.5]]


def test_words_of_both_cases_lose_only_their_punctuation():
    vectors = one_hot("Apple", "apple", "ox")
    assert vectors.sentence_vectors(["Apple! Ox"]).tolist() == [[1, 0, 0]]
    assert vectors.matrix_for(["Apple", "apple", "Ox"]).sum(0).tolist() == [1, 1, 0]
    assert not one_hot("Ox", "elk,", "elk").sentence_vectors(["Ox!"]).any()


def test_a_layer_finds_capitalised_words_but_no_markers():
    matrix = one_hot("ox", "s").matrix_for(["Ox", "OX", "<s>"])
    assert matrix.tolist() == [[1, 0], [1, 0], [0, 0]]


@pytest.mark.parametrize("junk", ["--", "\u2028!", "?\r\n?", "\x85", "\u200b"])
def test_a_token_without_words_shifts_no_other(junk):
    vectors = one_hot("ox", "elk")
    rows = vectors.sentence_vectors([[junk], ["Ox/Ox"], ["Elk/Yak"]])
    assert rows.tolist() == [[0, 0], [1, 0], [0, 1]]
    assert not vectors.sentence_vectors([[junk]]).any()


def test_exact_look_ups_stay_exact():
    assert "Ox" not in one_hot("ox")
    with pytest.raises(KeyError):
        one_hot("ox")["Ox"]


def test_the_vectorizer_weighs_respelt_words():
    pytest.importorskip("sklearn")
    vectorizer = fastlm.compat.SentenceVectorizer(one_hot("ox", "elk"), weighting="idf")
    expected = vectorizer.fit_transform(["ox elk", "elk"])
    np.testing.assert_allclose(vectorizer.fit_transform(["Ox, elk.", "ELK"]), expected)
