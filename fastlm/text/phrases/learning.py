"""Learns which adjacent words form a phrase, as word2phrase does (Mikolov et al., 2013)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Int32s, offsets_of, select_rows
from fastlm._base.checks import check_number
from fastlm._base.errors import SettingError
from fastlm._base.progress import progress_bar
from fastlm._base.settings import setting
from fastlm.text.corpora.encoder import Encoded
from fastlm.text.corpora.resources import Resources
from fastlm.text.phrases.collocations import Pairs, count_pairs, npmi_score, word2phrase_score
from fastlm.text.phrases.table import PhraseTable, require_strings
from fastlm.text.tokenization.stopwords import (
    CONNECTOR_LISTS,
    StopWords,
    check_stop_words,
    list_stop_words,
)
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import Lexicon, choose_words
from fastlm.text.vocab.settings import MemorySettings
from fastlm.text.vocab.vocabulary import Vocabulary, locate_words

MAX_PASSES = 8
_THRESHOLDS = {"word2phrase": 10.0, "npmi": 0.5}


@dataclass(kw_only=True, eq=False)
class PhraseSettings(MemorySettings):
    min_count: int = setting(5, "Only pairs that occur at least this often become phrases.", low=1)
    max_vocab: int | None = setting(
        None,
        "Only this many words, the most frequent, may begin or end a phrase.",
        low=1,
        if_none="no limit",
    )
    stop_words: StopWords = setting(
        None,
        "Words that neither begin nor end a phrase: english, chinese, or a file with one on each "
        "line. In Python, give a file as a Path, or give a list.",
        check=check_stop_words,
    )
    scoring: str = setting(
        "word2phrase",
        "The score of a pair: word2phrase's, or normalised pointwise mutual information.",
        choices=_THRESHOLDS,
    )
    threshold: float | None = setting(
        None,
        "A pair becomes a phrase if it scores above this.",
        low=-1,
        if_none="10, or 0.5 for npmi",
    )
    passes: int = setting(
        1,
        "The number of passes. Each may extend the phrases of the one before, as in "
        "new_york_times.",
        low=1,
        high=MAX_PASSES,
    )
    delimiter: str = setting("_", "The text that joins the words of a phrase.")
    connector_words: StopWords = setting(
        None,
        "Words that may stand inside a pair, as in bank_of_america: english, or a file with one "
        "on each line. In Python, give a file as a Path, or give a list.",
        check=partial(check_stop_words, name="connector_words", lists=CONNECTOR_LISTS),
    )

    def _check(self) -> None:
        super()._check()
        if self.threshold is not None:
            limits = (-1, 1) if self.scoring == "npmi" else (0, np.inf)
            check_number("threshold", self.threshold, *limits)
        if not isinstance(self.delimiter, str) or not self.delimiter.isprintable():
            raise SettingError(f"`delimiter` must be printable text, not {self.delimiter!r}")


def list_connectors(settings: PhraseSettings, tokenizer: Tokenizer) -> list[str]:
    words = list_stop_words(settings.connector_words, CONNECTOR_LISTS)
    return list(map(tokenizer._normalize, words))


def learn_phrases(
    settings: PhraseSettings,
    encoded: Encoded,
    tokenizer: Tokenizer,
    resources: Resources,
    progress: bool,
) -> Lexicon:
    """Return the corpus's words, with a tokeniser that also joins the phrases of all passes."""
    require_strings(encoded.vocabulary)
    lexicon = choose_words(settings, encoded.vocabulary, tokenizer)
    tables: list[PhraseTable] = []
    with progress_bar("phrases", total=settings.passes, unit="passes", show=progress) as bar:
        for _ in range(settings.passes):
            if tables:
                encoded = tables[-1].join(encoded, resources)
            count = partial(count_pairs, encoded, min_count=settings.min_count, resources=resources)
            tables.append(find_phrases(settings, encoded.vocabulary, count, lexicon))
            bar.update(1)
    return lexicon._replace(tokenizer=replace(tokenizer, phrases=(*tokenizer.phrases, *tables)))


def find_phrases(
    settings: PhraseSettings,
    words: Vocabulary,
    count: Callable[[NDArray[np.bool_]], Pairs],
    lexicon: Lexicon,
) -> PhraseTable:
    """Make one pass. `count` counts the pairs, given a mask of the connectors among the `words`."""
    connector_ids = locate_words(list_connectors(settings, lexicon.tokenizer), words)
    is_connector = np.zeros(len(words), bool)
    is_connector[connector_ids] = True
    pairs = count(is_connector)
    offsets = offsets_of(pairs.lengths)
    first = pairs.word_ids[offsets[:-1]]
    last = pairs.word_ids[offsets[1:] - 1]
    counts = pairs.counts, words.counts[first], words.counts[last]
    if settings.scoring == "npmi":
        scores = npmi_score(*counts, int(words.counts.sum()))
    else:
        distinct = pairs.distinct + len(words) - len(connector_ids)
        scores = word2phrase_score(*counts, settings.min_count, distinct)

    stop_ids = locate_words(lexicon.stopped, words)

    def is_allowed(ids: Int32s) -> NDArray[np.bool_]:
        ranks = ids - np.searchsorted(stop_ids, ids)  # `max_vocab` counts no stop word
        return ~np.isin(ids, stop_ids) & (ranks < (settings.max_vocab or np.inf))

    threshold = _THRESHOLDS[settings.scoring] if settings.threshold is None else settings.threshold
    kept = np.flatnonzero(scores > threshold)
    kept = kept[is_allowed(first[kept]) & is_allowed(last[kept])]
    # The budget and the threads decide the order of the pairs, but never that of two with the
    # same first and last word, which are in one partition.
    kept = kept[np.lexsort((last[kept], first[kept], -scores[kept]))]

    positions, new_offsets = select_rows(offsets, kept)
    used, word_ids = np.unique(pairs.word_ids[positions], return_inverse=True)
    return PhraseTable(
        words.take(used), word_ids.astype(np.int32), new_offsets, scores[kept], settings.delimiter
    )
