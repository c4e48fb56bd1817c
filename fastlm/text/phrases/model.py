"""The public model of phrases."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from fastlm._base.settings import document_settings
from fastlm.io.container import Contents
from fastlm.text.batches import are_few, list_texts
from fastlm.text.corpora import default_tokenizer
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Encoded
from fastlm.text.corpora.resources import Resources
from fastlm.text.model import TextModel
from fastlm.text.phrases.learning import PhraseSettings, learn_phrases, list_connectors
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.vocabulary import Vocabulary


@document_settings
@dataclass(kw_only=True, eq=False)
class Phrases(PhraseSettings, TextModel):
    """Finds collocations, such as "new york", and joins each into one token.

    A pair of adjacent words becomes a phrase if it occurs far more often than by chance, by the
    score of word2phrase (Mikolov et al., 2013) or by NPMI (Bouma, 2009). Counts are exact.

    Raises:
        SettingError: if a setting is unknown or out of range.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> texts = ["in new york", "new york is big", "to new york", "it is in town"]
        >>> phrases = fastlm.Phrases(min_count=3, scoring="npmi").fit(texts)
        >>> phrases.tokenize("we love new york")
        ['we', 'love', 'new_york']
    """

    kind = "phrases"
    _default_tokenizer = default_tokenizer.WORDS_FOR_PROSE

    def fit(self, source: Source, y: object = None, *, progress: bool = False) -> "Phrases":
        """Learn the phrases of a text.

        Args:
            source: a `Corpus`, or anything that one is made from.
            y: ignored. scikit-learn passes it.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            InputError: if the text cannot be read, or no word reaches `min_count`.
            MemoryLimitError: if the frequent pairs do not fit in `memory`.
            WrongTypeError: if the tokens are integers.
        """
        self._learn(source, progress)
        return self

    def fit_transform(self, source: Source, y: object = None, *, progress: bool = False) -> Corpus:
        """Learn the phrases of a text and join them, reading it only once.

        Args:
            source: a `Corpus`, or anything that one is made from.
            y: ignored. scikit-learn passes it.
            progress: show progress bars on stderr.

        Returns:
            The text as a corpus, with its phrases joined.

        Raises:
            InputError: if the text cannot be read, or no word reaches `min_count`.
            MemoryLimitError: if the frequent pairs do not fit in `memory`.
            WrongTypeError: if the tokens are integers.
        """
        return self.transform(self._learn(source, progress))

    def transform(self, source: Source, *, progress: bool = False) -> Corpus:
        """Join the learnt phrases in a text. Of two that overlap, the left one is joined.

        Args:
            source: a `Corpus`, or anything that one is made from.
            progress: show a progress bar on stderr.

        Returns:
            The text as a corpus. A model that is fitted on it joins the same phrases in new text.

        Raises:
            NotFittedError: before `fit`.
            SettingError: if `source` is a corpus with another tokeniser or other phrases.
        """
        lexicon = self._require_fitted()
        texts, source = list_texts(source)
        if not (texts and are_few(texts) and _give_strings(texts, lexicon.tokenizer)):
            return self._corpus(as_texts(source), lexicon.tokenizer, progress)
        ids, offsets, text, text_offsets, counts = lexicon.reader.tabulate(texts)
        encoded = Encoded(ids, offsets, Vocabulary(text, text_offsets, counts))
        return Corpus._of_encoded(encoded, lexicon.tokenizer)

    @property
    def scores(self) -> dict[str, float]:
        """The score of each phrase: pass by pass, and the best first within a pass.

        Phrases of equal score are in the vocabulary's order of their first and then last word.
        """
        scores: dict[str, float] = {}
        for table in self._lexicon.tokenizer.phrases:
            scores.update(zip(table.names, table.scores.tolist(), strict=True))
        return scores

    def _set_phrases(self, lexicon: Lexicon) -> None:
        """Become fitted, with phrases that were learnt with these settings."""
        self._connectors = list_connectors(self, lexicon.tokenizer)
        self._set_fitted(lexicon)

    def _learn(self, source: Source, progress: bool) -> Corpus:
        settings = PhraseSettings._of(self)
        corpus = self._corpus(source, self._wanted_tokenizer, progress)
        resources = Resources.of(self.workers, self.memory, self.temp_dir)
        lexicon = learn_phrases(settings, corpus._encoded, corpus.tokenizer, resources, progress)
        self._set_phrases(lexicon)
        return corpus

    def _store(self, contents: Contents) -> None:
        if not isinstance(self.connector_words, str | None):
            contents.facts["settings"]["connector_words"] = self._connectors

    def _restore(self, contents: Contents) -> None:
        self._connectors = list_connectors(self, self._lexicon.tokenizer)
        # Fitting again starts from the words, not from these phrases.
        self.tokenizer = replace(self._lexicon.tokenizer, phrases=())._as_setting()


def _give_strings(texts: list[Any], tokenizer: Tokenizer) -> bool:
    """Say if plain texts surely have no integer tokens, which a corpus refuses to join."""
    return not tokenizer.is_custom and isinstance(next(chain.from_iterable(texts), ""), str)
