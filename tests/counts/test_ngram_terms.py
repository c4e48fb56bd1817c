import pickle

import numpy as np
import pytest

import fastlm
from fastlm import BagOfWords, InputError, SettingError, TfIdf
from fastlm.models.counts import ngram_terms

TEXTS = ["", "the cat sat on the mat", "", "a cat", "scatter 猫在 é😀 a", "the", "on a mat", ""]
NEW = ["the cat on a mat", "", "cats 猫", "yak"]
WORDS = {"tokenizer": str.split, "token_pattern": None}


def terms(model, source):
    rows, names = model.transform(source), model.get_feature_names_out()
    return [dict(zip(names[row.indices], row.data.tolist(), strict=True)) for row in rows]


@pytest.mark.parametrize("at_once", [25, 1 << 18])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"word_ngrams": 3}, {"ngram_range": (1, 3), **WORDS}),
        ({"word_ngrams": 2, "min_df": 2}, {"ngram_range": (1, 2), "min_df": 2, **WORDS}),
        (
            {"word_ngrams": 2, "stop_words": ["the", "on"]},
            {"ngram_range": (1, 2), "stop_words": ["the", "on"], **WORDS},
        ),
        ({"word_ngrams": 0, "max_n": 3}, {"analyzer": "char_wb", "ngram_range": (1, 3)}),
        (
            {"word_ngrams": 0, "min_n": 4, "max_n": 6},
            {"analyzer": "char_wb", "ngram_range": (4, 6)},
        ),
    ],
)
def test_terms_and_weights_are_scikit_learns(ours, theirs, at_once, monkeypatch):
    text = pytest.importorskip("sklearn.feature_extraction.text")
    monkeypatch.setattr(ngram_terms, "_TERMS_AT_ONCE", at_once)
    for model, peer in (BagOfWords, text.CountVectorizer), (TfIdf, text.TfidfVectorizer):
        model, peer = model(tokenizer="whitespace", **ours), peer(lowercase=False, **theirs)
        pairs = [(model.fit_transform(TEXTS), peer.fit_transform(TEXTS))]
        pairs.append((model.transform(NEW), peer.transform(NEW)))
        assert sorted(model.vocabulary) == sorted(peer.vocabulary_)
        order = [peer.vocabulary_[term] for term in model.vocabulary]
        for found, wanted in pairs:
            np.testing.assert_allclose(found.toarray(), wanted.toarray()[:, order], 1e-12)


def test_runs_cross_pieces_and_never_documents(monkeypatch):
    monkeypatch.setattr(ngram_terms, "_TERMS_AT_ONCE", 2)
    model = BagOfWords(word_ngrams=2).fit(documents := [[1, 2, 1, 2], [], [2], []])
    assert terms(model, documents) == [{"1": 2, "2": 2, "1 2": 2, "2 1": 1}, {}, {"2": 1}, {}]
    assert model.transform([]).shape == (0, 4) and not model.transform([""]).nnz


def test_a_word_is_kept_apart_from_the_same_characters():
    model = BagOfWords(min_n=3, max_n=3).fit(["cat", "scatter"])
    assert terms(model, ["cat"]) == [{"cat": 1, "\t ca": 1, "\tcat": 1, "\tat ": 1}]
    assert model.one_hot("cat yak").sum() == 1


def test_both_kinds_together_are_each_alone():
    both, by_words, by_characters = (
        BagOfWords(**settings).fit(TEXTS)
        for settings in ({"word_ngrams": 2, "max_n": 3}, {"word_ngrams": 2}, {"max_n": 3})
    )
    wanted = [a | b for a, b in zip(terms(by_words, NEW), terms(by_characters, NEW), strict=True)]
    assert terms(both, NEW) == wanted
    for model in (both, by_characters):
        counts = model.vocabulary.counts
        assert counts.tolist() == model.transform(TEXTS).sum(0).tolist()[0]
        assert (np.diff(counts) <= 0).all()
        assert model.transform([]).shape[0] == model.transform(["", ""]).nnz == 0


def test_a_token_may_contain_any_character():
    model = BagOfWords(word_ngrams=2).fit([["a\nb", "\0"]])
    assert set(model.vocabulary) == {"a\nb", "\0", "a\nb \0"}


def test_a_stop_word_is_no_stop_to_the_same_characters():
    model = BagOfWords(word_ngrams=0, min_n=3, max_n=3, stop_words=["the"]).fit(["the other"])
    assert terms(model, ["the", "other"])[0] == {} and "the" in model.vocabulary


def test_a_short_text_among_many_terms(sentences):
    model = TfIdf(word_ngrams=3).fit(sentences[:300])
    text = [*sentences[0][:3], "yak"]
    assert terms(model, [text])[0] == terms(model, [text, *sentences[:300]])[0]
    assert dict(model.top_terms(text)) == terms(model, [text])[0]


def test_unspaced_text_needs_no_other_tokeniser():
    model = TfIdf(word_ngrams=0, max_n=2).fit(["我们今天在北京的大学里学习自然语言处理"] * 40)
    assert model.similarity("北京大学", "在北京") > 0


@pytest.mark.parametrize("kind", ["InvertedIndex", "LSA"])
def test_search_tells_the_order_of_words(kind, tmp_path):
    texts = ["dog bites man", "man bites dog", "cat naps"]
    settings = {"vector_size": 3} if kind == "LSA" else {}
    getattr(fastlm, kind)(word_ngrams=2, **settings).fit(texts).save(tmp_path / "m")
    model = fastlm.load(tmp_path / "m")
    assert model.search("man bites")[0].id == model.search_batch(["man bites"])[0][0].id == 1


def test_files_and_pickles_keep_the_terms(tmp_path):
    model = TfIdf(word_ngrams=2, max_n=2, stop_words="english").fit(TEXTS)
    model.save(tmp_path / "m")
    for twin in (TfIdf.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert terms(twin, NEW) == terms(model, NEW)
    assert "cat sat" in model.vocabulary and "sat mat" in model.vocabulary


def test_mistakes():
    for bad in ({"word_ngrams": 0}, {"min_n": 3, "max_n": 2}, {"max_n": 101}, {"word_ngrams": -1}):
        with pytest.raises(SettingError):
            TfIdf(**bad)
    with pytest.raises(SettingError, match="was 1 when fitting"):
        TfIdf().fit(TEXTS).set_params(word_ngrams=2).transform(NEW)
    with pytest.raises(SettingError, match="whole words"):
        BagOfWords(word_ngrams=0, max_n=3).fit(TEXTS).one_hot("cat")
    with pytest.raises(InputError, match="stop_words"):
        TfIdf(word_ngrams=2, stop_words=["the"]).fit(["the the"])


def test_a_saved_model_skips_the_same_spellings_of_stop_words(tmp_path):
    settings = {"word_ngrams": 2, "stop_words": "english", "tokenizer": "whitespace"}
    fastlm.BagOfWords(**settings).fit(["ox The elk"]).save(tmp_path / "bag.fastlm")
    assert fastlm.load(tmp_path / "bag.fastlm").transform(["ox The elk"]).nnz == 3
