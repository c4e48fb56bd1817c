import numpy as np
import pytest

from fastlm import FastlmError, compat

gensim = pytest.importorskip("gensim.models.fasttext")
LEE = pytest.importorskip("gensim.test.utils").datapath("lee_fasttext_new.bin")


@pytest.mark.parametrize(
    "ask",
    [
        lambda wv: wv["governments"],
        lambda wv: wv[["the", "governments"]],
        lambda wv: wv.get_vector("governments", norm=True),
        lambda wv: wv.get_sentence_vector(["the", "governments"]),
        lambda wv: wv.similarity("governments", "police"),
        lambda wv: wv.n_similarity(["governments", "the"], ["policemen"]),
        lambda wv: [score for _, score in wv.most_similar("governments")],
        lambda wv: ["governments" in wv, "governments" in wv.key_to_index],
    ],
)
def test_answers_are_gensims(ask):
    theirs = ask(gensim.load_facebook_vectors(LEE))
    for ours in (compat.load_facebook_vectors(LEE), compat.load_facebook_model(LEE).wv):
        np.testing.assert_allclose(ask(ours), theirs, atol=1e-5)


def test_gensims_script_trains_saves_and_goes_on(sentences, tmp_path):
    model = compat.FastText(sentences, vector_size=8, min_n=2, bucket=500, sample=0, workers=1)
    assert model.wv.most_similar("a0x")[0][0][0] == "a"
    model.save(tmp_path / "model")
    assert (compat.FastText.load(tmp_path / "model").wv["a0x"] == model.wv["a0x"]).all()
    compat.save_facebook_model(model, tmp_path / "model.bin")
    theirs = gensim.load_facebook_vectors(tmp_path / "model.bin")
    np.testing.assert_allclose(theirs["a0x"], model.wv["a0x"], atol=1e-5)

    again, more = compat.load_facebook_model(tmp_path / "model.bin"), [["a0", "a11"]] * 9
    again.build_vocab(more, update=True)
    again.train(more, total_examples=len(more), epochs=again.epochs)
    assert again.wv.index_to_key[-1] == "a11" and (again.min_n, again.bucket) == (2, 500)


def test_word_ngrams_are_refused():
    with pytest.raises(FastlmError, match="word_ngrams"):
        compat.FastText(word_ngrams=2)


def test_subwords_survive_every_way_to_keyed_vectors(tmp_path):
    theirs = gensim.load_facebook_vectors(LEE)
    compat.load_facebook_vectors(LEE).save(tmp_path / "vectors.kv")
    copied = compat.KeyedVectors.wrap(compat.from_gensim(theirs))
    for ours in (compat.KeyedVectors.load(tmp_path / "vectors.kv"), copied):
        assert "governments" in ours
        np.testing.assert_allclose(ours["governments"], theirs["governments"], atol=1e-5)


def test_evaluation_skips_unseen_words_as_gensim_does(tmp_path):
    pairs = tmp_path / "pairs.tsv"
    pairs.write_text("the\tof\t5\nthe\tpolice\t1\nof\tto\t4\ngovernments\tpolice\t9\n")
    theirs = gensim.load_facebook_vectors(LEE).evaluate_word_pairs(pairs)
    ours = compat.load_facebook_vectors(LEE).evaluate_word_pairs(pairs)
    assert (ours[0][0], ours[2]) == (pytest.approx(theirs[0][0], abs=1e-3), 25)


def test_only_a_fasttext_model_is_saved_as_one(tmp_path):
    with pytest.raises(FastlmError, match="not Word2Vec"):
        compat.save_facebook_model(compat.Word2Vec(), tmp_path / "model.bin")
