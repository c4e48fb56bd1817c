"""An unseen word works wherever a word is taken."""

import json

import numpy as np
import pytest

import fastlm
from fastlm import UnknownWordError
from fastlm.evaluate import evaluate_analogies, evaluate_similarities


def test_in_tells_only_of_the_vocabulary(model):
    assert "walks" in model.vectors and "walkers" not in model.vectors


def test_look_ups_agree_singly_and_in_batches(model):
    vectors, words = model.vectors, ["walkers", "walks", "中文字典"]
    assert (vectors[words] == [vectors[word] for word in words]).all()
    assert (vectors.subset(words).matrix == vectors[words]).all()
    assert (vectors["walks"] == vectors.matrix[vectors.row("walks")]).all()


def test_a_large_batch_agrees_with_small_ones(model):
    words = [f"walk{number}" for number in range(5000)]
    small = [model.vectors[words[start : start + 1000]] for start in range(0, 5000, 1000)]
    assert (model.vectors[words] == np.concatenate(small)).all()


def test_queries_take_an_unseen_word_as_its_vector(model):
    vectors, raw = model.vectors, model.vectors["walkers"]
    assert vectors.most_similar("walkers") == vectors.most_similar(raw)
    assert vectors.most_similar_batch(["walkers"]) == vectors.most_similar_batch([raw])
    assert vectors.analogy("cook", "cooks", "walkers") == vectors.analogy("cook", "cooks", raw)
    assert vectors.similarity("walkers", raw) == pytest.approx(1)
    assert vectors.odd_one_out(["walkers", "cookers", "jumpers"]) == "cookers"
    means = vectors.sentence_vectors(["walkers qqqq cook", "qqqq"])
    np.testing.assert_allclose(means, [(raw + vectors["cook"]) / 2, 0 * raw], atol=1e-6)


@pytest.mark.parametrize("word", ["qqqq", "", "日本", None, 1.5])
def test_a_word_without_a_known_ngram_is_an_error(new, inflected, word):
    vectors = new(buckets=5, epochs=1).fit(inflected).vectors  # so every bucket is in use
    for ask in (lambda: vectors[word], lambda: vectors[["walk", word]]):
        with pytest.raises(UnknownWordError):
            ask()


def test_an_unseen_word_is_spelt_as_the_tokeniser_would(new, inflected):
    vectors = new(tokenizer="words", epochs=1).fit(list(map(" ".join, inflected))).vectors
    assert (vectors["Walkers"] == vectors["walkers"]).all()
    assert (vectors["WALKS"] == vectors["walks"]).all()


def test_evaluation_covers_unseen_words(model, tmp_path):
    (pairs := tmp_path / "pairs").write_text("Walkers jump 9\nwalkers cook 1\nqqqq cook 5\n")
    score = evaluate_similarities(model.vectors, pairs)
    assert (score.covered, score.spearman) == (2, pytest.approx(1))
    answer = model.vectors.analogy("cook", "cooks", "walkers")[0][0]
    (questions := tmp_path / "questions").write_text(f": forms\ncook cooks walkers {answer}\n")
    assert evaluate_analogies(model.vectors, questions).accuracy == 1


def test_a_map_shows_an_unseen_word(model):
    from fastlm.plots import map_neighbours

    assert map_neighbours(model.vectors, ["walkers"], topn=3).words[0] == "walkers"


def test_a_vectorizer_counts_unseen_words(model):
    from fastlm.compat import SentenceVectorizer

    made = SentenceVectorizer(model.vectors, weighting="idf").fit(["walk cook", "cook"])
    np.testing.assert_allclose(made.transform(["walkers"])[0], model.vectors["walkers"], atol=1e-6)


@pytest.mark.parametrize("output", ["model.bin", "model.bin.gz", "model.fastlm"])
def test_the_command_line_trains_and_asks(cli, inflected, tmp_path, output):
    (tmp_path / "text").write_text("\n".join(map(" ".join, inflected)), "utf-8")
    shape = ["--subwords", "--buckets", 9000, "--vector-size", 12, "--sample", 0]
    assert cli("train", "skipgram", "text", *shape, "-o", output).code == 0
    assert json.loads(cli("similar", output, "cookers", "--json").out)[0]["word"] in [
        stem + ending
        for stem in ("cook", "boil", "roast", "grill", "toast")
        for ending in ("", "s", "ed", "ing")
    ]
    if output != "model.fastlm":
        more = ["train", "skipgram", "text", "--update", output, "-o", "more.bin"]
        assert "add --subwords" in cli(*more).refusal()
        assert cli(*more, "--subwords").code == 0 and fastlm.load("more.bin").buckets == 9000


def test_ngram_options_need_subwords(cli, corpus_file):
    assert "--subwords" in cli("train", "cbow", corpus_file, "--max-n", 4, "-o", "v").refusal()


def test_bytes_are_not_taken_for_a_list_of_numbers(new):
    vectors = new(epochs=1).fit([["walk", "97", "98"] * 9]).vectors
    for ask in (vectors.__getitem__, vectors.most_similar, vectors.subset):
        with pytest.raises(fastlm.FastlmError, match=r"b'ab'|bytes"):
            ask(b"ab")


def test_convert_keeps_the_ngrams_or_says_that_it_cannot(cli, model, tmp_path):
    model.save(tmp_path / "model.fastlm")
    assert "unseen" not in cli("convert", "model.fastlm", "out.bin").err
    found = fastlm.WordVectors.load(tmp_path / "out.bin")["walkers"]
    np.testing.assert_allclose(found, model.vectors["walkers"], atol=1e-5)
    assert "unseen" not in cli("convert", "out.bin", "again.fastlm").err
    for arguments in (["model.fastlm", "plain.bin", "--binary"], ["out.bin", "plain.txt"]):
        assert "unseen" in cli("convert", *arguments).err
        assert fastlm.WordVectors.load(tmp_path / arguments[1]).table.subwords is None


def test_commands_map_fasttexts_file(cli, model, tmp_path, monkeypatch):
    model.save_fasttext(tmp_path / "model.bin")
    monkeypatch.delattr("fastlm.vectors.fasttext_table.require_memory")  # which a copy calls
    assert cli("similar", "model.bin", "walkers").code == 0
