"""Notices tokens that are no words, and says how to get words."""

import re

import numpy as np

from fastlm._base.arrays import Int32s
from fastlm._base.warning import UnsegmentedTextWarning, warn
from fastlm.text.tokenization.normalization import HAN, KANA, SOUTHEAST_ASIAN
from fastlm.text.vocab.vocabulary import Vocabulary

_SAMPLED_TOKENS, _SAMPLED_BYTES = 400, 600
_SAMPLED_TYPES = 1 << 16
_ENOUGH_CHARACTERS = 60
_LONGEST_JAPANESE_NAME = 24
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
    cuts = zip(vocabulary.offsets[sample], vocabulary.offsets[sample + 1], strict=True)
    tokens = [str(vocabulary.text[a:b][:_SAMPLED_BYTES].data, "utf-8", "ignore") for a, b in cuts]
    if advice := _printed_lists(tokens):
        warn(advice)
    elif advice := _unsegmented(tokens, tokenizer):
        warn(advice, UnsegmentedTextWarning)


def _printed_lists(tokens: list[str]) -> str | None:
    if sum(map(bool, map(_PRINTED_ITEM.fullmatch, tokens))) <= max(1, 0.8 * len(tokens)):
        return None
    return (
        "the texts look like printed lists, so quotes and commas are part of the tokens: make "
        "them lists again with ast.literal_eval, or set `tokenizer` to words"
    )


def _unsegmented(tokens: list[str], tokenizer: str) -> str | None:
    """Give advice if much of the text is in tokens too long to be words of their script."""
    text = "".join(tokens)
    # Those scripts lie in these ranges, and their patterns are slow to compile.
    enough = max(_ENOUGH_CHARACTERS, len(text) / 4)
    if sum("\u0e00" <= letter < "\u2000" or letter >= "\u3000" for letter in text) < enough:
        return None
    kana, han = (len(re.findall(f"[{letters}]", text)) for letters in (KANA, HAN))
    is_japanese = 4 * kana > han and sum(map(len, set(tokens))) > _LONGEST_JAPANESE_NAME
    applies = {"Japanese": is_japanese, "Chinese": 4 * kana <= han and tokenizer != "chinese"}
    for script, (letters, longest, remedy) in _SCRIPTS.items():
        find = re.compile(f"[{letters}]").findall
        if not applies.get(script, True) or not find(text):
            continue
        in_clauses = sum(length for length in map(len, map(find, tokens)) if length > longest)
        if in_clauses >= enough:
            has_breaks = text.count("\u200b") > len(text) / 20
            return (
                f"this looks like {script} without spaces between its words, so whole clauses "
                f"become tokens: set `tokenizer` to {'words' if has_breaks else remedy}"
            )
    return None


def warn_if_texts_are_tokens(sentences: int, tokens: int, vocabulary: Vocabulary) -> None:
    """The rows of a table of one column look like lists of one token."""
    if not 2 < sentences == tokens:
        return
    types = min(len(vocabulary), _SAMPLED_TYPES)
    if np.count_nonzero(vocabulary.text[: vocabulary.offsets[types]] == ord(" ")) > 1.5 * types:
        warn(
            "each item of the source is a list of one text, which is taken for one token: give "
            "the texts themselves, as in [row[0] for row in rows]"
        )
