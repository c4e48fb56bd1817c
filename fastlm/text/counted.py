"""The base of the document models that read tokens, and take counts as if they were tokens."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from fastlm._base.errors import InputError, SettingError
from fastlm.io.container import Contents
from fastlm.io.saved import GivenTokenizer
from fastlm.text.bags import (
    ColumnWords,
    find_counts,
    is_pair,
    is_sparse,
    list_column_words,
    repeat_words,
)
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.model import TextModel
from fastlm.text.sources.reader import Source
from fastlm.text.vocab.vocabulary import Vocabulary

Model = TypeVar("Model", bound="TakesCounts")

_PREFIX = "column_"  # of the columns' words in a saved file


def column_words(words: ColumnWords) -> Vocabulary | None:
    return None if words is None else Vocabulary.of(list_column_words(words))


class TakesCounts(TextModel):
    """Turns counts into a corpus, to which stems and limits apply as they do to text."""

    _column_words = cast(Vocabulary | None, None)  # of the fit. An annotation would make a field

    def _setting_that_needs_order(self) -> str | None:
        """Describe any setting under which a document is more than a bag of words."""
        return None

    def _first_documents(self, source: Source, words: Vocabulary | None) -> Source:
        """Return the source of a fit, which is a corpus if it was counts."""
        counted, source = find_counts(source, words)
        if counted is None:
            return source
        self._refuse_order()
        return Corpus._of_encoded(repeat_words(counted, words), self._tokenizer_for(None))

    def _new_documents(self, source: Source, words: ColumnWords = None) -> Source:
        """Do the same for a fitted model. Without `words`, the columns are those of the fit."""
        counted, source = find_counts(source, words)
        if counted is None:
            return source
        lexicon = self._lexicon
        self._refuse_order()
        names = self._column_words if words is None else column_words(words)
        if names is None and not lexicon.vocabulary.integer:
            raise SettingError("the model has words, and counts have numbers: give their `words`")
        return Corpus._of_encoded(repeat_words(counted, names), lexicon.tokenizer)

    def _new_document(self, text: Any) -> Any:
        """Return the tokens of one bag of words or sparse row, and any other text as it is."""
        if type(text) is list and text and is_pair(text[0]):
            counts = [text]
        elif type(text) is not str and is_sparse(text):
            counts = text.reshape(-1, text.shape[-1])  # a row of a sparse array has one dimension
        else:
            return text
        corpus = cast(Corpus, self._new_documents(counts))
        if len(corpus) != 1:
            raise InputError(f"one document is one row of counts, not {len(corpus):,} rows")
        types = corpus.vocabulary.words
        return [types[id] for id in corpus.ids.tolist()]

    def _refuse_order(self) -> None:
        if setting := self._setting_that_needs_order():
            raise SettingError(
                f"counts have no word order, which {setting} needs: give texts, or leave that out"
            )

    @contextmanager
    def _fitting_columns(self, words: Vocabulary | None) -> Iterator[None]:
        """Keep the words of a fit's columns, for its checkpoints too, unless the fit is undone."""
        fitted = self._fitted
        earlier = self._column_words
        self._column_words = words
        try:
            yield
        finally:
            if self._fitted is fitted:
                self._column_words = earlier

    def _contents(self) -> Contents:
        contents = super()._contents()
        if self._column_words is not None:
            self._column_words._store(contents, _PREFIX)
        return contents

    @classmethod
    def _from_contents(cls: type[Model], contents: Contents, tokenizer: GivenTokenizer) -> Model:
        model = super()._from_contents(contents, tokenizer)
        if any(name.startswith(_PREFIX) for name in contents.arrays):
            model._column_words = Vocabulary._restore(contents, _PREFIX)
        return model
