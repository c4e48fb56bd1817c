"""The model of phrases."""

from dataclasses import dataclass, replace

from fastlm.io.container import Contents
from fastlm.io.files import PathLike
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.model import TextModel
from fastlm.text.phrases.finder import PhraseFinder
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.tokenization.stopwords import StopWords
from fastlm.text.vocab.lexicon import Lexicon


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
        temp_dir: for the tokens, types and pairs that do not fit in it.
    """

    kind = "phrases"
    _settings_type = PhraseFinder

    min_count: int = 5
    scoring: str = "word2phrase"
    threshold: float | None = None
    passes: int = 1
    delimiter: str = "_"
    connector_words: StopWords = None
    memory: int | str | None = None
    temp_dir: PathLike | None = None

    def fit(self, source: Source, y: object = None, *, progress: bool = False) -> "Phrases":
        """Learn the phrases of a `Corpus`, or of anything that one is made f    @checks_training
        rom."""
        self._learn(source, progress)
        return self

    def fit_transform(self, source: Source, y: object = None, *, progress: bool = False) -> Corpus:
        """Learn the phrases and return the corpus with them joined, reading it only once."""
        return self.transform(self._learn(source, progress))

    def transform(self, source: Source, *, progress: bool = False) -> Corpus:
        """Return a corpus with the phrases joined. A model fitted on it remembers them."""
        return self._corpus(as_texts(source), self.lexicon.tokenizer, progress)

    @property
    def scores(self) -> dict[str, float]:
        """The score of each phrase: pass by pass, and the best first within a pass."""
        scores: dict[str, float] = {}
        for table in self.lexicon.tokenizer.phrases:
            scores.update(zip(table.names, table.scores.tolist(), strict=True))
        return scores

    def adopt(self, lexicon: Lexicon) -> None:
        """Take on phrases that were learnt with these settings."""
        self._connectors = self.settings.connectors(lexicon.tokenizer)
        self._adopt(lexicon)

    def _learn(self, source: Source, progress: bool) -> Corpus:
        finder = self.settings
        corpus = self._corpus(source, self.tokenizer, progress)
        self.adopt(finder.learn(corpus.encoded, corpus.tokenizer, progress))
        return corpus

    def _store(self, contents: Contents) -> None:
        if not isinstance(self.connector_words, str | None):
            contents.facts["settings"]["connector_words"] = self._connectors

    def _restore(self, contents: Contents) -> None:
        self._connectors = self.settings.connectors(self.lexicon.tokenizer)
        # Fitting again starts from the words, not from these phrases.
        self.tokenizer = replace(self.lexicon.tokenizer, phrases=()).as_setting()
