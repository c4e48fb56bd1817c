"""The adapter's preprocessing splits as gensim's pattern does."""

import re
import unicodedata

import numpy as np

from fastlm.compat.gensim.preprocessing import deaccent, simple_preprocess, tokenize

LETTERS = re.compile(r"[^\W\d]+")
CHARACTERS = [*map(chr, range(0x250)), *"²½٣Ⅷ北ー\u0301\u0903\ud800𝒜😀", *"abc__  " * 50]
TEXT = "".join(np.random.default_rng(0).choice(np.array(CHARACTERS, object), 20_000))


def test_words_are_runs_of_letters_and_underscores():
    assert list(tokenize(TEXT)) == LETTERS.findall(TEXT)
    words = LETTERS.findall(TEXT.lower())
    assert simple_preprocess(TEXT, max_len=5) == [
        word for word in words if 2 <= len(word) <= 5 and word[0] != "_"
    ]
    assert list(tokenize(np.str_("An ox"))) == ["An", "ox"]


def test_deaccent_drops_nonspacing_marks():
    kept = (c for c in unicodedata.normalize("NFD", TEXT) if unicodedata.category(c) != "Mn")
    assert deaccent(TEXT) == unicodedata.normalize("NFC", "".join(kept))


def test_a_repeated_word_is_one_object():
    first, other, again = simple_preprocess("élan elan Élan")
    assert first is again
    assert (first, other) == ("élan", "elan")
