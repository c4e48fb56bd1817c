"""Chooses the tokeniser where the user names none.

Each model has one of four defaults. Wherever a tokeniser is passed on to a `Corpus`, a default may
stand in for it. Unlike a tokeniser's name, it gives way to that of a corpus or of learnt phrases.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from fastlm._native.text.tokens import TokenBlock
from fastlm.text.corpora.encoder import Piece, Utf8
from fastlm.text.sources.spans import Span
from fastlm.text.tokenization.normalization import (
    FIRST_UNSPACED_LETTER,
    HAN,
    KANA,
    SOUTHEAST_ASIAN,
    TIBETAN_AND_ETHIOPIC,
)
from fastlm.text.tokenization.tokenizer import ASCII_WHITESPACE, Tokenizer

WHITESPACE = "whitespace by default"
ASCII_SPACES = "ASCII whitespace by default"
WORDS = "words by default"
WORDS_FOR_PROSE = "words for prose"
_DEFAULTS = WHITESPACE, ASCII_SPACES, WORDS, WORDS_FOR_PROSE

SAMPLE_CHARACTERS = 1 << 16
_SAMPLE_BYTES = 4 * SAMPLE_CHARACTERS

_MIN_PROSE_TOKENS = 1 / 50  # English prose has 1 in 8, and split text with "mr." under 1 in 80
_MIN_UNSPACED_CHARACTERS = 1 / 5
_MIN_CAPITALISED_LENGTH = 3  # shorter ids differ only in case by chance

_CLOSING = ",.;:!?)\"'\u2019\u201c\u201d\xbb\u2026\u0964\u060c\u061f\u06d4\u0589\u1362"
_SET_APART = frozenset(",.;=()[]{}")  # these stand by themselves in split text and code
_SPLIT_TOKEN = re.compile(
    r"[\u2581\u0120]|##\w|.+@@$"  # word pieces
    r"|</?\w+>$"  # marks such as <unk>
    r"|[^\W_]+_[^\W_]"  # joined words
)
# Longer than a word of its script, or with a word's punctuation attached.
_UNSPACED_CLAUSE = (
    f"[{HAN}][{HAN}{KANA}]{{6}}|[{KANA}]{{6}}[{HAN}]|[{KANA}]{{15}}|[{SOUTHEAST_ASIAN}]{{15}}"
    f"|[{TIBETAN_AND_ETHIOPIC}]{{17}}|[{HAN}{KANA}][\u3001\u3002\uff01\uff0c\uff1f]"
)


def is_default(tokenizer: object) -> bool:
    return isinstance(tokenizer, str) and tokenizer in _DEFAULTS


def choose_tokenizer(default: object, sample: str | None) -> Tokenizer:
    """Apply a default to a sample of text. None stands for token lists, which need no splitting."""
    if default == ASCII_SPACES:
        return ASCII_WHITESPACE
    if sample is None:
        return Tokenizer("whitespace")
    needs_words = default == WORDS or (default == WORDS_FOR_PROSE and is_prose(sample))
    return Tokenizer("words" if needs_words else "whitespace")


def take_sample(pieces: Iterable[Piece]) -> tuple[str | None, Iterator[Piece]]:
    """Return the start of a text, or None if token lists come first; and still all the pieces.

    The sample has one space between tokens, so it does not depend on how the text is stored.
    """
    remaining = iter(pieces)
    taken = []
    sample = ""
    for piece in remaining:
        taken.append(piece)
        if not isinstance(piece, TokenBlock):
            sample = _extend_sample(sample, piece)
        if has_listed_tokens(piece):
            return sample or None, chain(taken, remaining)
        if len(sample) == SAMPLE_CHARACTERS:
            break
    return sample, chain(taken, remaining)


def has_listed_tokens(piece: Piece) -> bool:
    return isinstance(piece, TokenBlock) and piece.token_count > 0


def _extend_sample(sample: str, piece: Utf8 | Span) -> str:
    data = piece.read() if isinstance(piece, Span) else piece
    tokens = f"{sample} {str(data[:_SAMPLE_BYTES], 'utf-8', 'ignore')}".split()
    return " ".join(tokens)[:SAMPLE_CHARACTERS]


def is_prose(sample: str) -> bool:
    """Tell raw prose from text that is already split. docs/tokenizers.md states the rule."""
    counts = Counter(sample.split())
    if _has_unspaced_clauses(counts):
        return True
    threshold = _MIN_PROSE_TOKENS * counts.total()
    split = Counter({token: n for token, n in counts.items() if _SPLIT_TOKEN.match(token)})
    attached = Counter[str]()
    for token in filter(_is_punctuated_word, counts - split):
        attached[token[-1]] += counts[token]
    # A mark that mostly stands apart is attached only to abbreviations.
    punctuated = sum(n for mark, n in attached.items() if n > counts[mark])
    only_abbreviations = split and sample.islower() and attached.keys() == {"."}
    if punctuated >= threshold and punctuated > split.total() and not only_abbreviations:
        return True
    if split or not _SET_APART.isdisjoint(counts) or any(map(_is_id, counts)):
        return False
    capitalised = (t for t in counts if t.istitle() and len(t) >= _MIN_CAPITALISED_LENGTH)
    return sum(counts[token] for token in capitalised if token.lower() in counts) > threshold


def _has_unspaced_clauses(counts: Counter[str]) -> bool:
    # The pattern is slow to compile, and most samples have no letter that it could match.
    candidates = (t for t in counts if not t.isascii() and max(t) >= FIRST_UNSPACED_LETTER)
    in_clauses = sum(len(t) * counts[t] for t in candidates if re.search(_UNSPACED_CLAUSE, t))
    return in_clauses > _MIN_UNSPACED_CHARACTERS * sum(len(t) * n for t, n in counts.items())


def _is_punctuated_word(token: str) -> bool:
    """As in "king," but not in "u.s." or "b52,"."""
    word = token.rstrip(_CLOSING)
    if word == token or not word or "." in word or _is_id(word):
        return False
    return unicodedata.category(word[-1])[0] in "LM"


def _is_id(token: str) -> bool:
    """Say if it mixes letters and digits, or has a capital after a small letter."""
    if token.isalpha():
        return not (token.isupper() or token[1:] == token[1:].lower())
    return any(map(str.isdigit, token)) and any(map(str.isalpha, token))
