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
    """Remove HTML and XML tags.

    Args:
        s: a string, or bytes of UTF-8.

    Returns:
        The text without anything from a < to the next >.
    """
    return _TAG.sub("", to_unicode(s))


def strip_punctuation(s: Text) -> str:
    """Remove ASCII punctuation.

    Args:
        s: a string, or bytes of UTF-8.

    Returns:
        The text with a space for each run of punctuation.
    """
    return _PUNCTUATION.sub(" ", to_unicode(s))


def strip_numeric(s: Text) -> str:
    """Remove digits.

    Args:
        s: a string, or bytes of UTF-8.

    Returns:
        The text without the digits 0 to 9.
    """
    return _DIGITS.sub("", to_unicode(s))


def strip_non_alphanum(s: Text) -> str:
    """Keep only letters, digits and underscores.

    Args:
        s: a string, or bytes of UTF-8.

    Returns:
        The text with a space for each other character.
    """
    return _NOT_ALPHANUMERIC.sub(" ", to_unicode(s))


def strip_multiple_whitespaces(s: Text) -> str:
    """Collapse white space.

    Args:
        s: a string, or bytes of UTF-8.

    Returns:
        The text with one space for each run of white space.
    """
    return _SPACES.sub(" ", to_unicode(s))


def split_alphanum(s: Text) -> str:
    """Separate letters from digits.

    Args:
        s: a string, or bytes of UTF-8.

    Returns:
        The text with a space wherever a lower-case ASCII letter meets a digit.
    """
    return _LETTER_BESIDE_DIGIT.sub(" ", to_unicode(s))


def remove_stopword_tokens(
    tokens: Iterable[str], stopwords: Container[str] | None = None
) -> list[str]:
    """Drop the stop words from a list of tokens.

    Args:
        tokens: the tokens, whose case matters.
        stopwords: the words to drop. The default is fastlm's `STOPWORDS`, not gensim's list.

    Returns:
        The other tokens.
    """
    return list(filterfalse((STOPWORDS if stopwords is None else stopwords).__contains__, tokens))


def remove_stopwords(s: Text, stopwords: Container[str] | None = None) -> str:
    """Drop the stop words from a text.

    Args:
        s: a string, or bytes of UTF-8. Its case matters.
        stopwords: the words to drop. The default is fastlm's `STOPWORDS`, not gensim's list.

    Returns:
        The other words, joined by spaces.
    """
    return " ".join(remove_stopword_tokens(to_unicode(s).split(), stopwords))


def remove_short_tokens(tokens: Iterable[str], minsize: int = 3) -> list[str]:
    """Drop the short tokens from a list.

    Args:
        tokens: the tokens.
        minsize: the fewest characters that a token may have.

    Returns:
        The other tokens.
    """
    return [token for token in tokens if len(token) >= minsize]


def strip_short(s: Text, minsize: int = 3) -> str:
    """Drop the short words from a text.

    Args:
        s: a string, or bytes of UTF-8.
        minsize: the fewest characters that a word may have.

    Returns:
        The other words, joined by spaces.
    """
    return " ".join(remove_short_tokens(to_unicode(s).split(), minsize))


def lower_to_unicode(text: Text, encoding: str = "utf8", errors: str = "strict") -> str:
    """Decode any bytes, and convert to lower case.

    Args:
        text: a string, or bytes.
        encoding: the encoding of bytes.
        errors: what to do with invalid bytes, as for `bytes.decode`.

    Returns:
        The text as a lower-case string.
    """
    return to_unicode(text, encoding, errors).lower()


def split_on_space(s: Text) -> list[str]:
    """Split at spaces, and at no other white space.

    Args:
        s: a string, or bytes of UTF-8.

    Returns:
        The pieces that are not empty.
    """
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
    """Stem each word of a text by Porter's algorithm.

    Args:
        text: a string, or bytes of UTF-8.

    Returns:
        The lower-case stems, joined by spaces.
    """
    return " ".join(map(_stem_word, to_unicode(text).split()))


stem = stem_text


class PorterStemmer:
    """Porter's algorithm of 1980, with the stems that gensim gives."""

    stem = staticmethod(_stem_word)
    stem_sentence = staticmethod(stem_text)

    def stem_documents(self, docs: Iterable[Text]) -> list[str]:
        """Stem each word of several texts.

        Args:
            docs: strings, or bytes of UTF-8.

        Returns:
            For each text, its lower-case stems joined by spaces.
        """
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
    """Clean a text and split it into tokens.

    Args:
        s: a string, or bytes of UTF-8.
        filters: functions from a text to a text, which are applied in turn.

    Returns:
        What the last filter gives, split at white space.
    """
    return reduce(lambda text, step: step(text), filters, to_unicode(s)).split()


def preprocess_documents(docs: Iterable[Text]) -> list[list[str]]:
    """Apply `preprocess_string`, with its default filters, to several texts.

    Args:
        docs: strings, or bytes of UTF-8.

    Returns:
        The tokens of each text.
    """
    return list(map(preprocess_string, docs))
