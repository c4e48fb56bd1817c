"""A model's words, and the settings that choose them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.memory import parse_budget
from fastlm._base.settings import Settings, setting
from fastlm._base.threads import check_workers
from fastlm._base.warning import warn
from fastlm.io.files import PathLike
from fastlm.text.corpora.pooling import Pooled
from fastlm.text.tokenization.chinese import has_foreign_letters
from fastlm.text.tokenization.normalization import respell
from fastlm.text.tokenization.stopwords import StopWords, check_stop_words, spell_stop_words
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary, Word, first_marked


def look_up(word: str, tokenizer: Tokenizer, find: Callable[[str], int | None]) -> int | None:
    """The one rule for a word that a user names: the first of its spellings that is found."""
    return next((id for id in map(find, tokenizer._spellings(word)) if id is not None), None)


class Lexicon(NamedTuple):
    vocabulary: Vocabulary
    tokenizer: Tokenizer
    stopped: Sequence[str] = ()

    def find(self, word: object) -> int | None:
        """Return the id of a word that a user names."""
        words = self.vocabulary
        if not isinstance(word, str | int | np.integer):
            return None
        if not isinstance(word, str):
            return words.find(words._as_key(word))
        return look_up(word, self.tokenizer, lambda spelling: words.find(words._as_key(spelling)))

    def ids_of(self, text: str | Iterable[Word]) -> list[int]:
        """Return the id of each token of one text or list, or -1."""
        index, key = self.vocabulary.index, self.vocabulary._as_key
        if isinstance(text, bytes) or not np.iterable(text):
            raise WrongTypeError(f"expected a text or a list of tokens, not {type(text).__name__}")
        if isinstance(text, str):  # a lone surrogate, as from a shell in another encoding
            text = self.tokenizer(text.encode(errors="replace").decode())
        else:
            text = self.tokenizer.join(list(text))
        for token in text:
            if not isinstance(token, str | int | np.integer):
                raise WrongTypeError(f"a token must be a string or an integer, not {token!r:.40}")
        return [index.get(key(token), -1) for token in text]

    def warn_of_other_edition(self, types: Vocabulary, tokenizer: Tokenizer) -> None:
        """Warn if a corpus was cut by another edition, and the older side has words that tell."""
        own = self.tokenizer
        if own.name != tokenizer.name or own.edition == tokenizer.edition:
            return
        older = self.vocabulary if own.edition < tokenizer.edition else types
        words = " ".join(map(str, older.words))
        if has_foreign_letters(words) if own.name == "chinese" else respell(words) != words:
            warn(
                f"the model cuts text by edition {own.edition} of the {own.name} `tokenizer` and "
                f"the corpus was cut by edition {tokenizer.edition}, so some words will not "
                "match: give the model the text itself"
            )


@dataclass(kw_only=True, eq=False)
class WordSettings(Settings):
    min_count: int = setting(1, "Leave out words that occur fewer times than this.")
    max_vocab: int | None = setting(
        None, "Keep only this many words, the most frequent.", low=1, if_none="no limit"
    )
    stop_words: StopWords = setting(
        None,
        "Words to leave out: english, chinese, or a file with one on each line. In Python, give "
        "a file as a Path, or give a list.",
        check=check_stop_words,
    )
    workers: int = setting(-1, "The number of threads, or -1 for all cores.", check=check_workers)


@dataclass(kw_only=True, eq=False)
class MemorySettings(WordSettings):
    memory: int | str | None = setting(
        None,
        "The memory budget for counting, such as 4GB. What does not fit goes to temporary files, "
        "and no result depends on it.",
        check=parse_budget,
        if_none="half of the machine's, and at most 2GB for co-occurrence and n-gram counts",
    )
    temp_dir: PathLike | None = setting(
        None, "The folder for temporary files.", if_none="the system's"
    )


def choose_words(
    settings: WordSettings,
    types: Vocabulary,
    tokenizer: Tokenizer,
    allowed: NDArray[np.bool_] | None = None,
) -> Lexicon:
    """Choose a model's words among the `allowed` types of a corpus."""
    if not len(types):
        raise InputError("the corpus is empty: it has no tokens")
    whole = types.whole if isinstance(types, Pooled) else types
    stopped = spell_stop_words(settings.stop_words, whole, tokenizer)
    kept = types._frequent(settings.min_count, stopped)
    if not kept.any():
        cause = "`min_count`" if types.counts[0] < settings.min_count else "`stop_words`"
        raise InputError(
            f"no word is left by {cause}: the corpus has {types.counts.sum():,} tokens, its "
            f"top count is {types.counts[0]:,} and `min_count` is {settings.min_count:,}"
        )
    if allowed is not None and not (kept := kept & allowed).any():
        raise InputError("no word is left by `min_df` and `max_df`: widen them")
    return Lexicon(types.take(first_marked(kept, settings.max_vocab)), tokenizer, stopped)
