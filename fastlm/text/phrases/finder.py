"""Learns which neighbouring words are one phrase, such as new_york."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.checks import check_number
from fastlm._base.errors import SettingError
from fastlm._base.progress import progress_bar
from fastlm._base.settings import setting
from fastlm.text.corpora.encoder import Encoded, Resources
from fastlm.text.phrases.collocations import Pairs, count_pairs, npmi_score, word2phrase_score
from fastlm.text.phrases.table import PhraseTable, require_strings
from fastlm.text.tokenization.stopwords import (
    CONNECTOR_LISTS,
    StopWords,
    check_stop_words,
    list_stop_words,
)
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import Lexicon, MemorySettings, choose_words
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
        None, "A pair must score above this.", low=-1, if_none="10, or 0.5 for npmi"
    )
    passes: int = setting(
        1,
        "Each pass may join the phrases of the one before, as in new_york_times.",
        low=1,
        high=MAX_PASSES,
    )
    delimiter: str = setting("_", "What stands between the words of a phrase.")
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


class PhraseFinder(PhraseSettings):
    """Learns phrases with a copy of the settings of `Phrases`."""

    @property
    def resources(self) -> Resources:
        return Resources.of(self.workers, self.memory, self.temp_dir)

    def connectors(self, tokenizer: Tokenizer) -> list[str]:
        return list(
            map(tokenizer._normalize, list_stop_words(self.connector_words, CONNECTOR_LISTS))
        )

    def learn(self, encoded: Encoded, tokenizer: Tokenizer, progress: bool) -> Lexicon:
        """Return words whose tokeniser joins the phrases too."""
        require_strings(encoded.vocabulary)
        lexicon, tables = choose_words(self, encoded.vocabulary, tokenizer), []
        with progress_bar("phrases", total=self.passes, unit="passes", show=progress) as bar:
            for left in reversed(range(self.passes)):
                count = partial(
                    count_pairs, encoded, min_count=self.min_count, resources=self.resources
                )
                tables.append(self.find(encoded.vocabulary, count, lexicon))
                encoded = tables[-1].join(encoded, self.resources) if left else encoded
                bar.update(1)
        return lexicon._replace(tokenizer=replace(tokenizer, phrases=(*tokenizer.phrases, *tables)))

    def find(
        self, words: Vocabulary, count: Callable[[NDArray[np.bool_]], Pairs], lexicon: Lexicon
    ) -> PhraseTable:
        """Score one pass. `count` is told which of a text's types are connector words."""
        connectors, stopped = self.connectors(lexicon.tokenizer), lexicon.stopped
        connector, inner = np.zeros(len(words), bool), locate_words(connectors, words)
        connector[inner] = True
        pairs = count(connector)
        ends = np.cumsum(pairs.lengths)
        first, last = pairs.parts[ends - pairs.lengths], pairs.parts[ends - 1]
        counts = pairs.counts, words.counts[first], words.counts[last]
        if self.scoring == "npmi":
            scores = npmi_score(*counts, int(words.counts.sum()))
        else:
            types = pairs.distinct + len(words) - len(inner)
            scores = word2phrase_score(*counts, self.min_count, types)

        left_out = locate_words(stopped, words)
        threshold = _THRESHOLDS[self.scoring] if self.threshold is None else self.threshold
        kept = np.flatnonzero(scores > threshold)
        kept = kept[self._allows(first[kept], left_out) & self._allows(last[kept], left_out)]
        # The budget and the threads decide the order of the pairs, but never that of two with the
        # same ends, which are in one part.
        kept = kept[np.lexsort((last[kept], first[kept], -scores[kept]))]
        places, cuts = _gather(ends[kept], pairs.lengths[kept])
        used, parts = np.unique(pairs.parts[places], return_inverse=True)
        return PhraseTable(
            words.take(used), parts.astype(np.int32), cuts, scores[kept], self.delimiter
        )

    def _allows(self, ids: Int32s, stopped: Int64s) -> NDArray[np.bool_]:
        """Mark the words that may begin or end a phrase."""
        ranks = ids - np.searchsorted(stopped, ids)
        return ~np.isin(ids, stopped) & (ranks < (self.max_vocab or np.inf))


def _gather(ends: Int64s, lengths: Int64s) -> tuple[Int64s, Int64s]:
    """Return the places in all of some runs, and the offsets that cut them into the runs."""
    cuts = np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths)])
    return np.arange(cuts[-1]) + np.repeat(ends - cuts[1:], lengths), cuts
