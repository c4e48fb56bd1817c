"""What every model has in common: settings, a vocabulary, a tokeniser, and saving."""

from copy import copy
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.checks import check_temp_dir
from fastlm._base.errors import NotFittedError, SettingError
from fastlm._base.keywords import ChecksKeywords, check_keywords
from fastlm._base.routing import RoutesMetadata
from fastlm._base.settings import Settings, setting
from fastlm.io.container import Contents
from fastlm.io.saved import GivenTokenizer, Saved
from fastlm.text.bags import refuse_counts
from fastlm.text.batches import join_batches, list_texts, map_batches
from fastlm.text.corpora import default_tokenizer
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.tokenization.stopwords import STOP_LISTS, list_stop_words
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.settings import WordSettings
from fastlm.text.vocab.stemming import NONE, Stemming
from fastlm.text.vocab.vocabulary import Vocabulary, first_nonzero, locate

MAX_WINDOW = 10_000
_EDITED_VECTORS = "edited vectors"  # a key in stored pickles, which no attribute can have
_UNSAVED_SETTINGS = ("tokenizer", "temp_dir")  # code, and what belongs to this machine

Model = TypeVar("Model", bound="TextModel")


class _ChangedSettingError(SettingError, AttributeError):
    """A setting was changed since `fit`, so what was learnt is missing, also to `hasattr`."""


def _check_tokenizer(tokenizer: TokenizerLike) -> None:
    if not default_tokenizer.is_default(tokenizer):
        Tokenizer.of(tokenizer)


@dataclass(kw_only=True, eq=False)
class _TokenizerSetting(Settings):
    """Apart from `WordSettings`, whose copies travel to other machines and so hold no code."""

    tokenizer: TokenizerLike | None = setting(
        None,
        "How text is split into tokens: whitespace, words, characters or chinese. In Python, it "
        "may also be a function from a text to its tokens.",
        check=_check_tokenizer,
        if_none="that of an encoded corpus; else words for document models, words on raw prose for "
        "word vectors and phrases, and otherwise whitespace",
    )


class TextModel(WordSettings, _TokenizerSetting, Saved, ChecksKeywords):
    """The base of all models. Settings go to the constructor, and data to `fit`."""

    _fixed_by_fit: ClassVar[tuple[str, ...]] = ()  # settings that what was learnt depends on
    _missing_settings: ClassVar[dict[str, Any]] = {}  # as they were before files recorded them
    _ignores_unknown: ClassVar[bool] = False  # whether it treats all unknown words alike
    _default_tokenizer: ClassVar[str] = default_tokenizer.WHITESPACE

    # The lexicon, and the values of `_fixed_by_fit` that it was learnt with.
    _fitted: tuple[Lexicon, dict[str, Any]] | None = None

    def _check(self) -> None:
        super()._check()
        check_temp_dir(getattr(self, "temp_dir", None))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings.

        Args:
            deep: ignored. scikit-learn passes it.

        Returns:
            Each setting's value, by name.
        """
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self: Model, **settings: Any) -> Model:
        """Change settings. If one is refused, none is changed.

        A model that is a scikit-learn estimator follows its rule until it is fitted: the values are
        checked by `fit`, so that one impossible point does not end a grid search.

        Args:
            **settings: any of the constructor's.

        Returns:
            The model itself.

        Raises:
            SettingError: if a setting is unknown or out of range.
            WrongTypeError: if a setting has the wrong type.
        """
        check_keywords(type(self).__name__, settings, self.get_params())
        if self._is_fitted or not isinstance(self, RoutesMetadata):
            replace(self, **settings)  # checks them on a copy
        for name, value in settings.items():
            setattr(self, name, value)
        self._clear_caches()
        return self

    def _clear_caches(self) -> None:
        """Drop what was derived from the fitted model and its settings."""

    def _set_fitted(self, lexicon: Lexicon, settings: WordSettings | None = None) -> None:
        """Record the words of a fit. Call it when nothing can fail, so that none is half done."""
        fixed = {name: getattr(settings or self, name) for name in self._fixed_by_fit}
        self._fitted = lexicon, fixed

    @property
    def _is_fitted(self) -> bool:
        return self._fitted is not None

    def _require_fitted(self) -> Lexicon:
        if self._fitted is None:
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        lexicon, fixed = self._fitted
        for name, value in fixed.items():
            if getattr(self, name) != value:
                raise _ChangedSettingError(
                    f"`{name}` was {value} when fitting: set it back, or fit again"
                )
        return lexicon

    @property
    def _lexicon(self) -> Lexicon:
        """The model's words, with the tokeniser and the stop words that produced them."""
        return self._require_fitted()

    @property
    def vocabulary(self) -> Vocabulary:
        """The model's words, in the order of its rows or columns."""
        return self._require_fitted().vocabulary

    @property
    def tokenizer_(self) -> Tokenizer:
        """The tokeniser of the fitted model: the one that was given, or else the one chosen."""
        return self._lexicon.tokenizer

    @property
    def _wanted_tokenizer(self) -> TokenizerLike:
        """The setting or else the model's default, to be passed to a `Corpus`."""
        return self._default_tokenizer if self.tokenizer is None else self.tokenizer

    def _tokenizer_for(self, sample: str | None) -> Tokenizer:
        """Return what a fit would choose for this text, or with None for tokens or counts."""
        wanted = self._wanted_tokenizer
        if default_tokenizer.is_default(wanted):
            return default_tokenizer.choose_tokenizer(wanted, sample)
        return Tokenizer.of(wanted)

    def tokenize(self, text: str) -> list[str]:
        """Split a text into tokens, as the training text was split.

        Args:
            text: one text.

        Returns:
            Its tokens, with any phrases joined.

        Raises:
            WrongTypeError: if `text` is not a string.
        """
        tokenizer = self._fitted[0].tokenizer if self._fitted else self._tokenizer_for(str(text))
        return tokenizer(text)

    def _continued(self: Model) -> Model:
        """Return a model with the settings under which a fitted one is updated and saved."""
        return self

    def _read(self, source: Source, progress: bool = False) -> Corpus:
        """Read the text to fit on."""
        self._check()
        return self._collapsed(self._corpus(source, self._wanted_tokenizer, progress), None)

    def _read_new(self, source: Source, progress: bool = False) -> Corpus:
        """Read more text the way that the first was read."""
        lexicon = self._lexicon
        corpus = self._corpus(source, lexicon.tokenizer, progress)
        lexicon.tokenizer._warn_if_other_edition(corpus.tokenizer)
        return self._continued()._collapsed(corpus, lexicon)

    def _encode(self, source: Source, progress: bool = False) -> tuple[Int32s, Int64s]:
        """Return the id of each token of new texts, or -1, and the offsets of the texts."""
        lexicon = self._lexicon
        texts, source = list_texts(source)
        if texts:
            return join_batches(map_batches(lexicon.reader.encode, texts, self.workers))
        corpus = self._read_new(as_texts(source), progress)
        return lexicon.ids_of_types(corpus.vocabulary)[corpus.ids], corpus.offsets

    def _collapsed(self, corpus: Corpus, known: Lexicon | None) -> Corpus:
        """Let a corpus that is over its budget collapse the words that cannot become ours."""

        def candidates(words: Vocabulary) -> Int64s:
            has_stop_words = self.stop_words is not None or (known and known.stopped)
            frequent = words._frequent(self.min_count)
            ids = first_nonzero(frequent, None if has_stop_words else self.max_vocab)
            return np.union1d(ids, locate(known.vocabulary, words)[0]) if known else ids

        stemmer = known.stemmer if known else getattr(self, "stemmer", None)
        if not self._ignores_unknown or stemmer not in (None, NONE):  # rare words count for a stem
            return corpus
        return corpus._collapsed(candidates, **self._resources)

    @property
    def _resources(self) -> dict[str, Any]:
        return {name: getattr(self, name, None) for name in ("workers", "memory", "temp_dir")}

    def _corpus(
        self, source: Source, tokenizer: TokenizerLike | None, progress: bool, **options: Any
    ) -> Corpus:
        refuse_counts(source, type(self).__name__)
        options = self._resources | options
        return Corpus.of(source, tokenizer=tokenizer, progress=progress, **options)

    def _contents(self) -> Contents:
        vocabulary, tokenizer, stop_words, stemming = self._lexicon
        portable = copy(self._continued())
        vars(portable).update(dict.fromkeys(_UNSAVED_SETTINGS))
        portable._check()  # an assignment was not checked, and the file must load
        settings = {k: v for k, v in portable.get_params().items() if k not in _UNSAVED_SETTINGS}
        if not isinstance(portable.stop_words, str | None):
            settings["stop_words"] = stop_words
        contents = Contents(self.kind, {"settings": settings})
        list_name = portable.stop_words
        if isinstance(list_name, str) and not set(stop_words).issubset(STOP_LISTS[list_name]):
            contents.facts["stopped"] = stop_words  # with the corpus's own spellings of the list
        vocabulary._store(contents)
        tokenizer._store(contents)
        if stemming is not None:
            stemming.store(contents, vocabulary)
        self._store(contents)
        return contents

    @classmethod
    def _from_contents(cls: type[Model], contents: Contents, tokenizer: GivenTokenizer) -> Model:
        stored_tokenizer = Tokenizer._restore(contents, tokenizer)
        settings = cls._missing_settings | contents.facts["settings"]
        if unknown := settings.keys() - {field.name for field in fields(cls)}:
            raise ValueError(f"the setting {min(unknown)} is unknown, or from a newer fastlm")
        model = cls(**settings | {"tokenizer": stored_tokenizer._as_setting()})
        stop_words = list_stop_words(contents.facts.get("stopped", model.stop_words))
        vocabulary = Vocabulary._restore(contents)
        stemming = Stemming.restore(contents, vocabulary)
        model._set_fitted(Lexicon(vocabulary, stored_tokenizer, stop_words, stemming))
        model._restore(contents)
        return model

    def _store(self, contents: Contents) -> None:
        """Add what this kind of model has learnt beside its words."""

    def _restore(self, contents: Contents) -> None:
        """Read back what `_store` added."""

    def _custom_tokenizer(self) -> GivenTokenizer:
        return self._fitted[0].tokenizer.function if self._fitted else None

    def _pickled_file(self) -> bytes | tuple[Any, ...] | None:
        if self._fitted is None:
            return None
        as_fitted = copy(self)
        vars(as_fitted).update(self._fitted[1])
        return Saved._pickled_file(as_fitted)

    def _pickled_attributes(self) -> dict[str, Any]:
        attributes = super()._pickled_attributes() | self._continued().get_params()
        attributes |= {k: v for k, v in vars(self).items() if k == "_metadata_request"}
        # A file derives its vectors from the weights, and so lacks what the user added to them.
        if any(getattr(cached, "_is_edited", False) for cached in vars(self).values()):
            shown = {name: getattr(self, name, None) for name in ("vectors", "document_vectors")}
            edited = {k: v for k, v in shown.items() if getattr(v, "_is_edited", False)}
            attributes[_EDITED_VECTORS] = edited
        return attributes

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        for name, edited in vars(self).pop(_EDITED_VECTORS, {}).items():
            vars(getattr(self, name)).update(vars(edited), _is_edited=True)
