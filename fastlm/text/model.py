"""What every model has in common: settings, a vocabulary, a tokeniser, and saving."""

from copy import copy
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from fastlm._base import old_pickles
from fastlm._base.arrays import Int64s
from fastlm._base.errors import InputError, NotFittedError, SettingError
from fastlm._base.keywords import ChecksKeywords, check_keywords
from fastlm._base.memory import parse_budget
from fastlm._base.spool import check_temp_dir
from fastlm.io.container import Contents, container_kind, open_container, write_container
from fastlm.io.files import PathLike, open_bytes
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.sources.reader import Source
from fastlm.text.tokenization.stopwords import StopWords, list_stop_words
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike
from fastlm.text.vocab.lexicon import Lexicon, WordSettings
from fastlm.text.vocab.vocabulary import Vocabulary, first_marked, locate

MAX_WINDOW = 10_000

Model = TypeVar("Model", bound="TextModel")


@dataclass(kw_only=True, eq=False)
class TextModel(ChecksKeywords):
    """The base of all models. Settings go to the constructor, and data to `fit`.

    Args:
        tokenizer: as for `Corpus`. By default the corpus's own, or "whitespace".
        min_count: leave out words that are seen less often.
        max_vocab: keep only this many words, the most frequent.
        stop_words: words to leave out: a list, a `Path` to a file, "english" or "chinese".
        workers: threads; -1 for all cores.
    """

    kind: ClassVar[str]
    _settings_type: ClassVar[Any] = WordSettings
    _added: ClassVar[dict[str, Any]] = {}  # settings that older files and pickles lack, as then
    _fixed_by_fit: ClassVar[tuple[str, ...]] = ()  # settings that what was learnt depends on
    _loads_mapped: ClassVar[bool] = False  # for what may be larger than memory
    _ignores_unknown: ClassVar[bool] = False  # whether all types but its words are alike to it

    tokenizer: TokenizerLike | None = None
    min_count: int = 1
    max_vocab: int | None = None
    stop_words: StopWords = None
    workers: int = -1

    def __post_init__(self) -> None:
        self._check_settings()
        self._adopt(None)

    def _check_settings(self) -> None:
        Tokenizer.of(self.tokenizer)
        check_temp_dir(getattr(self, "temp_dir", None))
        if (memory := getattr(self, "memory", None)) is not None:
            parse_budget(memory)
        self._settings_type.of(self)

    @property
    def settings(self) -> Any:
        """A checked, frozen copy of the settings, for one run."""
        self._check_settings()
        return self._settings_type.of(self)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings."""
        return {setting.name: vars(self)[setting.name] for setting in fields(self)}

    def set_params(self: Model, **settings: Any) -> Model:
        """Change settings, after checking them."""
        check_keywords(type(self).__name__, settings, self.get_params())
        replace(self, **settings)
        for name, value in settings.items():
            setattr(self, name, value)
        return self

    def _adopt(self, lexicon: Lexicon | None, settings: object = None) -> None:
        """Take on the words of a fit. Call it when nothing can fail, so that none is half done."""
        self._lexicon = lexicon
        self._fitted_with = {name: getattr(settings or self, name) for name in self._fixed_by_fit}

    @property
    def is_fitted(self) -> bool:
        """Whether the model has learnt anything."""
        return self._lexicon is not None

    @property
    def lexicon(self) -> Lexicon:
        """The model's words, with the tokeniser and the stop words that they came by."""
        if self._lexicon is None:
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        for name, value in self._fitted_with.items():
            if getattr(self, name) != value:
                raise SettingError(f"`{name}` was {value} when fitting: set it back, or fit again")
        return self._lexicon

    @property
    def vocabulary(self) -> Vocabulary:
        """The model's words, in the order of its rows or columns."""
        return self.lexicon.vocabulary

    def _require_fitted(self) -> None:
        _ = self.lexicon

    def tokenize(self, text: str) -> list[str]:
        """Cut a text as the training text was cut."""
        return (self._lexicon.tokenizer if self._lexicon else Tokenizer.of(self.tokenizer))(text)

    def _read(self, source: Source, progress: bool = False) -> Corpus:
        """Read the text to fit on."""
        self._check_settings()
        return self._pooled(self._corpus(source, self.tokenizer, progress), None)

    def _read_new(self, source: Source, progress: bool = False) -> Corpus:
        """Read more text the way that the first was read."""
        corpus = self._corpus(source, self.lexicon.tokenizer, progress)
        self.lexicon.warn_of_other_edition(corpus.vocabulary, corpus.tokenizer)
        return self._pooled(corpus, self.lexicon)

    def _pooled(self, corpus: Corpus, known: Lexicon | None) -> Corpus:
        """Keep apart only the types that are our words, or may become so."""

        def needed(types: Vocabulary) -> Int64s:
            # GloVe shows the settings of the counts that it has fitted, and starts from its own.
            often = types.passing(min(self.min_count, vars(self)["min_count"]))
            may_stop = self.stop_words is not None or (known and known.stopped)
            is_plain = not may_stop and self.max_vocab == vars(self)["max_vocab"]
            ids = first_marked(often, self.max_vocab if is_plain else None)
            return np.union1d(ids, locate(known.vocabulary, types)[0]) if known else ids

        return corpus.pooled(needed, **self._limits_of_reading) if self._ignores_unknown else corpus

    @property
    def _limits_of_reading(self) -> dict[str, Any]:
        return {name: getattr(self, name, None) for name in ("workers", "memory", "temp_dir")}

    def _corpus(
        self, source: Source, tokenizer: TokenizerLike | None, progress: bool, **options: Any
    ) -> Corpus:
        options = self._limits_of_reading | options
        return Corpus.of(source, tokenizer=tokenizer, progress=progress, **options)

    def save(self, path: PathLike) -> None:
        """Write the fitted model to one file, which `fastlm.load` opens."""
        vocabulary, tokenizer, stopped = self.lexicon
        local = ("tokenizer", "temp_dir")  # code, and what belongs to this machine
        settings = {name: getattr(self, name) for name in self.get_params() if name not in local}
        vars(portable := copy(self)).update(dict.fromkeys(local))
        _ = portable.settings  # an assignment was not checked, and the file must load
        if not isinstance(self.stop_words, str | None):
            settings["stop_words"] = stopped
        contents = Contents(self.kind, {"settings": settings})
        vocabulary.store(contents)
        tokenizer.store(contents)
        self._store(contents)
        write_container(path, contents)

    @classmethod
    def load(cls: type[Model], path: PathLike, *, tokenizer: TokenizerLike | None = None) -> Model:
        """Open a saved model of this kind. `fastlm.load` opens any."""
        if container_kind(path) != cls.kind:
            with open_bytes(path) as file:  # so that a missing file is called missing
                raise InputError(f"{file.name} holds no saved {cls.__name__}: try fastlm.load")
        with open_container(path, mapped=cls._loads_mapped, verify=True) as contents:
            return cls.restore(contents, tokenizer)

    @classmethod
    def restore(cls: type[Model], contents: Contents, given: TokenizerLike | None) -> Model:
        tokenizer = Tokenizer.restore(contents, given)
        settings = cls._added | contents.facts["settings"]
        if unknown := settings.keys() - {setting.name for setting in fields(cls)}:
            raise ValueError(f"the setting {min(unknown)} is unknown, or from a newer fastlm")
        model = cls(**settings, tokenizer=tokenizer.as_setting())
        stopped = list_stop_words(model.stop_words)
        model._adopt(Lexicon(Vocabulary.restore(contents), tokenizer, stopped))
        model._restore(contents)
        return model

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        resources = (s.name for s in fields(self) if s.name in ("memory", "temp_dir"))
        vars(self).update(dict.fromkeys(resources) | self._added | attributes)
        if old_pickles.is_old_model(attributes):
            self._upgrade()

    def _upgrade(self) -> None:
        parts = old_pickles.take_lexicon(vars(self), self._fixed_by_fit)
        self._lexicon = None if parts is None else Lexicon(*parts)

    def _store(self, contents: Contents) -> None:
        """Add what this kind of model has learnt beside its words."""

    def _restore(self, contents: Contents) -> None:
        """Take that back."""
