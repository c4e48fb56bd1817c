"""Explains a prediction by occlusion: how far a label's score falls without each word."""

import re
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from fastlm._base.arrays import Float32s

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"  # with kana: no space shows where their words end
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0eff"  # which \w lacks
_WORD = rf"[{_IDEOGRAPHS}]|(?:[^\W{_IDEOGRAPHS}]|[{_MARKS}])+|\S"  # slow to compile at import
_WORDS_PER_PASSAGE = 500  # the time for a passage grows with the square of this


def explain(text: str, score: Callable[[list[str]], Float32s]) -> list[tuple[str, float]]:
    """Return each word and its effect, the largest first, whichever its sign.

    Spellings that differ by case are one word. A long text is the mean of its passages.
    """
    words = list(re.finditer(_WORD, text))
    effects: dict[str, float] = defaultdict(float)
    for first in range(0, len(words), _WORDS_PER_PASSAGE):
        passage = words[first : first + _WORDS_PER_PASSAGE]
        start, end = passage[0].start(), passage[-1].end()
        cuts: dict[str, list[int]] = defaultdict(list)
        for word in passage:
            cuts[word.group().lower()] += word.span()
        variants = [_join(text, [start, *own, end]) for own in ([], *cuts.values())]
        scores = score(variants)
        falls = (scores[0] - scores[1:]) * np.float32(len(passage) / len(words))
        for name, fall in zip(cuts, falls.tolist(), strict=True):
            effects[name] += fall
    return sorted(effects.items(), key=lambda item: -abs(item[1]))


def _join(text: str, bounds: list[int]) -> str:
    """Join the spans between the first and second bound, the third and fourth, and so on."""
    return "".join(text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))
