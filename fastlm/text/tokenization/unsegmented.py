"""Warns when a script has no spaces between its words, so that tokens are whole clauses."""

import re

from fastlm._base.arrays import Int32s
from fastlm._base.warning import UnsegmentedTextWarning, warn
from fastlm.text.tokenization.normalization import HAN, KANA, SOUTHEAST_ASIAN
from fastlm.text.vocab.vocabulary import Vocabulary

_SAMPLED_TOKENS = 400
_SAMPLED_BYTES = 600  # of each token
_MIN_CHARACTERS = 60
# For the letters of a script, how many of them a word may have. The last are Tibetan and Ethiopic.
_LONGEST_WORDS = {HAN: 6, HAN + KANA: 9, SOUTHEAST_ASIAN: 14, "\u0f00-\u0fff\u1200-\u137f": 16}


def warn_if_unsegmented(ids: Int32s, vocabulary: Vocabulary, tokenizer: str) -> None:
    """Warn if a quarter of a sample is in tokens too long to be words of their script."""
    sample = ids[:: len(ids) // _SAMPLED_TOKENS + 1]
    bounds = zip(vocabulary.offsets[sample], vocabulary.offsets[sample + 1], strict=True)
    tokens = [str(vocabulary.text[a:b][:_SAMPLED_BYTES].data, "utf-8", "ignore") for a, b in bounds]
    text = "".join(tokens)
    threshold = max(_MIN_CHARACTERS, len(text) / 4)
    # The patterns are slow to compile, and all those scripts come after Thai's first letter.
    if tokenizer == "custom" or sum(c >= "\u0e00" for c in text) < threshold:
        return
    for letters, longest in _LONGEST_WORDS.items():
        if letters == HAN and tokenizer == "chinese":  # its dictionary has longer names
            continue
        lengths = map(len, map(re.compile(f"[{letters}]").findall, tokens))
        if sum(length for length in lengths if length > longest) >= threshold:
            warn(
                "this looks like Chinese or another script without spaces between its words, so "
                "whole clauses become tokens: set `tokenizer` to chinese, to words for Tibetan and "
                "Ethiopic, or else to characters or, in Python, the function of a word segmenter",
                UnsegmentedTextWarning,
            )
            return
