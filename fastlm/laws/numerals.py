"""Finds the numbers that a text writes with digits."""

import re
from collections import Counter
from decimal import Decimal

from fastlm._base.checks import check_choice
from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.sources.reader import Source

SPLITTING_TOKENIZERS = ("words", "characters")

# The whole sequence of digits and separators is taken first, so that no part of 1.2.3 passes for a
# number. Only Latin letters make it a name, as Chinese puts no space before a number.
_NUMERAL = re.compile(
    r"(?P<name>[A-Za-z_])?(?P<sign>(?<![\dA-Za-z%)])[-−])?"
    r"(?P<body>(?:(?<![\w.)])\.)?\d+(?:[.,'’]\d+)*)(?P<exponent>[eE][-+−]?\d{1,3}(?!\d))?"
)
_WELL_FORMED = re.compile(r"(?:\d*|(?!0)\d{1,3}(?:,\d{2,3})*,\d{3})(?:\.\d+)?")
_TO_ENGLISH = {"point": str.maketrans("'’", ",,"), "comma": str.maketrans(".,'’", ",.,,")}
_DIGIT = re.compile(r"\d")
_MAX_CHARACTERS = 400
_MAX_MALFORMED_FRACTION = 0.1


def find_numbers(source: Source, *, decimal: str = "point") -> Counter[Decimal]:
    """Count the numbers in a text, such as 7, -0.25, $1,234.50 and 6.02e23.

    Thousands may also be grouped as in 1'234.5 and 1,23,456. A unit is ignored, so 5km is 5. A dash
    or a space separates numbers, so "1990-1995" and "1 000" are two each. Digits in a name (B52,
    mp3) and malformed numbers (1.2.3, 12,34) are left out. A warning names one of the latter if
    they exceed a tenth of the numbers found.

    Args:
        source: a `Corpus`, or anything that one is made from.
        decimal: the decimal separator: "point" for 1,234.5 and "comma" for 1.234,5.

    Returns:
        How often each number occurs, which `benford_test` takes.

    Raises:
        InputError: if the corpus was encoded in a way that splits numbers, or joins them to words.
    """
    check_choice("decimal", decimal, _TO_ENGLISH)
    corpus = Corpus.of(source)
    if corpus.tokenizer.name in SPLITTING_TOKENIZERS:
        raise InputError(
            f"the {corpus.tokenizer.name} `tokenizer` has split the numbers: "
            "give the original text file"
        )
    if corpus.tokenizer.phrases:
        raise InputError("phrases such as in_1990 hide numbers: give the original text file")
    numbers: Counter[Decimal] = Counter()
    malformed: Counter[str] = Counter()
    types = zip(map(str, corpus.vocabulary), corpus.vocabulary.counts.tolist(), strict=True)
    for word, count in types:
        for match in _NUMERAL.finditer(word) if _DIGIT.search(word) else ():
            if match["name"]:
                continue
            body = match["body"].translate(_TO_ENGLISH[decimal])
            if len(body) <= _MAX_CHARACTERS and _WELL_FORMED.fullmatch(body):
                text = (match["sign"] or "") + body.replace(",", "") + (match["exponent"] or "")
                numbers[Decimal(text.replace("−", "-"))] += count
            else:
                malformed[match["body"][:40]] += count
    if malformed.total() > _MAX_MALFORMED_FRACTION * numbers.total():
        warn(
            f"left out {malformed.total():,} sequences of digits, such as "
            f"{malformed.most_common(1)[0][0]}, that are no number with a decimal {decimal}: "
            "check `decimal`, and put spaces between numbers"
        )
    return numbers
