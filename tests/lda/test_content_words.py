"""The words that LDA leaves out, so that its topics can be read."""

import re

import numpy as np
import pytest

from fastlm import LDA

TEXTS = ["The 2 oxen don't graze, I know.", "We've had tea and jam in 1990, plan B."] * 5


def words_of(texts, kind=LDA, **settings):
    return set(kind(topic_count=2, sweeps=1, **settings).fit(texts).vocabulary.words)


def test_only_content_words_are_kept():
    assert words_of(TEXTS) == {"oxen", "graze", "tea", "jam", "plan"}
    assert words_of(TEXTS, stop_words=["tea"], max_vocab=3) == {"oxen", "graze", "jam"}
    assert words_of(TEXTS, word_ngrams=3) - words_of(TEXTS) == {"oxen don't graze", "tea and jam"}
    assert words_of(["北京的天气", "我们，经济"]) == {"北京", "天气", "经济"}


def test_the_words_stay_where_the_user_chose_them():
    assert {"the", "2", "b"} <= words_of(TEXTS, content_words=False)
    assert {"The", "2", "B."} <= words_of(TEXTS, LDA.classic)
    assert {"The", "2", "B."} <= words_of([text.split() for text in TEXTS])


@pytest.mark.parametrize("texts", [["a b", "c d"], ["11 12", "13 14"], ["the ox", "an ox"]])
def test_text_with_too_few_content_words_keeps_all(texts):
    assert words_of(texts) == set(" ".join(texts).split())


def test_frequency_finds_function_words_in_any_language_and_boilerplate():
    random = np.random.default_rng(0)
    rare = ["".join(letters) for letters in random.choice(list("klmnopr"), (3000, 8))]
    function_words = ["und", "der", "sich", "aber", "noch", "nicht", "auch", "wie"]
    texts = [f"absender {function_words[i % 8]} {rare[i]} {rare[i - 1]}" for i in range(3000)]
    assert words_of([*texts, "qzx " * 50]) == set(rare)


def test_the_spaces_that_a_segmenter_returns_are_no_words():
    model = LDA(tokenizer=lambda text: re.split("( )", text), topic_count=2, sweeps=1)
    assert model.fit(["a the 1"] * 3).vocabulary.words == ["a", "the", "1"]
