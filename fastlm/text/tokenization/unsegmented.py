"""Warns when tokens are whole clauses or texts, and names a tokeniser that gives words."""

import re

import numpy as np

from fastlm._base.arrays import Int32s
from fastlm._base.warning import UnsegmentedTextWarning, warn
from fastlm.text.tokenization.normalization import HAN, KANA, SOUTHEAST_ASIAN
from fastlm.text.vocab.vocabulary import Vocabulary

_SAMPLED_TOKENS = 400
_SAMPLED_BYTES = 600  # of each token
_SAMPLED_WORDS = 1 << 16
_MIN_CHARACTERS = 60
_LONGEST_JAPANESE_NAME = 24
_PRINTED_FRACTION = 0.8
_PRINTED_ITEM = re.compile(r"\['.+'[,\]]|'.+'[,\]]|\[\".+\"[,\]]")

_BY_CHARACTERS = "characters, or in Python to the function of a word segmenter"
# The letters of a script, how many of them a word may have, and the tokeniser for it.
_SCRIPTS = {
    "Chinese": (HAN, 6, "chinese (or to characters)"),
    "Japanese": (HAN + KANA, 9, _BY_CHARACTERS),
    "Thai": ("\u0e00-\u0e7f", 14, _BY_CHARACTERS),
    "Lao": ("\u0e80-\u0eff", 14, _BY_CHARACTERS),
    "Burmese": ("\u1000-\u109f", 14, _BY_CHARACTERS),
    "Khmer": ("\u1780-\u17ff", 14, _BY_CHARACTERS),
    "a Southeast Asian script": (SOUTHEAST_ASIAN, 14, _BY_CHARACTERS),
    "Yi": ("\ua000-\ua48f", 6, _BY_CHARACTERS),
    "Tibetan": ("\u0f00-\u0fff", 16, "words, which gives its syllables"),
    "Ethiopic": ("\u1200-\u137f", 16, "words"),
}


def warn_if_unsegmented(ids: Int32s, vocabulary: Vocabulary, tokenizer: str) -> None:
    """Look at a sample of what a built-in tokeniser has made of a text."""
    if tokenizer in ("characters", "custom"):
        return
    sample = ids[:: len(ids) // _SAMPLED_TOKENS + 1]
    bounds = zip(vocabulary.offsets[sample], vocabulary.offsets[sample + 1], strict=True)
    tokens = [str(vocabulary.text[a:b][:_SAMPLED_BYTES].data, "utf-8", "ignore") for a, b in bounds]
    printed_items = sum(map(bool, map(_PRINTED_ITEM.fullmatch, tokens)))
    if printed_items > max(1, _PRINTED_FRACTION * len(tokens)):
        warn(
            "the texts look like printed lists, so quotes and commas are part of the tokens: make "
            "them lists again with ast.literal_eval, or set `tokenizer` to words"
        )
    elif advice := _segmentation_advice(tokens, tokenizer):
        warn(advice, UnsegmentedTextWarning)


def _segmentation_advice(tokens: list[str], tokenizer: str) -> str | None:
    """Give advice if a quarter of the text is in tokens too long to be words of their script."""
    text = "".join(tokens)
    threshold = max(_MIN_CHARACTERS, len(text) / 4)
    # Those scripts lie in these ranges, and their patterns are slow to compile.
    if sum("\u0e00" <= letter < "\u2000" or letter >= "\u3000" for letter in text) < threshold:
        return None
    kana, han = (len(re.findall(f"[{letters}]", text)) for letters in (KANA, HAN))
    # Chinese may quote a few kana, and one Japanese name is no text.
    is_japanese = 4 * kana > han and sum(map(len, set(tokens))) > _LONGEST_JAPANESE_NAME
    applies = {"Japanese": is_japanese, "Chinese": 4 * kana <= han and tokenizer != "chinese"}
    for script, (letters, longest, remedy) in _SCRIPTS.items():
        find = re.compile(f"[{letters}]").findall
        if not applies.get(script, True) or not find(text):
            continue
        in_clauses = sum(length for length in map(len, map(find, tokens)) if length > longest)
        if in_clauses >= threshold:
            has_breaks = text.count("\u200b") > len(text) / 20  # zero-width spaces
            return (
                f"this looks like {script} without spaces between its words, so whole clauses "
                f"become tokens: set `tokenizer` to {'words' if has_breaks else remedy}"
            )
    return None


def warn_if_texts_are_tokens(sentences: int, tokens: int, vocabulary: Vocabulary) -> None:
    """The rows of a table of one column look like lists of one token."""
    if not 2 < sentences == tokens:
        return
    sampled = min(len(vocabulary), _SAMPLED_WORDS)
    spaces = np.count_nonzero(vocabulary.text[: vocabulary.offsets[sampled]] == ord(" "))
    if spaces > 1.5 * sampled:  # more than names of two words would have
        warn(
            "each item of the source is a list of one text, which is taken for one token: give "
            "the texts themselves, as in [row[0] for row in rows]"
        )
