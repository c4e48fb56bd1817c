"""What differs when a classifier reads text."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from fastlm._base.errors import FastlmWarning


@contextmanager
def unsegmented_is_fine(has_character_ngrams: bool) -> Iterator[None]:
    """Character n-grams find the words inside a clause, so there is nothing to warn of."""
    with warnings.catch_warnings():
        if has_character_ngrams:
            warnings.filterwarnings("ignore", "this looks like .* without spaces", FastlmWarning)
        yield
