"""The encoded corpus, from which every model trains."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.checks import PathLike, check_flag
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm._base.keywords import ChecksKeywords
from fastlm._base.pages import is_mapped
from fastlm._base.readonly import read_only
from fastlm._native.text import strings
from fastlm.io.container import Contents, is_container, open_container
from fastlm.io.decoding import check_encoding
from fastlm.io.files import display_name, write_bytes
from fastlm.io.output_formats import TEXT, choose_format
from fastlm.io.saved import GivenTokenizer, Saved
from fastlm.text.corpora.collapse import collapse
from fastlm.text.corpora.default_tokenizer import (
    WORDS,
    WORDS_FOR_PROSE,
    choose_tokenizer,
    has_listed_tokens,
    is_default,
    take_sample,
)
from fastlm.text.corpora.encoder import Encoded, Piece, encode
from fastlm.text.corpora.resources import Resources
from fastlm.text.phrases.learning import PhraseSettings, learn_phrases
from fastlm.text.phrases.table import PhraseTable
from fastlm.text.sources.fields import Field
from fastlm.text.sources.reader import Source, SourceReader
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike
from fastlm.text.tokenization.unsegmented import warn_if_unsegmented
from fastlm.text.vocab.vocabulary import Vocabulary, Word, fingerprint_of

_WRITE_TOKENS = 1 << 18


class Corpus(Saved, ChecksKeywords):
    """Text that was read and tokenised once, for any number of models.

    Iterating over it gives each sentence as a list of words, and `len` counts the sentences.

    Args:
        source: a file (plain or compressed), a folder, a wildcard pattern, "-" for standard input,
            a list of `Path`s, an iterable of texts or of token lists, a data frame, a 2-D integer
            array, or a corpus, which may be a saved one. Each line, text, list or row is a
            sentence, or a document for the count models. A tuple of one string is a text, and so
            is a list of one string with spaces. Wider rows that have a column of texts need a
            `field`. A built-in tokeniser reads a printed list, such as `['red', 'fox']`, as the
            text "red fox", so an item with a space becomes two tokens.
        tokenizer: "whitespace", "words", "characters", "chinese", or a function from a text to
            its tokens. Every model then uses it. Without one, the corpus is split at white space,
            and each model splits it further as it would split the text itself. The latest such
            split is kept for the next model. With `phrases`, the default is that of `Phrases`.
        phrases: True learns phrases and joins them. A fitted `Phrases`, or a file that holds
            some, joins those. An unfitted one gives the settings to learn with.
        field: the key of JSON Lines or of dicts, or the column of a table, that has the text: a
            name, a number from 1, or several to join. By default it is the one called "text". If
            no name matches exactly, case is ignored. Where a data frame's columns are named by
            integers, an integer is a name, and so is "1" under the header "0,1" of its CSV file.
            In JSON, Parquet and Arrow the field holds a text or a list of tokens, not a number,
            and one of the first 1,000 records must have it. The header of delimited text is the
            first of its first 20 rows that has the named columns. A title above it is skipped,
            but a full row right above it is refused. If `field` has only numbers, the first full
            row is a header if it has usual headings, such as "text", "label" and "id", or names
            that lack the digits or spaces of all the cells below.
        whole_files: make each file one document, whatever its lines.
        encoding: the encoding of the files.
        memory: the budget for counting, such as "4GB". The default is half of the machine's.
            It changes no result: the ids and the words that do not fit go to temporary files.
            The ids stay in memory up to 128 MB, or a quarter of the budget if that is less. The
            distinct words get the rest, and about 64 MB at least. Each takes 128 bytes and three
            times its length there. On disk it takes 16 bytes and its length, and a little over
            twice that during reading, for each time that the table of words was written out.
        temp_dir: the folder for those files. The default is the system's.
        workers: the number of threads, or -1 for all cores.
        progress: show progress bars on stderr.

    Attributes:
        vocabulary: every distinct word, ordered by count and then by first occurrence.
        tokenizer: the `Tokenizer` that made the tokens, with any phrases.
        ids: the tokens, as int32 ids in `vocabulary`.
        offsets: sentence i is `ids[offsets[i]:offsets[i + 1]]`. Empty lines are kept.
        labels: None, or a corpus whose sentence i is the labels of sentence i.

    Raises:
        InputError: if the source cannot be decoded or parsed, or passes a limit.
        MemoryLimitError: if `memory` is too small even to merge the temporary files.
        OSError: if a file cannot be read, or `temp_dir` is full.
        SettingError: if an argument is out of range, or `source` is a corpus with another
            tokeniser.
        WrongTypeError: if the source has a wrong type, or mixes strings and integers.

    Example:
        >>> import fastlm
        >>> corpus = fastlm.Corpus(["The ox.", "The elk!"], tokenizer="words")
        >>> list(corpus)
        [['the', 'ox'], ['the', 'elk']]
        >>> corpus.vocabulary.words, corpus.ids.tolist()
        (['the', 'ox', 'elk'], [0, 1, 0, 2])
    """

    kind = "corpus"
    _mmap = "always"

    vocabulary: Vocabulary
    tokenizer: Tokenizer
    ids: Int32s
    offsets: Int64s
    labels: "Corpus | None" = None
    _resources: Resources | None = None  # of the reading
    _is_provisional = False  # whether it is text that was split at white space for want of a choice
    _latest_split: "Corpus | None" = None  # of a provisional corpus, by another tokeniser

    def __init__(
        self,
        source: Source,
        *,
        tokenizer: TokenizerLike | None = None,
        phrases: bool | PhraseSettings | PathLike | None = None,
        field: Field | None = None,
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
        named = None if is_default(tokenizer) else tokenizer
        wanted, phrase_settings = _plan_phrases(named, phrases)
        choice = wanted or tokenizer or (WORDS_FOR_PROSE if phrase_settings else None)
        if isinstance(source, str | os.PathLike) and is_container(source):
            source = Corpus.load(
                source, tokenizer=wanted if _first_split(wanted).is_custom else None
            )
        if isinstance(source, Corpus):
            split = source._split_by(choice, resources, progress)
            self._set_encoded(split._encoded, split.tokenizer)
            self._is_provisional = split._is_provisional and choice is None
            self.labels = source.labels
            if split._is_provisional and not self._is_provisional:
                self._warn_if_unsegmented()
        else:
            reader = SourceReader(
                _first_split(choice), encoding, field, whole_files, resources.threads
            )
            self._read(reader, source, choice, resources, progress)
        if wanted is not None:
            self._join_phrases(wanted, resources)
        settings = None if self.tokenizer.phrases else phrase_settings
        if settings and self.vocabulary._frequent(settings.min_count).any():
            learnt = learn_phrases(settings, self._encoded, self.tokenizer, resources, progress)
            self._join_phrases(learnt.tokenizer, resources)

    def _read(
        self,
        reader: SourceReader,
        source: Source,
        choice: TokenizerLike | None,
        resources: Resources,
        progress: bool,
    ) -> None:
        """Encode a source. If the `choice` is a default, a sample settles the tokeniser first."""
        all_pieces = reader.pieces(source)
        pieces: Iterable[Piece] = all_pieces
        scanner = reader

        def after_sampling(unread: Iterable[Piece]) -> Iterator[Piece]:
            """Wait for the sample inside `encode`, whose progress bar is then showing."""
            nonlocal scanner
            sample, unread = take_sample(unread)
            scanner = replace(reader, tokenizer=choose_tokenizer(choice, sample))
            yield from unread

        if choice is None:
            pieces = self._provisional_if_text(pieces)
        elif choice in (WORDS, WORDS_FOR_PROSE):
            pieces = after_sampling(pieces)
        with closing(all_pieces):  # which stops the threads that parse a table
            encoded = encode(pieces, lambda piece: scanner.scan(piece), resources, progress)
        self._set_encoded(encoded, scanner.tokenizer)
        if reader.tokenized_text and not self._is_provisional:
            self._warn_if_unsegmented()

    def _provisional_if_text(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """Pass the pieces on. Token lists among them must not be split again."""
        self._is_provisional = True
        for piece in pieces:
            self._is_provisional &= not has_listed_tokens(piece)
            yield piece

    def _warn_if_unsegmented(self) -> None:
        warn_if_unsegmented(self.ids, self.vocabulary, self.tokenizer.name)

    def _split_by(
        self, choice: TokenizerLike | None, resources: Resources, progress: bool
    ) -> "Corpus":
        """Split a provisional corpus as its text would be split. Any other stays as it is."""
        if not self._is_provisional or choice is None:
            return self
        if is_default(choice):
            tokenizer = choose_tokenizer(choice, take_sample(self._text_blocks())[0])
        else:
            tokenizer = _first_split(choice)
        needs_spaces = tokenizer.is_custom or tokenizer.ascii_spaces  # which are lost
        if tokenizer == self.tokenizer or needs_spaces:
            return self
        split = self._latest_split
        if split is None or split.tokenizer != tokenizer:
            encoded = encode(self._text_blocks(), tokenizer._scan, resources, progress)
            split = self._latest_split = Corpus._of_encoded(encoded, tokenizer, self.labels)
            split._resources = resources
        return split

    def _join_phrases(self, wanted: TokenizerLike, resources: Resources) -> None:
        """Join the phrases of a tokeniser that are not joined yet."""
        for table in _missing_phrases(self.tokenizer, wanted):
            tokenizer = replace(self.tokenizer, phrases=(*self.tokenizer.phrases, table))
            self._set_encoded(table.join(self._encoded, resources), tokenizer)

    @property
    def _encoded(self) -> Encoded:
        return Encoded(self.ids, self.offsets, self.vocabulary)

    def _set_encoded(self, encoded: Encoded, tokenizer: Tokenizer) -> None:
        self.ids = read_only(encoded.ids)
        self.offsets = read_only(encoded.offsets)
        self.vocabulary = encoded.vocabulary
        self.tokenizer = tokenizer

    @staticmethod
    def _of_encoded(
        encoded: Encoded, tokenizer: Tokenizer, labels: "Corpus | None" = None
    ) -> "Corpus":
        corpus: Corpus = object.__new__(Corpus)
        corpus._set_encoded(encoded, tokenizer)
        if labels is not None and len(labels) != len(corpus):
            raise InputError(f"there are {len(corpus):,} texts, and labels for {len(labels):,}")
        corpus.labels = labels
        return corpus

    @staticmethod
    def of(source: Source, *, tokenizer: TokenizerLike | None = None, **options: Any) -> "Corpus":
        """Accept either a corpus or anything that one is made from.

        Args:
            source: a corpus, or any source that the constructor takes.
            tokenizer: as for the constructor.
            **options: the constructor's other keywords.

        Returns:
            `source` itself if it is a corpus with nothing left to split or join, and else a new
            corpus.

        Raises:
            InputError: if the source cannot be read.
            SettingError: if `source` is a corpus with another tokeniser or other phrases.
        """
        if isinstance(source, Corpus) and not options.get("phrases") and source._suits(tokenizer):
            return source
        corpus = Corpus(source, tokenizer=tokenizer, **options)
        if corpus._is_provisional:  # the caller takes its tokens as they are
            corpus._warn_if_unsegmented()
        return corpus

    def _suits(self, tokenizer: TokenizerLike | None) -> bool:
        """Say if it has nothing left to split or join."""
        if tokenizer is None:
            return True
        if is_default(tokenizer):
            return not self._is_provisional
        if self._is_provisional and _first_split(tokenizer) != self.tokenizer:
            return False
        return not _missing_phrases(self.tokenizer, tokenizer)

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
        """Check that there is something to learn from.

        Raises:
            InputError: if the corpus has no tokens.
        """
        if not self.token_count:
            raise InputError("the corpus is empty: it has no tokens")

    @cached_property
    def fingerprint(self) -> str:
        """A checksum of the words and their order, by which a checkpoint knows its corpus."""
        resources = self._resources
        threads = resources.threads if resources else 1
        is_spilled = is_mapped(self.vocabulary.text)
        release = is_spilled and resources is not None and not resources.fits(self.vocabulary)
        of_tokens = fingerprint_of(self.ids, self.offsets, threads=threads, release=release)
        return of_tokens + self.vocabulary.fingerprint

    def _collapsed(self, choose: Callable[[Vocabulary], Int64s], **limits: Any) -> "Corpus":
        """If the words do not fit in memory, collapse all but those that `choose` returns.

        `limits` are a model's `workers`, `memory` and `temp_dir`. Those of the reading apply where
        it has none.
        """
        if not is_mapped(self.vocabulary.text):
            return self
        memory = limits["memory"] or getattr(self._resources, "memory", None)
        temp_dir = limits["temp_dir"] or getattr(self._resources, "temp_dir", None)
        resources = Resources.of(limits["workers"], memory, temp_dir)
        if resources.fits(self.vocabulary):
            return self
        fingerprint = self.fingerprint  # first, since collapsing releases the pages that it reads
        encoded = collapse(self._encoded, choose(self.vocabulary), resources)
        corpus = Corpus._of_encoded(encoded, self.tokenizer, self.labels)
        corpus.fingerprint = fingerprint
        return corpus

    def save_text(self, path: PathLike) -> None:
        """Write the tokens as text: a line for each sentence, with a space between tokens.

        Args:
            path: the file to write, which a suffix such as .gz compresses, or "-" for stdout.

        Raises:
            OSError: if the file cannot be written.
            SettingError: if the name stands for another format.
        """
        choose_format(path, TEXT)
        with write_bytes(path) as file:
            for block in self._text_blocks():
                file.write(block)

    def _text_blocks(self) -> Iterator[bytes]:
        """Yield the tokens as lines of UTF-8, in blocks that end between tokens."""
        words = self.vocabulary
        ends = self.offsets[1:]
        first_line = 0
        for start in range(0, max(1, len(self.ids)), _WRITE_TOKENS):
            ids = self.ids[start : start + _WRITE_TOKENS]
            stop_line = int(np.searchsorted(ends, start + len(ids), "right"))
            line_ends = ends[first_line:stop_line] - start
            yield strings.join_lines(words.text, words.offsets, ids, line_ends)
            first_line = stop_line

    def _contents(self) -> Contents:
        contents = Contents(self.kind)
        self._encoded.store(contents)
        self.tokenizer._store(contents)
        if self._is_provisional:
            contents.facts["provisional"] = True
        if self.labels is not None:
            self.labels._encoded.store(contents, "label_")
        return contents

    @classmethod
    def _from_contents(cls, contents: Contents, tokenizer: GivenTokenizer) -> "Corpus":
        labels = None
        if "label_ids" in contents.arrays:
            labels = Corpus._of_encoded(Encoded.restore(contents, "label_"), Tokenizer.of(None))
        stored_tokenizer = Tokenizer._restore(contents, tokenizer)
        corpus = Corpus._of_encoded(Encoded.restore(contents), stored_tokenizer, labels)
        corpus._is_provisional = contents.facts.get("provisional") is True
        return corpus

    def _custom_tokenizer(self) -> GivenTokenizer:
        return self.tokenizer.function


def _first_split(choice: TokenizerLike | None) -> Tokenizer:
    """Return the tokeniser without its phrases. A default starts from white space."""
    if is_default(choice):
        return choose_tokenizer(choice, None)
    return replace(Tokenizer.of(choice), phrases=())


def _missing_phrases(current: Tokenizer, wanted: TokenizerLike) -> tuple[PhraseTable, ...]:
    """Check that a corpus suits the `wanted` tokeniser, and return the phrases that it lacks.

    A name or a function accepts whatever phrases the corpus has.
    """
    other = Tokenizer.of(wanted)
    if other.name != current.name:
        raise SettingError(
            f"the corpus was encoded with the {current.name} `tokenizer`, not {other.name}: "
            "use the same for both"
        )
    if isinstance(wanted, Tokenizer) and other.phrases[: len(current.phrases)] != current.phrases:
        raise SettingError(
            "the corpus has `phrases` that the model does not: give its text without them"
        )
    return other.phrases[len(current.phrases) :]


def _plan_phrases(
    tokenizer: TokenizerLike | None, phrases: bool | PhraseSettings | PathLike | None
) -> tuple[TokenizerLike | None, PhraseSettings | None]:
    """Return the tokeniser with any learnt phrases, and the settings to learn new ones with."""
    if phrases is None or isinstance(phrases, bool):
        return tokenizer, PhraseSettings() if phrases else None
    given = None if tokenizer is None else Tokenizer.of(tokenizer)
    if isinstance(phrases, str | os.PathLike):
        with open_container(phrases) as contents:
            learnt = Tokenizer._restore(contents, given)
        if not learnt.phrases:
            raise InputError(f"{display_name(phrases)} holds no phrases")
    elif not isinstance(phrases, PhraseSettings):
        raise WrongTypeError(f"`phrases` must be True, a Phrases or a path, not {phrases!r:.40}")
    elif lexicon := getattr(phrases, "_lexicon", None):  # of a fitted `Phrases`
        learnt = lexicon.tokenizer
    else:
        return tokenizer or getattr(phrases, "tokenizer", None), PhraseSettings._of(phrases)
    given = given or learnt
    if given.name != learnt.name:
        raise SettingError(
            f"the phrases were learnt with the {learnt.name} `tokenizer`: give no other"
        )
    if given.phrases and given.phrases != learnt.phrases:
        raise SettingError("the model has other `phrases` already: give none")
    edition = min(given.edition, learnt.edition)  # a stored tokeniser keeps its rules
    return replace(learnt, function=given.function or learnt.function, edition=edition), None
