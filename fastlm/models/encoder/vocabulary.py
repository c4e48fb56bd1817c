"""An encoder's words: those of its first texts, of later ones, and of pretrained vectors."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Float32s, Int32s
from fastlm._base.errors import InputError
from fastlm.models.encoder.settings import EncoderSettings
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import Lexicon, choose_words
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.word_vectors import WordVectors

MAX_PRETRAINED_WORDS = 100_000  # the first ones, which are the most frequent


class PretrainedRows(NamedTuple):
    words: Int32s  # distinct ids in the model's vocabulary
    vectors: Float32s


def first_words(settings: EncoderSettings, types: Vocabulary, tokenizer: Tokenizer) -> Lexicon:
    return _without_rare_forms(choose_words(settings, types, tokenizer, stemmer=settings.stemmer))


def _without_rare_forms(lexicon: Lexicon) -> Lexicon:
    """Forget the words whose stems were left out, as a saved file does. They may be typos."""
    stemming = lexicon.stemming and lexicon.stemming.within(lexicon.vocabulary)
    return lexicon._replace(stemming=stemming)


def with_new_words(lexicon: Lexicon, settings: EncoderSettings, types: Vocabulary) -> Lexicon:
    """Add the counts of some texts' `types`, and append their words that reach `min_count`."""
    unlimited = replace(settings, min_count=0, max_vocab=None, stop_words=lexicon.stopped or None)
    found = choose_words(unlimited, types, lexicon.tokenizer, stemmer=lexicon.stemmer)
    words, known = found.vocabulary, lexicon.vocabulary
    is_known = words.ids_in(known) >= 0
    new = np.flatnonzero(~is_known & (words.counts >= settings.min_count))
    if settings.max_vocab is not None:
        new = new[: max(0, settings.max_vocab - len(known))]
    vocabulary = known.plus(words.take(np.union1d(np.flatnonzero(is_known), new)))
    stemming = lexicon.stemming
    if stemming is not None:
        stemming = stemming.learn(stemming.forms.plus(types))
    stopped = list(dict.fromkeys([*lexicon.stopped, *found.stopped]))
    return _without_rare_forms(Lexicon(vocabulary, lexicon.tokenizer, stopped, stemming))


def with_pretrained_words(
    lexicon: Lexicon, settings: EncoderSettings, pretrained: WordVectors
) -> tuple[Lexicon, PretrainedRows]:
    """Append the frequent words of `pretrained`, so that a query may use words that no text has.

    Of several spellings or forms of one word, the first gives the vector.
    """
    spellings = _as_tokens(pretrained.vocabulary, lexicon)
    frequent = [token for token, row in spellings.items() if row < MAX_PRETRAINED_WORDS]
    tokens = Vocabulary.of(list(spellings))
    if not (frequent and (lexicon.ids_of_types(tokens) >= 0).any()):
        raise InputError("the `pretrained` vectors have no word in common with the documents")
    uncounted = Vocabulary.of(frequent, np.zeros(len(frequent), np.int64))
    lexicon = with_new_words(lexicon, replace(settings, min_count=0), uncounted)
    words, first = np.unique(lexicon.ids_of_types(tokens), return_index=True)
    rows = np.array(list(spellings.values()))[first[words >= 0]]
    return lexicon, PretrainedRows(words[words >= 0], pretrained[pretrained.vocabulary.take(rows)])


def _as_tokens(words: Vocabulary, lexicon: Lexicon) -> dict[str, int]:
    """Return the tokens that whole words become, each with the id of its first word."""
    tokens: dict[str, int] = {}
    for id, word in enumerate(words):
        parts = lexicon.tokenizer(str(word))
        if len(parts) == 1:
            tokens.setdefault(parts[0], id)
    return tokens
