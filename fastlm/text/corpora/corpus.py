"""The encoded corpus."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.checks import check_flag
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm._base.keywords import ChecksKeywords
from fastlm._base.memory import is_mapped
from fastlm._base.progress import progress_bar
from fastlm._base.readonly import read_only
from fastlm._native.text import strings
from fastlm.io.container import Contents, is_container, open_container
from fastlm.io.decoding import check_encoding
from fastlm.io.files import PathLike, display_name, write_bytes
from fastlm.io.saved import GivenTokenizer, Saved
from fastlm.text.corpora.encoder import Encoded, Resources, encode
from fastlm.text.corpora.pooling import pool
from fastlm.text.phrases.finder import PhraseFinder
from fastlm.text.phrases.table import PhraseTable
from fastlm.text.sources.reader import Source, SourceReader
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike
from fastlm.text.tokenization.unsegmented import warn_if_texts_are_tokens, warn_if_unsegmented
from fastlm.text.vocab.vocabulary import Vocabulary, Word, fingerprint_of, streamed_fingerprint

_WRITE_TOKENS = 1 << 18


class Corpus(Saved, ChecksKeywords):
    """Text that was read and tokenised once, for any number of models.

    `source` is a file (plain or compressed), a folder, a wildcard pattern, "-" for standard input,
    a list of `Path`s, an iterable of texts or of token lists, or a 2-D integer array. Each line,
    text, list or row is a sentence, or a document for the count models.

    Args:
        tokenizer: "whitespace" (the default), "words", "characters", "chinese", or a function
            of a text.
        phrases: True learns phrases and joins them. A fitted `Phrases`, or a file that holds
            some, joins those; an unfitted one lends its settings.
        field: the key of JSON Lines or of dicts, or the column of a table, that has the text.
        whole_files: each file is one document, whatever its lines.
        encoding: of the files.
        memory: the budget for counting, such as "4GB". The default is half of the machine's.
            It changes no result: the ids and the types that do not fit go to temporary files.
        temp_dir: where those are.
        workers: threads; -1 for all cores.

    Attributes:
        vocabulary: every type, ordered by count and then by first occurrence.
        ids: the tokens, as int32 ids in `vocabulary`.
        offsets: sentence i is `ids[offsets[i]:offsets[i + 1]]`. Empty lines are kept.
        labels: None, or a corpus with the labels of each sentence as its sentence.
    """

    kind = "corpus"
    _mmap = "always"

    vocabulary: Vocabulary
    tokenizer: Tokenizer
    ids: Int32s
    offsets: Int64s
    labels: "Corpus | None" = None
    _resources: Resources | None = None  # of the reading

    def __init__(
        self,
        source: Source,
        *,
        tokenizer: TokenizerLike | None = None,
        phrases: Any = None,
        field: str | None = None,
        whole_files: bool = False,
        encoding: str = "utf-8",
        memory: int | str | None = None,
        temp_dir: PathLike | None = None,
        workers: int = -1,
        progress: bool = False,
    ) -> None:
        check_encoding(encoding)
        check_flag("whole_files", whole_files)
        resources = self._resources = Resources.of(workers, memory, temp_dir)
        wanted, learner = _plan_phrases(tokenizer, phrases)
        if _is_saved(source):
            source = Corpus.load(source, tokenizer=wanted)  # type: ignore[arg-type]
        if isinstance(source, Corpus):
            self._hold(source._encoded, source.tokenizer)
            self.labels = source.labels
        else:
            plain = replace(Tokenizer.of(wanted), phrases=())
            reader = SourceReader(plain, encoding, field, whole_files)
            self._read(source, reader, resources, progress)
        if wanted is not None:
            self._conform(wanted, resources)
        if (
            learner is not None
            and not self.tokenizer.phrases
            and self.vocabulary._frequent(learner.min_count).any()
        ):
            learner = replace(learner, workers=workers, memory=resources.memory, temp_dir=temp_dir)
            learnt = learner.learn(self._encoded, self.tokenizer, progress)
            self._conform(learnt.tokenizer, resources)

    def _read(
        self, source: Source, reader: SourceReader, resources: Resources, progress: bool
    ) -> None:
        pieces = reader.pieces(source)
        with progress_bar("reading", total=None, unit="tokens", show=progress) as bar:
            self._hold(encode(pieces, reader.scan, resources, bar), reader.tokenizer)
        if reader.cut_text:
            warn_if_unsegmented(self.ids, self.vocabulary, self.tokenizer.name)
        elif not self.tokenizer.is_custom:
            warn_if_texts_are_tokens(len(self), self.token_count, self.vocabulary)

    def _conform(self, wanted: TokenizerLike, resources: Resources) -> None:
        """Join the phrases of a tokeniser that are not joined yet."""
        for table in _missing_phrases(self.tokenizer, wanted):
            tokenizer = replace(self.tokenizer, phrases=(*self.tokenizer.phrases, table))
            self._hold(table.join(self._encoded, resources), tokenizer)

    @property
    def _encoded(self) -> Encoded:
        return Encoded(self.ids, self.offsets, self.vocabulary)

    def _hold(self, encoded: Encoded, tokenizer: Tokenizer) -> None:
        self.ids, self.offsets = read_only(encoded.ids), read_only(encoded.offsets)
        self.vocabulary, self.tokenizer = encoded.vocabulary, tokenizer

    @staticmethod
    def _of_encoded(
        encoded: Encoded, tokenizer: Tokenizer, labels: "Corpus | None" = None
    ) -> "Corpus":
        corpus: Corpus = object.__new__(Corpus)
        corpus._hold(encoded, tokenizer)
        if labels is not None and len(labels) != len(corpus):
            raise InputError(f"there are {len(corpus):,} texts, and labels for {len(labels):,}")
        corpus.labels = labels
        return corpus

    @staticmethod
    def of(source: Source, *, tokenizer: TokenizerLike | None = None, **options: Any) -> "Corpus":
        """Return `source` itself if it is a corpus, and otherwise load or read it."""
        if isinstance(source, Corpus) and not options.get("phrases"):
            missing = () if tokenizer is None else _missing_phrases(source.tokenizer, tokenizer)
            if not missing:
                return source
        return Corpus(source, tokenizer=tokenizer, **options)

    def __len__(self) -> int:
        """Count the sentences."""
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[list[Word]]:
        """Yield each sentence as a list of words."""
        words = np.array(self.vocabulary.words, object)
        for start, end in pairwise(self.offsets):
            yield words[self.ids[start:end]].tolist()

    def __repr__(self) -> str:
        return (
            f"<Corpus of {len(self):,} sentences, {self.token_count:,} tokens and "
            f"{len(self.vocabulary):,} types>"
        )

    @property
    def token_count(self) -> int:
        """How many tokens there are in all sentences."""
        return len(self.ids)

    def require_tokens(self) -> None:
        """Refuse a corpus that there is nothing to learn from."""
        if not self.token_count:
            raise InputError("the corpus is empty: it has no tokens")

    @cached_property
    def fingerprint(self) -> str:
        """A checksum of the words and their order, by which a checkpoint knows its corpus."""
        own, types = self._resources, self.vocabulary
        if own and is_mapped(types.text) and not own.can_hold(types):
            tokens = streamed_fingerprint(self.ids, self.offsets)
        else:
            tokens = fingerprint_of(self.ids, self.offsets, threads=own.threads if own else 1)
        return tokens + types.fingerprint

    def _pooled(self, needed: Callable[[Vocabulary], Int64s], **limits: Any) -> "Corpus":
        """Return a corpus for a model that tells only the `needed` types apart.

        If all types do not fit in memory, the others become one. `limits` are the model's
        `workers`, `memory` and `temp_dir`; those of the reading apply where it has none.
        """
        if not is_mapped(self.vocabulary.text):
            return self
        own = self._resources._asdict() if self._resources else {}
        where = (limits[name] or own.get(name) for name in ("memory", "temp_dir"))
        resources = Resources.of(limits["workers"], *where)
        if resources.can_hold(self.vocabulary):
            return self
        fingerprint = self.fingerprint  # first, since pooling lets go of the pages that it reads
        encoded = pool(self._encoded, needed(self.vocabulary), resources)
        corpus = Corpus._of_encoded(encoded, self.tokenizer, self.labels)
        corpus.fingerprint = fingerprint
        return corpus

    def save_text(self, path: PathLike) -> None:
        """Write a line for each sentence, with a space between tokens. "-" is standard output."""
        words, ends, done = self.vocabulary, self.offsets[1:], 0
        with write_bytes(path) as file:
            for start in range(0, max(1, len(self.ids)), _WRITE_TOKENS):
                ids = self.ids[start : start + _WRITE_TOKENS]
                lines = int(np.searchsorted(ends, start + len(ids), "right"))
                file.write(strings.spell(words.text, words.offsets, ids, ends[done:lines] - start))
                done = lines

    def _contents(self) -> Contents:
        contents = Contents(self.kind)
        self._encoded.store(contents)
        self.tokenizer._store(contents)
        if self.labels is not None:
            self.labels._encoded.store(contents, "label_")
        return contents

    @classmethod
    def _from_contents(cls, contents: Contents, tokenizer: GivenTokenizer) -> "Corpus":
        labels = None
        if "label_ids" in contents.arrays:
            labels = Corpus._of_encoded(Encoded.restore(contents, "label_"), Tokenizer.of(None))
        stored_tokenizer = Tokenizer._restore(contents, tokenizer)
        return Corpus._of_encoded(Encoded.restore(contents), stored_tokenizer, labels)

    def _custom_tokenizer(self) -> GivenTokenizer:
        return self.tokenizer.function


def _is_saved(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and is_container(source)


def _missing_phrases(own: Tokenizer, wanted: TokenizerLike) -> tuple[PhraseTable, ...]:
    """Check that a corpus suits a tokeniser. A name or a function takes any phrases."""
    other = Tokenizer.of(wanted)
    if other.name != own.name:
        raise SettingError(
            f"the corpus was encoded with the {own.name} `tokenizer`, not {other.name}: "
            "use the same for both"
        )
    if isinstance(wanted, Tokenizer) and other.phrases[: len(own.phrases)] != own.phrases:
        raise SettingError(
            "the corpus has `phrases` that the model does not: give its text without them"
        )
    return other.phrases[len(own.phrases) :]


def _plan_phrases(
    tokenizer: TokenizerLike | None, phrases: Any
) -> tuple[TokenizerLike | None, PhraseFinder | None]:
    """Return the tokeniser with any ready phrases, and what is to learn new ones."""
    if phrases is None or isinstance(phrases, bool):
        return tokenizer, PhraseFinder() if phrases else None
    given = None if tokenizer is None else Tokenizer.of(tokenizer)
    if isinstance(phrases, str | os.PathLike):
        with open_container(phrases) as contents:
            ready = Tokenizer._restore(contents, given)
        if not ready.phrases:
            raise InputError(f"{display_name(phrases)} holds no phrases")
    elif getattr(phrases, "kind", None) != "phrases":
        raise WrongTypeError(f"`phrases` must be True, a Phrases or a path, not {phrases!r:.40}")
    elif phrases._is_fitted:
        ready = phrases._lexicon.tokenizer
    else:
        return tokenizer or phrases.tokenizer, PhraseFinder._of(phrases)
    given = given or ready
    if given.name != ready.name:
        raise SettingError(
            f"the phrases were learnt with the {ready.name} `tokenizer`: give no other"
        )
    if given.phrases and given.phrases != ready.phrases:
        raise SettingError("the model has other `phrases` of its own: give none")
    edition = min(given.edition, ready.edition)  # whichever was stored goes on as it did
    return replace(ready, function=given.function or ready.function, edition=edition), None
