import unicodedata

import numpy as np
import pytest

import fastlm
from fastlm._native.classifier.texts import fold_words
from fastlm._native.text.strings import pack, unpack
from fastlm.models.classifier.folding import CaseFolding, Folding
from fastlm.text.tokenization.tokenizer import EDITION

SPELLINGS = [
    ("café", unicodedata.normalize("NFD", "CAFÉ")),
    ("việt", "vie\u0302\u0323t"),
    ("한국어", unicodedata.normalize("NFD", "한국어")),
    ("office", "o\ufb03ce"),
    ("abc12", "\uff21\uff22\uff23\uff11\uff12"),
    ("ガス", "\uff76\uff9e\uff7d"),
    ("كتاب", "كت\u0640\u0640اب"),
    ("ทำ", "ท\u0e4d\u0e32"),
    ("co2", "CO₂"),
    ("hyphen", "hy\u00adphen"),
    ("οδός", "ΟΔΌΣ"),
    ("don't", "DON\u2019T"),
]


def pieces(text, rules=None):
    return unpack(*fold_words(*pack(text.split()), rules or Folding(EDITION))[:2])


@pytest.mark.parametrize(("plain", "other"), SPELLINGS)
@pytest.mark.parametrize("tokenizer", ["whitespace", "words"])
def test_two_spellings_of_a_word_have_the_same_features(plain, other, tokenizer):
    model = fastlm.Classifier(tokenizer=tokenizer, buckets=1000, workers=1)
    model.fit([f"{other} ox", "elk yak"], ["a", "b"])
    assert pieces(plain) == pieces(other)
    assert np.array_equal(model.text_vectors(plain), model.text_vectors(other))
    assert model.predict(plain) == "a"


def test_punctuation_of_any_script_is_a_word_and_marks_stay_in_theirs():
    expected = ["'", "it's", "'", "new_york", "!", "हिन्दी", "।", "نعم", "،", "牦牛", "。"]
    assert pieces("'It's' New_York! हिन्दी। نعم، 牦牛。") == expected


def test_words_are_those_of_the_tokeniser():
    text = "Don\u2019t, l'homme; the King's O'Brien"
    words = [piece for piece in pieces(text) if piece not in (",", ";", "l'", "'s")]
    assert words == fastlm.Tokenizer("words")(text)


def test_clusters_fold_as_the_whole_text_does():
    random = np.random.default_rng(0)
    letters = list(
        "aEİßé\u0301\u0323\u0316\u0640\u00ad\ufb01\ufdf2\u1100\u1161\u11a8\uff76\uff9eகொ\u0bbe"
    )
    rules = Folding(EDITION)
    for _ in range(300):
        word = "x" + "".join(random.choice(letters, 8))
        assert pieces(word, rules) == [rules.fold(word)]


def test_a_character_that_folds_to_many_outgrows_no_buffer():
    rules = Folding(EDITION)
    word = "\ufdfa" * 500 + "x"
    assert pieces(word, rules) == rules.fold(word).split()


def test_the_rules_of_stored_models_fold_only_case():
    expected = ["cafe\u0301", "o\ufb03ce", "i", "don", "'", "t", "है।", "\u2026"]
    assert pieces("CAFE\u0301 O\ufb03ce İ don't है।\u2026", CaseFolding(0)) == expected


@pytest.mark.parametrize("stop_words", ["english", ["THE", "Don\u2019t"]])
def test_stop_words_are_folded_and_leave_no_stumps(stop_words):
    model = fastlm.Classifier(stop_words=stop_words, buckets=1000)
    model.fit(["The ox", "don't elk"], ["a", "b"])
    assert set(model.vocabulary.words) == {"</s>", "ox", "elk"}
