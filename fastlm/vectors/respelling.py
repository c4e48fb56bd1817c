"""Finds a word of raw text among words that were cleaned before training.

Other tools' files store no tokeniser, so the words themselves must show how they were cleaned.
"""

from collections.abc import Iterator

from fastlm._native.text.reader import Reader
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary

_SAMPLE_SIZE = 10_000  # the first words, which are the most frequent
# Brackets and signs are left out, since they make other tokens: <s>, [CLS], ##ing, C++.
_PUNCTUATION = ".,;:!?\"'()\u2018\u2019\u201c\u201d\u201e\xab\xbb\u2026\xa1\xbf\u3001\u3002\uff0c"
_WORDS = Tokenizer("words")


class Respeller:
    """The other spellings under which a vocabulary may hold a word that it lacks."""

    def __init__(self, vocabulary: Vocabulary, reader: Reader) -> None:
        self._reader = reader
        sample = list(map(str, vocabulary.take(range(min(len(vocabulary), _SAMPLE_SIZE)))))
        is_text = not vocabulary.integer
        # Lower-case vectors often have placeholders in capitals, such as <UNK> and NUM.
        self.is_lower_case = is_text and all(w == w.lower() or w.isupper() for w in sample)
        has_commas = any(word.endswith(",") and word[:-1].isalpha() for word in sample)
        self._is_trimmed = is_text and not has_commas

    def find(self, word: str) -> int | None:
        """Return the id of the first other spelling that is known."""
        return next((id for id in map(self._reader.find, self._spellings(word)) if id >= 0), None)

    def _spellings(self, word: str) -> Iterator[str]:
        trimmed = word.strip(_PUNCTUATION)
        if self.is_lower_case:
            yield word.lower()
            yield trimmed.lower()
            yield _WORDS.fold(trimmed)
        elif self._is_trimmed:
            yield trimmed
