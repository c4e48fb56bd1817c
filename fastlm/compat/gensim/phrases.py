"""gensim's `Phrases` and `FrozenPhrases`, counted and joined by fastlm's kernels.

The default score is word2phrase's (Mikolov et al., 2013), and the other is normalised pointwise
mutual information (Bouma, 2009). Unlike fastlm, gensim knows a pair only by its *key*, its tokens
joined by the delimiter. So pairs with one key share a count, and a key matches all of them.
"""

import inspect
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, compress, islice
from typing import IO, Any, cast

import numpy as np

from fastlm._base.arrays import Float64s, Int64s, offsets_of
from fastlm._base.checks import check_int, check_number, check_positive
from fastlm._base.errors import InputError, SettingError
from fastlm._native.text import strings
from fastlm._native.text.tokens import StringTable
from fastlm.compat.gensim.errors import WrongKindError, refuse
from fastlm.compat.gensim.saved_embeddings import copy_own_attributes
from fastlm.compat.gensim.saveload import (
    SaveLoad,
    ignored_names,
    read_attributes,
    write_with_attributes,
)
from fastlm.compat.gensim.sentences import read_corpus
from fastlm.compat.gensim.word2vec import as_counts, of_counts
from fastlm.formats.gensim import is_pickle, open_gensim
from fastlm.formats.pickles import Record
from fastlm.io.container import Contents, open_container
from fastlm.io.files import PathLike, display_name
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.resources import Resources
from fastlm.text.phrases.collocations import count_pairs, npmi_score, word2phrase_score
from fastlm.text.phrases.table import PhraseTable, require_strings
from fastlm.text.tokenization.stopwords import CONNECTOR_LISTS
from fastlm.text.vocab.vocabulary import Vocabulary, locate

ENGLISH_CONNECTOR_WORDS = frozenset(CONNECTOR_LISTS["english"])

Scorer = Callable[..., Any]
Phrase = tuple[str, ...]

_COUNTS_KIND = "gensim_phrases"
_FROZEN_KIND = "gensim_frozen_phrases"
_SETTINGS = "min_count", "threshold", "delimiter", "connector_words"
_TOTALS = "max_vocab_size", "corpus_word_count"


def original_scorer(
    worda_count: Any,
    wordb_count: Any,
    bigram_count: Any,
    len_vocab: int,
    min_count: int,
    corpus_word_count: int,
) -> Any:
    first_count = np.asarray(worda_count)
    return word2phrase_score(bigram_count, first_count, wordb_count, min_count, len_vocab)


def npmi_scorer(
    worda_count: Any,
    wordb_count: Any,
    bigram_count: Any,
    len_vocab: int,
    min_count: int,
    corpus_word_count: int,
) -> Any:
    scores = npmi_score(bigram_count, worda_count, wordb_count, corpus_word_count)
    return np.where(bigram_count >= min_count, scores, -np.inf)[()]


_SCORERS: dict[str, Scorer] = {"default": original_scorer, "npmi": npmi_scorer}  # these take arrays
_SCORER_ARGUMENTS = tuple(inspect.signature(original_scorer).parameters)


def _is_scorer(function: Any) -> bool:
    return callable(function) and {*_SCORER_ARGUMENTS} <= {*inspect.signature(function).parameters}


def _find_scorer(name: str) -> Scorer | None:
    """Look up the name in a file. It can import nothing, and name no function but a scorer."""
    module, _, function = name.partition(":")
    found = _SCORERS.get(name) or getattr(sys.modules.get(module), "__dict__", {}).get(function)
    return found if inspect.isfunction(found) and _is_scorer(found) else None


def _tracking_changes(name: str) -> Callable[..., Any]:
    def method(self: "_TrackedDict", *arguments: Any, **options: Any) -> Any:
        self.is_dirty = True
        return getattr(dict, name)(self, *arguments, **options)

    return method


class _TrackedDict(dict[str, Any]):
    """A dictionary that knows whether a script has changed it."""

    is_dirty = False

    __setitem__, __delitem__ = map(_tracking_changes, ("__setitem__", "__delitem__"))
    __ior__, update, setdefault = map(_tracking_changes, ("__ior__", "update", "setdefault"))
    clear, pop, popitem = map(_tracking_changes, ("clear", "pop", "popitem"))


def _table_of(scores: dict[Phrase, float], delimiter: str) -> PhraseTable:
    tokens = list(chain.from_iterable(scores))
    words = Vocabulary.of(list(dict.fromkeys(tokens)))
    ids = np.array(list(map(words.index.get, tokens)), np.int32)
    offsets = offsets_of(list(map(len, scores)))
    return PhraseTable(words, ids, offsets, np.array([*scores.values()]), delimiter)


class _JoinedSentences:
    """Sentences with their phrases joined: lazily, or all at once when a model reads them."""

    def __init__(self, table: PhraseTable, sentences: Any) -> None:
        self._table = table
        self._sentences = sentences

    def __iter__(self) -> Iterator[list[str]]:
        return map(self._table.join_tokens, self._sentences)

    def __len__(self) -> int:
        return len(self._sentences)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return _JoinedSentences(self._table, self._sentences[index])
        return self._table.join_tokens(self._sentences[index])

    def _fastest_source(self) -> Corpus:
        corpus = read_corpus(self._sentences)
        joined = self._table.join(corpus._encoded, Resources.of(-1, None, None))
        return Corpus._of_encoded(joined, corpus.tokenizer)


class _PhrasesBase(SaveLoad):
    min_count: int
    threshold: float
    delimiter: str
    scoring: Scorer
    connector_words: frozenset[str]
    _saved_names = *_SETTINGS, *_TOTALS, "scoring"
    _cached_table: PhraseTable | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "scoring":
            value = _SCORERS.get(value) if isinstance(value, str) else value
            if not _is_scorer(value):
                arguments = ", ".join(_SCORER_ARGUMENTS)
                raise SettingError(f"`scoring` must be default, npmi or a function of {arguments}")
        if name[0] != "_":
            self._cached_table = None
        super().__setattr__(name, value)

    def __getitem__(self, sentence: Iterable[Any]) -> Any:
        if type(sentence) is list and sentence and isinstance(sentence[0], str):
            return self._phrase_table().join_tokens(sentence)
        rest = iter(sentence)
        first = list(islice(rest, 1))
        if not first or isinstance(first[0], str):
            return self._phrase_table().join_tokens(chain(first, rest)) if first else []
        sentences = chain(first, rest) if rest is sentence else sentence
        return _JoinedSentences(self._phrase_table(), sentences)

    def find_phrases(self, sentences: Iterable[Iterable[str]]) -> dict[str, float]:
        """List the phrases that would be joined in some sentences.

        Args:
            sentences: an iterable of token lists.

        Returns:
            The score of each phrase that occurs.
        """
        table = self._phrase_table()
        found = chain.from_iterable(map(table.find, sentences))
        return {table.names[phrase]: table.scores.item(phrase) for phrase in found}

    def _phrase_table(self) -> PhraseTable:
        raise NotImplementedError

    def _contents(self) -> Contents:
        raise NotImplementedError

    def _phrases_of(self, key: str) -> Iterator[Phrase]:
        """Yield each way in which a key is two tokens, with any connectors between them."""
        delimiter = self.delimiter
        connectors = self.connector_words
        pieces = key.split(delimiter) if delimiter else list(key)
        for left in range(1, len(pieces)):
            first = delimiter.join(pieces[:left])
            for right in range(left, len(pieces)):
                last = delimiter.join(pieces[right:])
                if first and last and first not in connectors and last not in connectors:
                    yield first, *pieces[left:right], last
                if pieces[right] not in connectors:
                    break

    def _built_in_scoring(self) -> str | None:
        return next((name for name, scorer in _SCORERS.items() if scorer is self.scoring), None)

    def save(self, fname: PathLike | IO[bytes], **others: Any) -> None:
        """Write a file that only `load` opens. It names a `scoring` function of your own.

        Args:
            fname: the file.
            **others: `ignore`, the names of attributes to leave out. gensim's other options for
                pickles have no effect.

        Raises:
            SettingError: if `scoring` is not a function at the top of a module.
            WrongTypeError: if an attribute of your own is not plain data.
            OSError: if the file cannot be written.
        """
        ignored = ignored_names(others)
        full_name = f"{self.scoring.__module__}:{getattr(self.scoring, '__name__', '')}"
        scoring = self._built_in_scoring() or full_name
        if _find_scorer(scoring) is not self.scoring:
            raise SettingError("to be saved, `scoring` must be a function at the top of a module")
        contents = self._contents()
        contents.facts.update({name: getattr(self, name) for name in _SETTINGS}, scoring=scoring)
        contents.facts["connector_words"] = sorted(self.connector_words)
        write_with_attributes(fname, contents, {"model": self._attributes(ignored)})

    @classmethod
    def load(cls, fname: PathLike, **others: Any) -> "Phrases | FrozenPhrases":
        """Open a file that `save` wrote: ours or gensim's.

        Args:
            fname: the file.
            **others: `mmap`, which is ignored.

        Returns:
            The `Phrases` or the `FrozenPhrases`, whichever was saved.

        Raises:
            InputError: if the file holds something else, or its `scoring` function is not defined.
        """
        refuse(others, "mmap")
        if is_pickle(fname):
            with open_gensim(fname) as saved:
                return _of_gensim(saved, display_name(fname))
        model = cls._read(fname)
        model._set_attributes(read_attributes(fname).get("model", {}))
        return model

    @staticmethod
    def _read(fname: PathLike) -> "Phrases | FrozenPhrases":
        with open_container(fname) as contents:
            if contents.kind not in (_COUNTS_KIND, _FROZEN_KIND):
                raise WrongKindError(f"{display_name(fname)} holds no phrases of fastlm.compat")
            facts = contents.facts
            name = facts["scoring"]
            if (scorer := _find_scorer(name)) is None:
                raise InputError(f"the phrases are scored by {name}: import or define that first")
            model = Phrases(**{name: facts[name] for name in _SETTINGS}, scoring=scorer)
            keys = Vocabulary._restore(contents)
            if contents.kind == _COUNTS_KIND:
                vars(model).update({name: facts[name] for name in _TOTALS}, _counts=keys)
                return model
            frozen = model.freeze()
            scores = contents.array("scores", np.float64, len(keys))
            frozen.phrasegrams = dict(zip(keys.words, scores.tolist(), strict=True))
            return frozen

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state["attributes"]["scoring"] = self._built_in_scoring() or self.scoring
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.scoring = self.scoring  # which turns a name into its function


class Phrases(_PhrasesBase):
    """Phrase detection with the arguments, scores and methods of gensim 4.

    `model[tokens]` joins the phrases of one sentence, and `model[sentences]` those of each.
    docs/gensim.md lists what differs.

    Args:
        sentences: an iterable of token lists to count.
        min_count: ignore the pairs that are rarer than this.
        threshold: a phrase must score higher than this. For "npmi", it is from -1 to 1.
        max_vocab_size: keep only so many of the most frequent words and pairs.
        delimiter: what joins the tokens of a phrase.
        progress_per: ignored.
        scoring: "default", "npmi", or a function of `worda_count`, `wordb_count`, `bigram_count`,
            `len_vocab`, `min_count` and `corpus_word_count`.
        connector_words: words that may be inside a phrase but not at an end, such as
            `ENGLISH_CONNECTOR_WORDS`.

    Raises:
        SettingError: if an argument is out of range.

    Example:
        >>> from fastlm.compat import Phrases
        >>> model = Phrases([["new", "york"]] * 3, min_count=1, threshold=0.5)
        >>> model[["in", "new", "york"]]
        ['in', 'new_york']
    """

    _counts: Vocabulary = Vocabulary.of([])  # of the keys: words and pairs
    _vocab: _TrackedDict | None = None  # the same, once a script has asked for them

    def __init__(
        self,
        sentences: Any = None,
        min_count: int = 5,
        threshold: float = 10.0,
        max_vocab_size: int = 40_000_000,
        delimiter: str = "_",
        progress_per: int = 10_000,
        scoring: str | Scorer = "default",
        connector_words: Collection[str] = frozenset(),
    ) -> None:
        check_positive("min_count", min_count)
        check_int("max_vocab_size", max_vocab_size, 1)
        if scoring == "default":
            check_positive("threshold", threshold)
        check_number("threshold", threshold, *((-1, 1) if scoring == "npmi" else (-np.inf,)))
        has_long_connectors = any(len(word) != 1 for word in connector_words)
        if not isinstance(delimiter, str) or (not delimiter and has_long_connectors):
            raise SettingError("`delimiter` must be a string, and not empty beside long connectors")
        self.min_count = min_count
        self.threshold = threshold
        self.max_vocab_size = max_vocab_size
        self.delimiter = delimiter
        self.connector_words = frozenset(connector_words)
        self.scoring = scoring  # type: ignore[assignment]
        self.corpus_word_count = 0
        if sentences is not None:
            self.add_vocab(sentences)

    def __repr__(self) -> str:
        facts = f"min_count={self.min_count}, threshold={self.threshold}"
        return f"Phrases<{len(self._keys()):,} vocab, {facts}>"

    @property
    def vocab(self) -> dict[str, int]:
        """The count of each word and of each pair. Change it to change what is joined."""
        if self._vocab is None:
            self._vocab = _TrackedDict(as_counts(self._counts))
        return self._vocab

    @vocab.setter
    def vocab(self, counts: dict[str, int]) -> None:
        self._vocab = _TrackedDict(counts)
        self._vocab.is_dirty = True

    def _keys(self) -> Vocabulary:
        """Return the counts, with all that a script has changed."""
        if self._vocab is not None and self._vocab.is_dirty:
            self._counts = of_counts(self._vocab)
            self._vocab.is_dirty = False
            self._cached_table = None
        return self._counts

    def add_vocab(self, sentences: Any) -> None:
        """Count more sentences. Past `max_vocab_size`, the rarest words and pairs are dropped.

        Args:
            sentences: an iterable of token lists.

        Raises:
            WrongTypeError: if a token is not a string.
        """
        corpus = read_corpus(sentences)
        keys = self._count_keys(corpus)
        if len(self._keys()):
            keys = self._keys().plus(keys)
        surplus = len(keys) - self.max_vocab_size
        if surplus > 0:
            highest_dropped = np.partition(keys.counts, surplus - 1)[surplus - 1]
            keys = keys.take(np.flatnonzero(keys.counts > highest_dropped))
        self._counts = keys
        self._vocab = None
        self.corpus_word_count += corpus.token_count

    def _count_keys(self, corpus: Corpus) -> Vocabulary:
        """Count the words that are no connectors, and their pairs."""
        types = corpus.vocabulary
        require_strings(types)
        is_word = types._frequent(0, self.connector_words)
        words = types.take(np.flatnonzero(is_word))
        if not len(words):
            return words
        pairs = count_pairs(corpus._encoded, ~is_word, 1, Resources.of(-1, None, None))
        # The delimiter is one more type, which follows each token but a pair's last.
        text = np.append(types.text, np.frombuffer(self.delimiter.encode(), np.uint8))
        pieces = np.full(2 * len(pairs.word_ids), len(types), np.int64)
        pieces[::2] = pairs.word_ids
        ends = np.cumsum(pairs.lengths)
        pieces = np.delete(pieces, 2 * ends - 1)
        text, offsets = strings.take(text, np.append(types.offsets, len(text)), pieces)
        key_offsets = offsets[np.append(0, 2 * ends - np.arange(1, len(ends) + 1))]
        table = StringTable()
        table.merge(words.text, words.offsets, words.counts)
        table.merge(text, key_offsets, pairs.counts)
        return Vocabulary(*table.arrays())

    def _candidates(self) -> Vocabulary:
        """Return the keys that are frequent enough to be phrases."""
        keys = self._keys()
        lowest = self.min_count if self._built_in_scoring() else 0
        return keys.take(np.flatnonzero(keys.counts >= lowest))

    def _scores_of(self, firsts: list[str], lasts: list[str], pair_counts: Int64s) -> Float64s:
        """Score pairs by their outer words. One with a word that has no count gets -inf."""
        keys = self._keys()
        ends = StringTable()
        end_ids = ends.merge(*strings.pack(firsts + lasts), np.ones(2 * len(firsts), np.int64))
        words = Vocabulary(*ends.arrays())
        in_keys, in_words = locate(words, keys)
        word_counts = np.zeros(len(words), np.int64)
        word_counts[in_words] = keys.counts[in_keys]
        counts = np.vstack([word_counts[end_ids].reshape(2, -1), pair_counts]).T
        is_counted = (counts > 0).all(axis=1)
        totals = len(keys), self.min_count, self.corpus_word_count
        scores = np.full(len(counts), -np.inf)
        if self._built_in_scoring():
            scores[is_counted] = self.scoring(*counts[is_counted].T, *totals)
        else:
            scores[is_counted] = [
                self.scoring(**dict(zip(_SCORER_ARGUMENTS, (*row, *totals), strict=True)))
                for row in counts[is_counted].tolist()
            ]
        return scores

    def _phrase_scores(self) -> dict[Phrase, float]:
        """Score each way to read each key, and return those above the threshold."""
        keys = as_counts(self._candidates())
        counts = {phrase: n for key, n in keys.items() for phrase in self._phrases_of(key)}
        firsts = [phrase[0] for phrase in counts]
        lasts = [phrase[-1] for phrase in counts]
        scores = self._scores_of(firsts, lasts, np.fromiter(counts.values(), np.int64))
        return self._above_threshold(counts, scores)

    def _above_threshold(self, keys: Iterable[Any], scores: Float64s) -> dict[Any, float]:
        passes = scores > self.threshold
        return dict(zip(compress(keys, passes.tolist()), scores[passes].tolist(), strict=True))

    def _phrase_table(self) -> PhraseTable:
        self._keys()
        if self._cached_table is None:
            self._cached_table = _table_of(self._phrase_scores(), self.delimiter)
        return self._cached_table

    def export_phrases(self) -> dict[str, float]:
        """List every phrase that passes the threshold.

        Returns:
            The score of each phrase.
        """
        delimiter = self.delimiter
        if not delimiter:
            return {"".join(phrase): score for phrase, score in self._phrase_scores().items()}
        candidates = self._candidates()
        keys = cast(list[str], candidates.words)
        # gensim scores a key by its outermost pieces. A word has none, and so gets no score.
        firsts = [key.partition(delimiter)[0] for key in keys]
        lasts = [key.partition(delimiter)[2].split(delimiter)[-1] for key in keys]
        gap = 2 * delimiter  # around an empty piece
        counts = candidates.counts * np.array([gap not in key for key in keys], bool)
        return self._above_threshold(keys, self._scores_of(firsts, lasts, counts))

    def freeze(self) -> "FrozenPhrases":
        """Drop the counts, to save memory.

        Returns:
            A new model that has only the phrases.
        """
        return FrozenPhrases(self)

    def _contents(self) -> Contents:
        contents = Contents(_COUNTS_KIND, {name: getattr(self, name) for name in _TOTALS})
        self._keys()._store(contents)
        return contents

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"vocab": self._keys()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._counts = state["vocab"]


class FrozenPhrases(_PhrasesBase):
    """The phrases that a `Phrases` has found, which take far less memory than its counts.

    `model[tokens]` joins the phrases of one sentence, and `model[sentences]` those of each.

    Args:
        phrases_model: the `Phrases`.

    Example:
        >>> from fastlm.compat import FrozenPhrases, Phrases
        >>> model = FrozenPhrases(Phrases([["new", "york"]] * 3, min_count=1, threshold=0.5))
        >>> list(model.phrasegrams)
        ['new_york']
    """

    _scores: _TrackedDict

    def __init__(self, phrases_model: Phrases) -> None:
        for name in (*_SETTINGS, "scoring"):
            setattr(self, name, getattr(phrases_model, name))
        self.phrasegrams = phrases_model.export_phrases()

    def __repr__(self) -> str:
        return f"FrozenPhrases<{len(self.phrasegrams):,} phrases, threshold={self.threshold}>"

    @property
    def phrasegrams(self) -> dict[str, float]:
        """The score of each phrase. Add or delete some to change what is joined."""
        return self._scores

    @phrasegrams.setter
    def phrasegrams(self, scores: dict[str, float]) -> None:
        self._scores = _TrackedDict(scores)

    def _phrase_table(self) -> PhraseTable:
        if self._cached_table is None or self._scores.is_dirty:
            keys = (key for key, score in self._scores.items() if score > self.threshold)
            scores = {phrase: self._scores[key] for key in keys for phrase in self._phrases_of(key)}
            self._cached_table = _table_of(scores, self.delimiter)
            self._scores.is_dirty = False
        return self._cached_table

    def _contents(self) -> Contents:
        contents = Contents(_FROZEN_KIND, {}, {"scores": np.array([*self._scores.values()], float)})
        Vocabulary.of(list(self._scores))._store(contents)
        return contents

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"phrasegrams": dict(self._scores)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.phrasegrams = state["phrasegrams"]


def _of_gensim(saved: Record, name: str) -> Phrases | FrozenPhrases:
    """Rebuild what gensim saved. Its version 3 has bytes for text, and tuples for phrases."""
    if saved.class_name not in ("Phrases", "Phraser", "FrozenPhrases"):
        raise WrongKindError(f"{name} holds a saved {saved.class_name}, not phrases")
    delimiter = saved.get("delimiter", str | bytes)
    is_python_2 = isinstance(delimiter, str) and "connector_words" not in saved.attributes

    def text(key: Any) -> str:
        if isinstance(key, tuple):
            return text(delimiter.join(key))
        key = key.encode("latin-1") if is_python_2 else key
        return key if isinstance(key, str) else key.decode()

    scoring = saved.get("scoring", str | type, "default")
    scorers = {scorer.__name__: scorer_name for scorer_name, scorer in _SCORERS.items()}
    connectors = saved.get("connector_words common_terms", frozenset | set, ())
    model = Phrases(
        min_count=saved.get("min_count", int | float),
        delimiter=text(delimiter),
        scoring=scorers[scoring.__name__] if isinstance(scoring, type) else scoring,
        threshold=1,  # any other may have been assigned
        connector_words=list(map(text, connectors)),
    )
    model.threshold = saved.get("threshold", int | float)
    if saved.class_name != "Phrases":
        frozen = model.freeze()
        frozen.phrasegrams = {
            text(key): float(score[1] if isinstance(score, tuple) else score)
            for key, score in saved.get("phrasegrams", dict).items()
        }
        copy_own_attributes(frozen, saved)
        return frozen
    counts = saved.get("vocab", dict)
    model._counts = of_counts({text(key): int(count) for key, count in counts.items() if key})
    for total in _TOTALS:
        setattr(model, total, saved.get(total, int, getattr(model, total)))
    copy_own_attributes(model, saved)
    return model
