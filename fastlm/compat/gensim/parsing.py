"""What scripts take from `gensim.parsing`: filters from a text to a text, and stop words."""

import re
import string
from collections.abc import Callable, Container, Iterable
from functools import lru_cache, reduce
from itertools import filterfalse

from fastlm.compat.gensim.preprocessing import to_unicode
from fastlm.models.lda.content_words import GENERAL_WORDS
from fastlm.text.tokenization.stopwords import STOP_LISTS
from fastlm.text.vocab.stemming import snowball

__all__ = [
    "DEFAULT_FILTERS",
    "STOPWORDS",
    "PorterStemmer",
    "lower_to_unicode",
    "preprocess_documents",
    "preprocess_string",
    "remove_short_tokens",
    "remove_stopword_tokens",
    "remove_stopwords",
    "split_alphanum",
    "split_on_space",
    "stem",
    "stem_text",
    "strip_multiple_whitespaces",
    "strip_non_alphanum",
    "strip_numeric",
    "strip_punctuation",
    "strip_short",
    "strip_tags",
]

Text = str | bytes
Filter = Callable[[str], str]

STOPWORDS = frozenset([*STOP_LISTS["english"], *filter(str.isascii, GENERAL_WORDS)])

_MIN_STEMMED_LENGTH = 3
_TAG = re.compile(r"<[^>]+>")
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]+")
_DIGITS = re.compile("[0-9]+")
_NOT_ALPHANUMERIC = re.compile(r"\W")
_SPACES = re.compile(r"\s{2,}|[^\S ]")  # a single space needs no replacing
_LETTER_BESIDE_DIGIT = re.compile("(?<=[a-z])(?=[0-9])|(?<=[0-9])(?=[a-z])")
_VOWEL_THEN_CONSONANT = re.compile("(?:[aeiou]|[^aeiou]y)[^aeiou]")  # Porter's measure is above 0
_BLI_OR_LOGI = re.compile("(.+)(bl|log)(?:ies|[iy](?:s|eds?|ings?)?)")
_RARE_DOUBLE = re.compile(r"(.*(?:[aeiou]|.y).*([chjkqvwx]))\2(?:ed|ing)s?")


def strip_tags(s: Text) -> str:
    """Remove HTML and XML tags."""
    return _TAG.sub("", to_unicode(s))


def strip_punctuation(s: Text) -> str:
    """Replace each run of ASCII punctuation by a space."""
    return _PUNCTUATION.sub(" ", to_unicode(s))


def strip_numeric(s: Text) -> str:
    """Remove the digits 0 to 9."""
    return _DIGITS.sub("", to_unicode(s))


def strip_non_alphanum(s: Text) -> str:
    """Replace by a space each character that is no letter, digit or underscore."""
    return _NOT_ALPHANUMERIC.sub(" ", to_unicode(s))


def strip_multiple_whitespaces(s: Text) -> str:
    """Replace each run of white space by one space."""
    return _SPACES.sub(" ", to_unicode(s))


def split_alphanum(s: Text) -> str:
    """Put a space wherever a lower-case ASCII letter meets a digit."""
    return _LETTER_BESIDE_DIGIT.sub(" ", to_unicode(s))


def remove_stopword_tokens(
    tokens: Iterable[str], stopwords: Container[str] | None = None
) -> list[str]:
    """Drop the tokens that are in `stopwords`. The default is fastlm's list, and not gensim's."""
    return list(filterfalse((STOPWORDS if stopwords is None else stopwords).__contains__, tokens))


def remove_stopwords(s: Text, stopwords: Container[str] | None = None) -> str:
    """Drop a text's words that are in `stopwords`. The default is fastlm's list, not gensim's."""
    return " ".join(remove_stopword_tokens(to_unicode(s).split(), stopwords))


def remove_short_tokens(tokens: Iterable[str], minsize: int = 3) -> list[str]:
    """Drop the tokens of fewer than `minsize` characters."""
    return [token for token in tokens if len(token) >= minsize]


def strip_short(s: Text, minsize: int = 3) -> str:
    """Drop a text's words of fewer than `minsize` characters."""
    return " ".join(remove_short_tokens(to_unicode(s).split(), minsize))


def lower_to_unicode(text: Text, encoding: str = "utf8", errors: str = "strict") -> str:
    """Decode any bytes, and convert to lower case."""
    return to_unicode(text, encoding, errors).lower()


def split_on_space(s: Text) -> list[str]:
    """Split at spaces, and at no other white space."""
    return list(filter(None, to_unicode(s).strip().split(" ")))


@lru_cache(maxsize=1 << 17)
def _stem_word(word: str) -> str:
    """Snowball follows Porter's paper. gensim follows his program, which has two more rules."""
    word = word.lower()
    if len(word) < _MIN_STEMMED_LENGTH:
        return word
    if (ending := _BLI_OR_LOGI.fullmatch(word)) and _VOWEL_THEN_CONSONANT.search(ending[1]):
        word = ending[1] + ("ble" if ending[2] == "bl" else "log")
    elif doubled := _RARE_DOUBLE.fullmatch(word):  # Snowball undoubles only the usual letters
        word = doubled[1]
    return snowball("porter")(word)


def stem_text(text: Text) -> str:
    """Replace each word by its lower-case stem, by Porter's algorithm."""
    return " ".join(map(_stem_word, to_unicode(text).split()))


stem = stem_text


class PorterStemmer:
    """Porter's algorithm of 1980, with the stems that gensim gives."""

    stem = staticmethod(_stem_word)
    stem_sentence = staticmethod(stem_text)

    def stem_documents(self, docs: Iterable[Text]) -> list[str]:
        return list(map(stem_text, docs))


DEFAULT_FILTERS: list[Filter] = [
    str.lower,
    strip_tags,
    strip_punctuation,
    strip_multiple_whitespaces,
    strip_numeric,
    remove_stopwords,
    strip_short,
    stem_text,
]


def preprocess_string(s: Text, filters: Iterable[Filter] = DEFAULT_FILTERS) -> list[str]:
    """Apply each filter in turn, and split the result at white space."""
    return reduce(lambda text, step: step(text), filters, to_unicode(s)).split()


def preprocess_documents(docs: Iterable[Text]) -> list[list[str]]:
    """Apply `preprocess_string` to each text."""
    return list(map(preprocess_string, docs))
