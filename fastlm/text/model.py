"""What every model has in common: settings, a vocabulary, a tokeniser, and saving."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_int
from fastlm._base.container import Contents, write_container
from fastlm._base.errors import InputError, NotFittedError, SettingError
from fastlm._base.files import PathLike
from fastlm._base.threads import check_workers
from fastlm.text.corpus import Corpus
from fastlm.text.sources import Source
from fastlm.text.stopwords import StopWords, check_stop_words, list_stop_words
from fastlm.text.tokenizers import Tokenizer, TokenizerLike
from fastlm.text.vocabulary import Vocabulary

MAX_WINDOW = 10_000

Model = TypeVar("Model", bound="TextModel")


@dataclass(kw_only=True, eq=False)
class TextModel:
    """The base of all models. Settings go to the constructor, and data to `fit`.

    Args:
        tokenizer: as for `Corpus`. By default the corpus's own, or "whitespace".
        min_count: leave out words that are seen less often.
        max_vocab: keep only this many words, the most frequent.
        stop_words: words to leave out: a list, a `Path` to a file, "english" or "chinese".
        workers: threads; -1 for all cores.
    """

    kind: ClassVar[str]
    _fixed_by_fit: ClassVar[tuple[str, ...]] = ()  # settings that what was learnt depends on

    tokenizer: TokenizerLike | None = None
    min_count: int = 1
    max_vocab: int | None = None
    stop_words: StopWords = None
    workers: int = -1

    def __post_init__(self) -> None:
        self._check_settings()
        self._vocabulary: Vocabulary | None = None
        self._tokenizer = Tokenizer.of(self.tokenizer)
        self._stopped: list[str] = []
        self._fitted_with: dict[str, Any] = {}  # for those of them that were set since

    def _check_settings(self) -> None:
        Tokenizer.of(self.tokenizer)
        check_int("min_count", self.min_count, 0)
        if self.max_vocab is not None:
            check_int("max_vocab", self.max_vocab, 1)
        check_stop_words(self.stop_words)
        check_workers(self.workers)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings."""
        return {setting.name: getattr(self, setting.name) for setting in fields(self)}

    def set_params(self: Model, **settings: Any) -> Model:
        """Change settings, after checking them."""
        if unknown := settings.keys() - self.get_params().keys():
            raise SettingError(f"{type(self).__name__} has no setting `{min(unknown)}`")
        replace(self, **settings)
        if self._vocabulary is not None:
            before = {name: getattr(self, name) for name in settings if name in self._fixed_by_fit}
            self._fitted_with = before | self._fitted_with
        vars(self).update(settings)
        return self

    @property
    def vocabulary(self) -> Vocabulary:
        """The model's words, in the order of its rows or columns."""
        if self._vocabulary is None:
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        for name, value in self._fitted_with.items():
            if getattr(self, name) != value:
                raise SettingError(f"`{name}` was {value} when fitting: set it back, or fit again")
        return self._vocabulary

    def _require_fitted(self) -> None:
        _ = self.vocabulary

    def tokenize(self, text: str) -> list[str]:
        """Cut a text as the training text was cut."""
        return self._tokenizer(text)

    def _read(self, source: Source, progress: bool = False) -> Corpus:
        """Read the text to fit on."""
        self._check_settings()
        return self._corpus(source, self.tokenizer, progress)

    def _read_new(self, source: Source, progress: bool = False) -> Corpus:
        """Read more text the way that the first was read."""
        self._require_fitted()
        return self._corpus(source, self._tokenizer, progress)

    def _corpus(
        self, source: Source, tokenizer: TokenizerLike | None, progress: bool, **options: Any
    ) -> Corpus:
        options.update(temp_dir=getattr(self, "temp_dir", None), workers=self.workers)
        return Corpus.of(source, tokenizer=tokenizer, progress=progress, **options)

    @contextmanager
    def _undone_on(self, failure: type[BaseException]) -> Iterator[None]:
        """Put the model back as it was if the block fails, so that it is never half fitted."""
        before = dict(vars(self))
        try:
            yield
        except failure:
            self.__dict__ = before
            raise

    def _learn_vocabulary(self, corpus: Corpus, allowed: NDArray[np.bool_] | None = None) -> None:
        """Choose the model's words, among the `allowed` types of the corpus."""
        types = corpus.vocabulary
        corpus.require_tokens()
        stopped = [corpus.tokenizer.fold(word) for word in list_stop_words(self.stop_words)]
        kept = types._passing(self.min_count, stopped)
        if not kept.any():
            cause = "`min_count`" if types.counts[0] < self.min_count else "`stop_words`"
            raise InputError(
                f"no word is left by {cause}: the corpus has {corpus.token_count:,} tokens, its "
                f"top count is {types.counts[0]:,} and `min_count` is {self.min_count:,}"
            )
        if allowed is not None and not (kept := kept & allowed).any():
            raise InputError("no word is left by `min_df` and `max_df`: widen them")
        self._vocabulary = types.take(np.flatnonzero(kept)[: self.max_vocab])
        self._tokenizer, self._stopped, self._fitted_with = corpus.tokenizer, stopped, {}

    def save(self, path: PathLike) -> None:
        """Write the fitted model to one file, which `fastlm.load` opens."""
        contents = Contents(self.kind, {"settings": self._portable_settings()})
        self.vocabulary._store(contents)
        self._tokenizer._store(contents)
        self._store(contents)
        write_container(path, contents)

    def _portable_settings(self) -> dict[str, Any]:
        """Leave out code, and what belongs to this machine."""
        local = ("tokenizer", "temp_dir")
        settings = {name: value for name, value in self.get_params().items() if name not in local}
        if self.stop_words is not None and not isinstance(self.stop_words, str):
            settings["stop_words"] = self._stopped
        return settings

    @classmethod
    def _load(cls: type[Model], contents: Contents, given: TokenizerLike | None) -> Model:
        tokenizer = Tokenizer._restore(contents, given)
        model = cls(**contents.facts["settings"], tokenizer=tokenizer._as_setting())
        model._tokenizer, model._stopped = tokenizer, list_stop_words(model.stop_words)
        model._vocabulary = Vocabulary._restore(contents)
        model._restore(contents)
        return model

    def _store(self, contents: Contents) -> None:
        """Add what this kind of model has learnt."""
        raise NotImplementedError

    def _restore(self, contents: Contents) -> None:
        raise NotImplementedError
