"""The model of phrases."""

from dataclasses import dataclass, replace

from fastlm._base.settings import document_settings
from fastlm.io.container import Contents
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.model import TextModel
from fastlm.text.phrases.finder import PhraseFinder, PhraseSettings
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.vocab.lexicon import Lexicon


@document_settings
@dataclass(kw_only=True, eq=False)
class Phrases(PhraseSettings, TextModel):
    """Finds pairs of words that meet far more often than by chance, and joins them."""

    kind = "phrases"

    def fit(self, source: Source, y: object = None, *, progress: bool = False) -> "Phrases":
        """Learn the phrases of a `Corpus`, or of anything that one is made from."""
        self._learn(source, progress)
        return self

    def fit_transform(self, source: Source, y: object = None, *, progress: bool = False) -> Corpus:
        """Learn the phrases and return the corpus with them joined, reading it only once."""
        return self.transform(self._learn(source, progress))

    def transform(self, source: Source, *, progress: bool = False) -> Corpus:
        """Return a corpus with the phrases joined. A model fitted on it remembers them."""
        return self._corpus(as_texts(source), self._lexicon.tokenizer, progress)

    @property
    def scores(self) -> dict[str, float]:
        """The score of each phrase: pass by pass, and the best first within a pass."""
        scores: dict[str, float] = {}
        for table in self._lexicon.tokenizer.phrases:
            scores.update(zip(table.names, table.scores.tolist(), strict=True))
        return scores

    def _set_phrases(self, lexicon: Lexicon) -> None:
        """Take on phrases that were learnt with these settings."""
        self._connectors = PhraseFinder._of(self).connectors(lexicon.tokenizer)
        self._set_fitted(lexicon)

    def _learn(self, source: Source, progress: bool) -> Corpus:
        finder = PhraseFinder._of(self)
        corpus = self._corpus(source, self.tokenizer, progress)
        self._set_phrases(finder.learn(corpus._encoded, corpus.tokenizer, progress))
        return corpus

    def _store(self, contents: Contents) -> None:
        if not isinstance(self.connector_words, str | None):
            contents.facts["settings"]["connector_words"] = self._connectors

    def _restore(self, contents: Contents) -> None:
        self._connectors = PhraseFinder._of(self).connectors(self._lexicon.tokenizer)
        # Fitting again starts from the words, not from these phrases.
        self.tokenizer = replace(self._lexicon.tokenizer, phrases=())._as_setting()
