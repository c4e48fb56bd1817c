"""The n-gram language model."""

from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np

from fastlm._base.arrays import Float64s
from fastlm._base.checks import check_int
from fastlm._base.errors import SettingError
from fastlm._base.memory import counting_budget
from fastlm._base.settings import document_settings, setting
from fastlm._base.threads import count_threads
from fastlm._base.warning import warn
from fastlm._native.ngram.checks import SPECIAL_TOKENS
from fastlm._native.ngram.scoring import LineScores, Scorer
from fastlm.formats.arpa import MAX_ORDER, open_arpa
from fastlm.io.container import Contents
from fastlm.io.files import PathLike
from fastlm.io.saved import GivenTokenizer, MappedFile, mapped_file
from fastlm.models.ngram.conversion import arpa_to_trie, trie_to_arpa
from fastlm.models.ngram.scores import TextScore, score_corpus
from fastlm.models.ngram.sentences import (
    END,
    START,
    refuse_split_boundaries,
    special_ids,
    with_special_tokens,
)
from fastlm.models.ngram.smoothing import FALLBACK_DISCOUNTS, Discounts, estimate
from fastlm.models.ngram.trie import BackoffTrie
from fastlm.text.batches import list_texts, map_batches
from fastlm.text.corpora.resources import Resources
from fastlm.text.model import TextModel
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.tokenization.tokenizer import ASCII_WHITESPACE, Tokenizer, TokenizerLike
from fastlm.text.vocab.lexicon import Lexicon, choose_words
from fastlm.text.vocab.settings import MemorySettings, WordSettings
from fastlm.text.vocab.vocabulary import Word

Model = TypeVar("Model", bound="NGram")
Context = str | Iterable[Word]

_CALL_COST = 64  # of making a scorer, in searches


@document_settings
@dataclass(kw_only=True, eq=False)
class NGram(MemorySettings, TextModel):
    """An n-gram language model, which predicts each word from the `order` - 1 words before it.

    A line is a sentence, between <s> and </s>; blank lines are skipped. A word outside the
    vocabulary, such as one that `min_count`, `max_vocab` or `stop_words` leaves out, is <unk>.
    The text may be larger than memory, and the model reads and writes ARPA files.

    Raises:
        SettingError: if a setting is out of range, or `k` is given without add-k smoothing.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> model = fastlm.NGram(order=2, smoothing="mle").fit(["the cat sat", "the dog sat"])
        >>> round(model.probability("cat", "the"), 3)
        0.5
        >>> model.next_words("cat")
        [('sat', 1.0)]
    """

    kind = "ngram"
    _mmap = "on request"
    _fixed_by_fit = ("order", "smoothing", "k")
    _mapped_file = cast(MappedFile | None, None)
    _cached_ids = cast(Lexicon | None, None)
    _cached_scorer = cast(Scorer | None, None)

    order: int = setting(3, "The length of the longest n-gram.", low=1, high=MAX_ORDER)
    smoothing: str = setting(
        "kneser-ney",
        "Interpolated modified Kneser-Ney smoothing, add-k smoothing, or none (mle).",
        choices=("kneser-ney", "add-k", "mle"),
    )
    k: float | None = setting(None, "What add-k adds to each count.", high=1e12, if_none="1")

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in self._fixed_by_fit:  # so that the next query checks it, and no other has to
            self._cached_scorer = None

    def _check(self) -> None:
        super()._check()
        if self.k is not None and self.smoothing != "add-k":
            raise SettingError(f"`k` needs add-k as the `smoothing`, not {self.smoothing}")

    def fit(self, source: Source, *, progress: bool = False) -> "NGram":
        """Count the n-grams of a text, and smooth the counts.

        Args:
            source: a `Corpus`, or anything that one is made from. A bare string is a path.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            InputError: if the text has no words, or has <s> or </s> inside a line.
        """
        corpus = self._read(source, progress)
        refuse_split_boundaries(corpus)
        unlimited = WordSettings._of(self, max_vocab=None)  # special tokens do not count toward it
        chosen = choose_words(unlimited, corpus.vocabulary, corpus.tokenizer)
        ordinary = np.flatnonzero(special_ids(chosen.vocabulary) < 0)
        words = chosen.vocabulary.take(ordinary[: self.max_vocab])
        trie, found = estimate(corpus, words, self.order, self._added_count, self._limits, progress)
        self._set_fitted(Lexicon(words, chosen.tokenizer, chosen.stopped))
        self._set_trie(trie, [discounts or FALLBACK_DISCOUNTS for discounts in found])
        if failed := [str(order) for order, discounts in enumerate(found, 1) if not discounts]:
            warn(
                f"the text is too small or too regular to estimate Kneser-Ney's discounts at order "
                f"{', '.join(failed)}: using 0.5, 1 and 1.5 there"
            )
        return self

    @property
    def _added_count(self) -> float | None:
        """What is added to each count, or None for Kneser-Ney."""
        if self.smoothing == "add-k":
            return 1.0 if self.k is None else float(self.k)
        return 0.0 if self.smoothing == "mle" else None

    @property
    def _limits(self) -> Resources:
        return Resources.of(self.workers, counting_budget(self.memory), self.temp_dir)

    def _set_trie(self, trie: BackoffTrie, discounts: list[Discounts]) -> None:
        self._trie = trie
        self._discounts = discounts
        self._mapped_file = None
        self._cached_ids = None
        self._cached_scorer = None

    @property
    def _ids(self) -> Lexicon:
        """The words as the trie numbers them."""
        lexicon = self._lexicon
        if self._cached_ids is None:
            self._cached_ids = Lexicon(with_special_tokens(lexicon.vocabulary), lexicon.tokenizer)
        return self._cached_ids

    def _scorer(self, texts: Iterable[Sized] = ()) -> Scorer:
        """Return the scorer for these texts. It is kept once the trie has its indexes."""
        if self._cached_scorer is not None:
            return self._cached_scorer
        ids = self._ids
        if not self._trie.is_indexed:
            searches = _CALL_COST + sum(map(len, texts))
            if self._trie.count_searches(searches):
                self._trie.build_indexes(self._limits)
        is_indexed = self._trie.is_indexed
        scorer = Scorer(self._trie.searcher, ids.reader, ids.find)
        if is_indexed:
            self._cached_scorer = scorer
        return scorer

    @property
    def ngram_counts(self) -> list[int]:
        """The number of distinct n-grams of each order. Unigrams include <s>, </s> and <unk>."""
        self._require_fitted()
        return self._trie.sizes

    @property
    def discounts(self) -> list[Discounts]:
        """Each order's discounts for counts of 1, 2 and more, if Kneser-Ney was fitted."""
        self._require_fitted()
        return list(self._discounts)

    def probability(self, word: Word, context: Context = ()) -> float:
        """Return the probability of one word after a context.

        Args:
            word: a word, or "</s>" for the end of the sentence.
            context: the words before it, as a text or a list of tokens. Begin it with "<s>" to
                mean the start of a sentence.

        Returns:
            p(word | context). An unknown word gets that of <unk>.

        Raises:
            InputError: if the context crosses a sentence boundary.
        """
        return self._scorer().probability(word, context)

    def next_words(self, context: Context = (), topn: int | None = 10) -> list[tuple[Word, float]]:
        """List the likeliest words after a context.

        Args:
            context: a text or a list of tokens. Begin it with "<s>" for a sentence's start.
            topn: the most words to list, or None for all.

        Returns:
            Pairs of a word and its probability, the likeliest first. </s> and <unk> may be among
            them, and words with the probability 0 are not.

        Raises:
            InputError: if the context crosses a sentence boundary.
        """
        if topn is not None:
            check_int("topn", topn, 1)
        context_ids = self._scorer().context_ids(context)
        ids, log_probs = self._trie.likeliest(context_ids, int(topn or self._trie.vocab_size))
        return list(zip(map(self._word, ids.tolist()), (10**log_probs).tolist(), strict=True))

    def sample(
        self, count: int = 1, *, prefix: Context = (), max_words: int = 100, seed: int = 1
    ) -> list[list[Word]]:
        """Generate random sentences from the model.

        Args:
            count: the number of sentences.
            prefix: how each one begins, as a text or a list of tokens.
            max_words: the most words to draw for each.
            seed: the random seed.

        Returns:
            For each sentence, the words that follow the prefix.

        Raises:
            InputError: if the prefix crosses a sentence boundary.
        """
        check_int("count", count, 0)
        check_int("max_words", max_words, 1)
        check_int("seed", seed, 0)
        opening = [START, *(i for i in self._scorer().context_ids(prefix) if i != START)]
        random = np.random.default_rng(seed)
        return [list(self._draw(opening.copy(), max_words, random)) for _ in range(count)]

    def _draw(self, ids: list[int], limit: int, random: np.random.Generator) -> Iterator[Word]:
        for _ in range(limit):
            weights = 10 ** self._trie.distribution(ids)
            # A model from a file need not sum to 1, and may have a context that no word follows.
            total = weights.sum()
            ids.append(int(random.choice(len(weights), p=weights / total)) if total else END)
            if ids[-1] == END:
                return
            yield self._word(ids[-1])

    def _word(self, id: int) -> Word:
        index = id - len(SPECIAL_TOKENS)
        return SPECIAL_TOKENS[id] if index < 0 else self.vocabulary.words[index]

    def score_sentences(self, source: Source) -> Float64s:
        """Score each sentence of a text, as kenlm's `score` does.

        Args:
            source: a `Corpus`, or anything that one is made from. A bare string is a path.

        Returns:
            Each line's log10 probability, including its end. A blank line has only that.

        Raises:
            InputError: if a line has <s> or </s> inside it.
        """
        return self._score(source, True).log_probs()

    def evaluate(self, source: Source) -> TextScore:
        """Measure how well the model predicts a text.

        Args:
            source: a `Corpus`, or anything that one is made from. A bare string is a path.

        Returns:
            The perplexity and the cross-entropy, with the rate of unknown words.

        Raises:
            InputError: if the text has no words, or has <s> or </s> inside a line.
        """
        return TextScore._of(self._score(source))

    def perplexity(self, source: Source) -> float:
        """Measure the perplexity of a text.

        Args:
            source: a `Corpus`, or anything that one is made from. A bare string is a path.

        Returns:
            exp(-mean ln p) over its words and sentence ends. Lower is better.

        Raises:
            InputError: if the text has no words, or has <s> or </s> inside a line.
        """
        return self._score(source).perplexity

    def cross_entropy(self, source: Source) -> float:
        """Measure the cross-entropy of a text, which is log2 of its perplexity.

        Args:
            source: a `Corpus`, or anything that one is made from. A bare string is a path.

        Returns:
            The mean bits for each word and sentence end.

        Raises:
            InputError: if the text has no words, or has <s> or </s> inside a line.
        """
        return self._score(source).cross_entropy

    def _score(self, source: Source, by_line: bool = False) -> LineScores:
        scorer = self._cached_scorer
        if scorer is not None and (scores := scorer.score_few(source)) is not None:
            return scores
        texts, source = list_texts(source)
        if texts:
            scorer = self._scorer(texts)
            return scorer.join(map_batches(scorer.score_texts, texts, self.workers), by_line)
        # One sentence may be the name of a file, but the perplexity of names is never meant.
        corpus = self._read_new(as_texts(source) if by_line else source)
        scorer = self._scorer([corpus.ids])
        threads = count_threads(self.workers)
        return scorer.join(score_corpus(scorer, self._ids, corpus, threads), by_line)

    def save_arpa(self, path: PathLike) -> None:
        """Write a Kneser-Ney model in ARPA format, which kenlm and SRILM read.

        Args:
            path: the file to write. A suffix such as .gz compresses it.

        Raises:
            SettingError: if the model has another `smoothing`, or joins phrases.
            InputError: if a word contains a space, a tab or a line end, or is <UNK>.
        """
        lexicon = self._lexicon
        if not self._trie.backs_off:
            raise SettingError("ARPA stores only kneser-ney `smoothing`: use save for this model")
        trie_to_arpa(path, self._trie, lexicon, count_threads(self.workers))

    @classmethod
    def load_arpa(
        cls,
        path: PathLike,
        *,
        tokenizer: TokenizerLike | None = None,
        encoding: str = "utf-8",
        workers: int = -1,
    ) -> "NGram":
        """Read any back-off model in ARPA format, pruned or not.

        Args:
            path: the file, which may be compressed.
            tokenizer: how texts to score are split. By default, it is the one that the file names,
                or else ASCII white space, as in KenLM.
            encoding: the file's text encoding.
            workers: the number of threads, or -1 for all cores.

        Returns:
            A fitted model.

        Raises:
            InputError: if the file is not valid ARPA, or its order is above 6.
        """
        threads = count_threads(workers)
        with open_arpa(path, encoding, threads) as arpa:
            trie, vocabulary = arpa_to_trie(arpa, threads)
        option = tokenizer
        if arpa.tokenizer:
            splitter = arpa.tokenizer._overridden_by(tokenizer)
            if tokenizer is None:
                option = arpa.tokenizer._as_setting()
        else:
            splitter = ASCII_WHITESPACE if tokenizer is None else Tokenizer.of(tokenizer)
        model = cls(order=len(trie.tables), tokenizer=option, workers=workers)
        model._set_fitted(Lexicon(vocabulary, splitter))
        model._set_trie(trie, [])
        return model

    @classmethod
    def load(
        cls: type[Model],
        path: PathLike,
        *,
        tokenizer: GivenTokenizer = None,
        mmap: bool = False,
        verify: bool | None = None,
    ) -> Model:
        """Open a file that `save` wrote. For an ARPA file, use `load_arpa`.

        Args:
            path: the file to read.
            tokenizer: the custom tokeniser that it was fitted with, since files hold no code.
            mmap: memory-map the n-grams. Processes then share them, and a pickle names the file.
            verify: check the checksums. By default, they are checked unless `mmap` is set.

        Returns:
            The fitted model.

        Raises:
            InputError: if the file is damaged, or holds no n-gram model.
        """
        model = super().load(path, tokenizer=tokenizer, mmap=mmap, verify=verify)
        model._mapped_file = mapped_file(path) if mmap else None
        return model

    def _pickled_file(self) -> bytes | tuple[Any, ...] | None:
        return tuple(self._mapped_file) if self._mapped_file else super()._pickled_file()

    def _store(self, contents: Contents) -> None:
        self._trie.store(contents, self._limits)
        contents.arrays["discounts"] = np.array(self._discounts, np.float64).reshape(-1, 3)

    def _restore(self, contents: Contents) -> None:
        if (special_ids(self.vocabulary) >= 0).any():
            raise ValueError("a special token is among the words")
        trie = BackoffTrie.restore(contents, len(SPECIAL_TOKENS) + len(self.vocabulary))
        discounts = contents.array("discounts", np.float64, None, 3)
        self._set_trie(trie, list(map(tuple, discounts.tolist())))
