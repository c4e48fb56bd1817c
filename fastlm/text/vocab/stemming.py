"""Stemming by Snowball (Porter, 2001), once for each distinct word and not for each token."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np

from fastlm._base.arrays import Int32s
from fastlm._base.checks import check_choice
from fastlm._base.settings import setting
from fastlm._native.text import strings
from fastlm._native.text.tokens import StringTable
from fastlm.io.container import Contents
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary, locate_words, order_by_count

NONE = "none"
AUTO = "auto"

# Frequent in English, and rare in other languages. They are a fifth of English prose.
_ENGLISH_WORDS = """
    the of and to that with for this are from which by be it have has not were you what how they
""".split()  # noqa: SIM905
_MIN_ENGLISH_FRACTION = 0.06


def stemmer_setting(default: str) -> Any:
    """Declare the `stemmer` setting of a document model."""
    return setting(
        default,
        "Reduce words to their stems, by the rules of a language such as english, french, german, "
        "russian or spanish. With none, words stay whole. With auto, English text under the words "
        "tokeniser is stemmed, and no other.",
        check=_check_stemmer,
    )


def _check_stemmer(stemmer: object) -> None:
    if stemmer is not None and not (isinstance(stemmer, str) and stemmer in (NONE, AUTO)):
        check_choice("stemmer", stemmer, (NONE, AUTO, *_languages()))


@cache
def _library() -> ModuleType:
    """Import Snowball's stemmers: those in C if they are installed, and else those in Python."""
    return import_module("Stemmer" if find_spec("Stemmer") else "snowballstemmer")


def _languages() -> list[str]:
    return _library().algorithms()


@cache
def snowball(language: str) -> Callable[[str], str]:
    """Return a function that stems one word. Threads may share it."""
    library = _library()
    if library.__name__ == "Stemmer":  # it holds the GIL, and its own cache would only slow it down
        return library.Stemmer(language, maxCacheSize=0).stemWord
    return lambda word: library.stemmer(language).stemWord(word)  # a stemmer holds its word


def choose_language(stemmer: str | None, words: Vocabulary, tokenizer: Tokenizer) -> str | None:
    """Resolve the setting for a corpus with these words. None means no stemming."""
    if stemmer in (None, NONE) or words.integer:
        return None
    if stemmer != AUTO:
        return stemmer
    if tokenizer.name != "words":  # the user has chosen the tokens
        return None
    english_tokens = words.counts[locate_words(_ENGLISH_WORDS, words)].sum()
    return "english" if english_tokens >= _MIN_ENGLISH_FRACTION * words.counts.sum() else None


@dataclass(frozen=True, eq=False)
class Stemming:
    """A stemmer with what it gave for the words of a fit, so that only new words need it.

    Word i of `forms` has the stem `stem_ids[i]` of `stems`, or -1 if it is a stop word.
    """

    language: str
    forms: Vocabulary
    stem_ids: Int32s
    stems: Vocabulary

    @staticmethod
    def of_stop_words(language: str, stop_words: list[str]) -> "Stemming":
        """Start with no stem. Stop words are told by their whole form: "does" is no "doe"."""
        forms = Vocabulary.of(list(dict.fromkeys(filter(None, stop_words))))
        return Stemming(language, forms, np.full(len(forms), -1, np.int32), Vocabulary.of([]))

    @property
    def stop_words(self) -> Vocabulary:
        return self.forms.take(np.flatnonzero(self.stem_ids < 0))

    def stem(self, word: str) -> str:
        return snowball(self.language)(word) or word

    def stem_types(self, types: Vocabulary) -> tuple[Int32s, Vocabulary]:
        """Return the id of each type's stem, or -1; and the stems, the most frequent first."""
        form_ids = self.forms._table.find_all(types.text, types.offsets)
        known = np.flatnonzero(form_ids >= 0)
        known = known[self.stem_ids[form_ids[known]] >= 0]
        new = np.flatnonzero(form_ids < 0)
        old_stems = self.stems.take(self.stem_ids[form_ids[known]])
        new_words = strings.unpack(*strings.take(types.text, types.offsets, new))
        table = StringTable(len(types))
        ids = np.full(len(types), -1, np.int32)
        ids[known] = table.merge(old_stems.text, old_stems.offsets, types.counts[known])
        ids[new] = table.merge(*strings.pack(map(self.stem, new_words)), types.counts[new])
        stems = Vocabulary(*table.arrays())
        # Ties go by the first type of each stem, so that what was known changes nothing.
        first_types = np.unique(ids[ids >= 0], return_index=True)[1]
        order = np.argsort(first_types)
        order = order[order_by_count(stems.counts[order])]
        ranks = np.full(len(order) + 1, -1, np.int32)  # the last is for the -1 of a stop word
        ranks[order] = np.arange(len(order))
        return ranks[ids], stems.take(order)

    def learn(self, types: Vocabulary) -> "Stemming":
        """Return the stemming of a corpus's types, with our stop words."""
        stem_ids, stems = self.stem_types(types)
        forms = types.plus(self.stop_words)
        stem_ids = np.pad(stem_ids, (0, len(forms) - len(types)), constant_values=-1)
        return Stemming(self.language, forms, stem_ids, stems)

    def ids_in(self, vocabulary: Vocabulary) -> Int32s:
        """Return the id of each form's stem in a vocabulary, or -1."""
        return np.append(self.stems.ids_in(vocabulary), np.int32(-1))[self.stem_ids]

    def within(self, vocabulary: Vocabulary) -> "Stemming":
        """Keep the stop words, and the forms of the stems in a model's vocabulary."""
        ids = self.ids_in(vocabulary)
        kept = np.flatnonzero((ids >= 0) | (self.stem_ids < 0))
        return Stemming(self.language, self.forms.take(kept), ids[kept], vocabulary)

    def store(self, contents: Contents, vocabulary: Vocabulary) -> None:
        kept = self.within(vocabulary)
        contents.facts["stemmer"] = self.language
        contents.arrays["form_stems"] = kept.stem_ids
        kept.forms._store(contents, "form_")

    @staticmethod
    def restore(contents: Contents, vocabulary: Vocabulary) -> "Stemming | None":
        language = contents.facts.get("stemmer")
        if language is None:
            return None
        if language not in _languages():
            raise ValueError(f"the installed Snowball has no stemmer for {language!r}")
        forms = Vocabulary._restore(contents, "form_")
        ids = contents.array("form_stems", np.int32, len(forms))
        if ids.min(initial=0) < -1 or ids.max(initial=-1) >= len(vocabulary):
            raise ValueError("a word's stem is outside the vocabulary")
        return Stemming(language, forms, ids, vocabulary)
