"""Learns which neighbouring words are one phrase, such as new_york."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_choice, check_int, check_number
from fastlm._base.container import Contents, open_container
from fastlm._base.errors import InputError, SettingError
from fastlm._base.files import PathLike, display_name
from fastlm._base.progress import progress_bar
from fastlm.text.collocations import count_pairs, npmi_score, word2phrase_score
from fastlm.text.corpus import Corpus
from fastlm.text.encoder import Resources
from fastlm.text.model import TextModel
from fastlm.text.phrase_table import PhraseTable, require_strings
from fastlm.text.sources import Source
from fastlm.text.stopwords import CONNECTOR_LISTS, StopWords, check_stop_words, list_stop_words
from fastlm.text.tokenizers import Tokenizer

MAX_PASSES = 8
_THRESHOLDS = {"word2phrase": 10.0, "npmi": 0.5}


@dataclass(kw_only=True, eq=False)
class Phrases(TextModel):
    """Finds pairs of words that meet far more often than by chance, and joins them.

    Args:
        min_count: a pair must be seen this often.
        scoring: "word2phrase" or "npmi".
        threshold: a pair must score above it. The default is 10, or 0.5 for "npmi".
        passes: each one may join the phrases of the one before, as in new_york_times.
        delimiter: what stands between the words of a phrase.
        connector_words: words that may stand inside a pair, as in bank_of_america: a list, a
            `Path` to a file, or "english".
        stop_words: words that neither begin nor end a phrase.
        max_vocab: only so many words, the most frequent, begin or end one.
        memory: the budget for counting, such as "4GB". The default is half of the machine's.
        temp_dir: where the ids of a large corpus are spooled.
    """

    kind = "phrases"

    min_count: int = 5
    scoring: str = "word2phrase"
    threshold: float | None = None
    passes: int = 1
    delimiter: str = "_"
    connector_words: StopWords = None
    memory: int | str | None = None
    temp_dir: PathLike | None = None

    def _check_settings(self) -> None:
        super()._check_settings()
        check_int("min_count", self.min_count, 1)
        check_int("passes", self.passes, 1, MAX_PASSES)
        check_choice("scoring", self.scoring, _THRESHOLDS)
        if self.threshold is not None:
            limits = (-1, 1) if self.scoring == "npmi" else (0, np.inf)
            check_number("threshold", self.threshold, *limits)
        if not isinstance(self.delimiter, str) or not self.delimiter.isprintable():
            raise SettingError(f"`delimiter` must be printable text, not {self.delimiter!r}")
        check_stop_words(self.connector_words, "connector_words", CONNECTOR_LISTS)
        self._resources()

    def _resources(self) -> Resources:
        return Resources.of(self.workers, self.memory, self.temp_dir)

    def fit(self, source: Source, *, progress: bool = False) -> "Phrases":
        """Learn the phrases of a `Corpus`, or of anything that one is made from."""
        self._learn(source, progress)
        return self

    def fit_transform(self, source: Source, *, progress: bool = False) -> Corpus:
        """Learn the phrases and return the corpus with them joined, reading it only once."""
        return self.transform(self._learn(source, progress))

    def transform(self, source: Source, *, progress: bool = False) -> Corpus:
        """Return a corpus with the phrases joined. A model fitted on it remembers them."""
        self._require_fitted()
        return self._corpus(source, self._tokenizer, progress, memory=self.memory)

    @property
    def scores(self) -> dict[str, float]:
        """The score of each phrase: pass by pass, and the best first within a pass."""
        self._require_fitted()
        scores: dict[str, float] = {}
        for table in self._tokenizer.phrases:
            scores.update(zip(table.names, table.scores.tolist(), strict=True))
        return scores

    def _learn(self, source: Source, progress: bool) -> Corpus:
        """Return the corpus as the last pass read it."""
        self._check_settings()
        listed = list_stop_words(self.connector_words, CONNECTOR_LISTS)
        corpus = self._corpus(source, self.tokenizer, progress, memory=self.memory)
        require_strings(corpus.vocabulary)
        with (
            self._undone_on(BaseException),
            progress_bar("phrases", total=self.passes, unit="passes", show=progress) as bar,
        ):
            self._learn_vocabulary(corpus)
            self._connectors = [corpus.tokenizer.fold(word) for word in listed]
            for _ in range(self.passes):
                corpus = self.transform(corpus)
                tables = (*corpus.tokenizer.phrases, self._find(corpus))
                self._tokenizer = replace(corpus.tokenizer, phrases=tables)
                bar.update(1)
        return corpus

    def _find(self, corpus: Corpus) -> PhraseTable:
        """Run one pass."""
        words = corpus.vocabulary
        connector = ~words._passing(0, self._connectors)
        pairs = count_pairs(corpus._encoded, connector, self.min_count, self._resources())
        ends = np.cumsum(pairs.lengths)
        first, last = pairs.parts[ends - pairs.lengths], pairs.parts[ends - 1]
        counts = pairs.counts, words.counts[first], words.counts[last]
        if self.scoring == "npmi":
            scores = npmi_score(*counts, corpus.token_count)
        else:
            types = pairs.distinct + int((~connector).sum())
            scores = word2phrase_score(*counts, self.min_count, types)

        allowed = np.zeros(len(words), bool)
        allowed[np.flatnonzero(words._passing(0, self._stopped))[: self.max_vocab]] = True
        threshold = _THRESHOLDS[self.scoring] if self.threshold is None else self.threshold
        kept = np.flatnonzero((scores > threshold) & allowed[first] & allowed[last])
        kept = kept[np.argsort(-scores[kept], kind="stable")]
        places, cuts = _gather(ends[kept], pairs.lengths[kept])
        used, parts = np.unique(pairs.parts[places], return_inverse=True)
        return PhraseTable(
            words.take(used), parts.astype(np.int32), cuts, scores[kept], self.delimiter
        )

    def _store(self, contents: Contents) -> None:
        if self.connector_words is not None and not isinstance(self.connector_words, str):
            contents.facts["settings"]["connector_words"] = self._connectors

    def _restore(self, contents: Contents) -> None:
        self._connectors = list_stop_words(self.connector_words, CONNECTOR_LISTS)
        # Fitting again starts from the words, not from these phrases.
        self.tokenizer = replace(self._tokenizer, phrases=())._as_setting()


def _gather(
    ends: NDArray[np.int64], lengths: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the places in all of some runs, and the offsets that cut them into the runs."""
    cuts = np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths)])
    return np.arange(cuts[-1]) + np.repeat(ends - cuts[1:], lengths), cuts


def tokenizer_with(phrases: Phrases | PathLike, given: Tokenizer | None) -> Tokenizer:
    """Return the tokeniser that joins fitted phrases, or those in any file that fastlm saved."""
    if isinstance(phrases, Phrases):
        tokenizer = phrases._tokenizer
    else:
        with open_container(phrases) as contents:
            tokenizer = Tokenizer._restore(contents, given)
        if not tokenizer.phrases:
            raise InputError(f"{display_name(phrases)} holds no phrases")
    if given is None:
        return tokenizer
    if given.name != tokenizer.name:
        raise SettingError(
            f"the phrases were learnt with the {tokenizer.name} `tokenizer`: give no other"
        )
    if given.phrases and given.phrases != tokenizer.phrases:
        raise SettingError("the model has other `phrases` of its own: give none")
    return replace(tokenizer, function=given.function or tokenizer.function)
