"""Tells the words that can describe a topic from those that would head every one."""

import re

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from fastlm._base.arrays import Int64s
from fastlm.text.count_matrix import document_frequencies
from fastlm.text.tokenization.stopwords import STOP_LISTS, normalize_stop_words
from fastlm.text.tokenization.unsegmented import is_one_character
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.stemming import Stemming

# Beyond the built-in lists, which are short because a search may need such words.
GENERAL_WORDS = """
    one two three four five six seven eight nine ten first last next many much few less least
    several own same else others none ones us something anything nothing everything someone anyone
    everyone somebody anybody nobody everybody whatever whoever again already always never ever
    often sometimes now still even once almost quite rather really actually probably perhaps maybe
    however therefore thus hence instead otherwise anyway enough well yes oh ok please etc
    since until till unless across along around away back behind beyond per toward towards via
    together further get gets got getting go goes going went gone make makes made take see say says
    said know think want like use used using come put give let seem seems done including mr mrs
    他的 一种 一些 这种 这是 其中 其他 以上 之后 之间 之一 以后 当时 同时 后来 其后 此外 另外 不过
    只有 还有 不是 就是 不能 不会 可能 成为 作为 认为 称为 进行 包括 例如 许多 第一 第二
""".split()  # noqa: SIM905
# Digits and signs with at most one letter; or two hiragana, which spell Japanese grammar.
_NOT_A_WORD = re.compile(r"[\d\W_]*(?:[a-z][\d\W_]*)?|[\u3041-\u309f]{2}")

# Frequency says little about a word unless there are many documents and many other words.
_MIN_DOCUMENTS = 100
_MIN_WORDS = 2000
_MAX_DOCUMENT_FRACTION = 0.25
# A word that a few documents repeat this often is a piece of a table or of an encoded file.
_FEW_DOCUMENTS_FRACTION = 0.005
_MAX_REPEATS = 8
_MIN_LISTED_FRACTION = 0.1  # of the tokens, for the lists to be of the text's language
_TOP_WORDS = 10
_MIN_TOP_FRACTION = 0.12  # they are a fifth of prose, and far less of text without function words
_FUNCTION_WORDS = 200
_MAX_FUNCTION_WORD_LENGTH = 6


def is_content_term(
    lexicon: Lexicon, counts: csr_matrix, fragments: list[str], stemming: Stemming | None
) -> NDArray[np.bool_]:
    """Judge each term, of which the most frequent is first. An n-gram goes by its two ends."""
    vocabulary = lexicon.vocabulary
    terms = list(map(str, vocabulary.words))
    listed = [*STOP_LISTS["english"], *STOP_LISTS["chinese"], *GENERAL_WORDS]
    if stemming is not None:
        listed += [*map(stemming.stem, listed)]
    stopped = set(normalize_stop_words(listed, vocabulary, lexicon.tokenizer))
    stopped.update(fragments)
    is_large = counts.shape[0] >= _MIN_DOCUMENTS and len(terms) >= _MIN_WORDS
    if is_large:
        stopped |= _unlisted_function_words(terms, vocabulary.counts, stopped)

    def is_content(word: str) -> bool:
        return not (word in stopped or is_one_character(word) or _NOT_A_WORD.fullmatch(word))

    ends = ((term.partition(" ")[0], term.rpartition(" ")[2]) for term in terms)
    kept = np.array([all(map(is_content, set(pair))) for pair in ends])
    if is_large:
        frequencies = document_frequencies(counts)
        fractions = frequencies / counts.shape[0]
        is_repeated = vocabulary.counts > _MAX_REPEATS * frequencies
        kept &= fractions <= _MAX_DOCUMENT_FRACTION
        kept &= ~(is_repeated & (fractions < _FEW_DOCUMENTS_FRACTION))
    return kept


def _unlisted_function_words(terms: list[str], counts: Int64s, listed: set[str]) -> set[str]:
    """Return the short words among the most frequent, for prose in a language without a list."""
    frequent = terms[:_FUNCTION_WORDS]
    shares = counts[:_FUNCTION_WORDS] / counts.sum()
    is_listed = [word in listed for word in frequent]
    if (
        shares[is_listed].sum() >= _MIN_LISTED_FRACTION
        or shares[:_TOP_WORDS].sum() < _MIN_TOP_FRACTION
    ):
        return set()
    short = (word for word in frequent if len(word) <= _MAX_FUNCTION_WORD_LENGTH)
    return {word for word in short if not any(map(str.isdigit, word))}
