"""`WordVectors`: look-ups, queries and files, as users see them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlm._base import old_pickles
from fastlm._base.checks import check_choice, check_int
from fastlm._base.container import Contents, is_container, open_container, write_container
from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.files import PathLike, check_path, display_name
from fastlm.text.sources import Source
from fastlm.text.tokenizers import Tokenizer, TokenizerLike
from fastlm.text.vocabulary import Vocabulary, Word
from fastlm.vectors.clusters import spherical_kmeans
from fastlm.vectors.neighbours import Matrix, by_cosine, by_product, unit
from fastlm.vectors.reading import ReadOptions, read_vectors
from fastlm.vectors.subwords import Subwords
from fastlm.vectors.table import Hits, VectorTable, as_matrix, is_sequence
from fastlm.vectors.writing import write_vectors

Term = Word | NDArray[Any]
Terms = Term | Iterable[Term]

ANALOGY_METHODS = ("3cosadd", "3cosmul")


class WordVectors:
    """A vector for each word: `vectors["king"]`, `"king" in vectors`, `len(vectors)`.

    Queries go by the cosine. A term in one is a word or a raw vector. Vectors with subwords take
    unseen words too, while `in` tells whether a word is in the vocabulary.

    Args:
        words: distinct strings, or integers.
        matrix: a row for each word. It is copied.
        counts: how often each word was seen.
        tokenizer: how queries and texts are cut into these words.
    """

    kind = "vectors"

    def __init__(
        self,
        words: Sequence[Word] | Vocabulary,
        matrix: ArrayLike,
        *,
        counts: ArrayLike | None = None,
        tokenizer: TokenizerLike | None = None,
    ) -> None:
        vocabulary = (
            words if isinstance(words, Vocabulary) else Vocabulary.of(_words(words), counts)
        )
        self.table = VectorTable(vocabulary, as_matrix(matrix, "the vectors"))
        self.tokenizer = Tokenizer.of(tokenizer)

    @classmethod
    def holding(cls, vocabulary: Vocabulary, matrix: Matrix, tokenizer: Tokenizer) -> "WordVectors":
        """Take over a contiguous matrix, without copying or reading it."""
        return cls.of_table(VectorTable(vocabulary, matrix), tokenizer)

    @classmethod
    def of_table(cls, table: VectorTable, tokenizer: Tokenizer) -> "WordVectors":
        vectors = object.__new__(cls)
        vectors.table, vectors.tokenizer = table, tokenizer
        return vectors

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        if parts := old_pickles.take_table(vars(self)):
            self.table = VectorTable(*parts)

    @property
    def vocabulary(self) -> Vocabulary:
        """The words with their counts."""
        return self.table.vocabulary

    @property
    def words(self) -> list[Any]:
        """The words in the order of their rows: the most frequent first, after training."""
        return self.vocabulary.words

    @property
    def matrix(self) -> Matrix:
        """A row for each word. It is read-only, so that queries stay right: change it by `add`."""
        return self.table.matrix

    @property
    def counts(self) -> NDArray[np.int64] | None:
        """How often each word was seen, if that is known."""
        return self.vocabulary.counts if self.vocabulary.counts.any() else None

    @property
    def vector_size(self) -> int:
        """The number of dimensions."""
        return self.table.size

    def __len__(self) -> int:
        return len(self.vocabulary)

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return self.table.find(word) is not None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} words x {self.vector_size}>"

    def __getitem__(self, words: Word | Iterable[Word]) -> Matrix:
        """Return a word's vector, or a matrix for several words. An integer is a word too."""
        if is_sequence(words):
            return self._look_up(list(words))[0]
        row = self.table.find(words)
        return self._look_up([words])[0][0] if row is None else self.table.rows[row]

    def _look_up(self, words: list[Any]) -> tuple[Matrix, list[int]]:
        # Subwords would make something of any spelling, so it had better be the tokeniser's.
        return self.table.look_up(words, self.tokenizer if self.table.subwords else None)

    def row(self, word: Word) -> int:
        """Return the place of a word in `words` and `matrix`."""
        return self.table.row(word)

    def add(self, words: Word | Sequence[Word], vectors: ArrayLike) -> None:
        """Add one word's vector or several words' rows. A known word's vector is replaced."""
        if isinstance(words, str | int | np.integer):
            words, vectors = [words], [vectors]  # type: ignore[assignment]
        added = Vocabulary.of(_words(words))
        rows = as_matrix(vectors, "the vectors", self.vector_size)
        if len(added) != len(rows):
            raise InputError(f"there are {len(added):,} words and {len(rows):,} vectors")
        vocabulary = self.vocabulary.plus(added)
        matrix = np.empty((len(vocabulary), self.vector_size), np.float32)
        matrix[: len(self)] = self.matrix
        matrix[added.ids_in(vocabulary)] = rows
        self.table = VectorTable(vocabulary, matrix, self.table.subwords)

    def subset(self, words: Iterable[Word]) -> "WordVectors":
        """Return new vectors of just these words, in this order, and without subwords."""
        spelling = self.tokenizer if self.table.subwords else None
        return self.of_table(self.table.subset(_some_words(words), spelling), self.tokenizer)

    def similarity(self, first: Term, second: Term) -> float:
        """Return the cosine of two terms."""
        (a, b), _ = self.table.resolve([first, second], self.tokenizer)
        return float(a @ b)

    def most_similar(
        self,
        positive: Terms = (),
        negative: Terms = (),
        *,
        topn: int = 10,
        restrict_vocab: int | None = None,
        among: Iterable[Word] | None = None,
        method: str = "3cosadd",
    ) -> Hits:
        """Return the (word, score) pairs that are most like `positive` and unlike `negative`.

        The query's own words are left out. `restrict_vocab` searches only so many first words, and
        `among` only the given ones, each of which must have a vector.
        The score of "3cosadd" is the cosine to the sum of the terms' unit vectors; "3cosmul"
        multiplies and divides the cosines instead (Levy and Goldberg, 2014).
        """
        check_choice("method", method, ANALOGY_METHODS)
        wanted = _listed(positive)
        asked = wanted + _listed(negative)
        terms, rows = self.table.resolve(asked, self.tokenizer)
        if not rows:
            raise InputError("the query is empty: give a word or a vector")
        if method == "3cosmul":
            query, scorer = terms, by_product(len(wanted))
        else:
            sums = terms[: len(wanted)].sum(0) - terms[len(wanted) :].sum(0)
            query, scorer = unit(sums), by_cosine
        table, rows = self._searched(among, restrict_vocab, asked, rows)
        return table.best(query[None], [rows], topn, restrict_vocab, scorer)[0]

    def most_similar_batch(
        self,
        terms: Iterable[Term],
        *,
        topn: int = 10,
        restrict_vocab: int | None = None,
        among: Iterable[Word] | None = None,
    ) -> list[Hits]:
        """Return the neighbours of each word, or of each row of a matrix, on all cores."""
        queries, rows = self.table.resolve(asked := _listed(terms), self.tokenizer)
        table, rows = self._searched(among, restrict_vocab, asked, rows)
        return table.best(queries, [(row,) for row in rows], topn, restrict_vocab)

    def _searched(
        self, among: Iterable[Word] | None, first: int | None, terms: list[Any], rows: list[int]
    ) -> tuple[VectorTable, list[int]]:
        """Return the table of candidates, and the row that each term has there, or -1."""
        if among is None:
            return self.table, rows
        if first is not None:
            raise InputError("give `among` or `restrict_vocab`, not both")
        table = self.table.subset(_some_words(among), self.tokenizer)
        names = (
            term if row < 0 else self.words[row] for term, row in zip(terms, rows, strict=True)
        )
        return table, [-1 if row is None else row for row in map(table.find, names)]

    def analogy(
        self,
        a: Term,
        b: Term,
        c: Term,
        *,
        topn: int = 10,
        restrict_vocab: int | None = None,
        among: Iterable[Word] | None = None,
        method: str = "3cosadd",
    ) -> Hits:
        """Complete "a is to b as c is to ?", as in `analogy("man", "king", "woman")`."""
        return self.most_similar(
            [b, c], [a], topn=topn, restrict_vocab=restrict_vocab, among=among, method=method
        )

    def odd_one_out(self, words: Iterable[Word]) -> Word:
        """Return the word that is least like the mean of them all."""
        listed = _listed(words)
        if len(listed) < 3:
            raise InputError(f"the odd one out needs at least 3 words, not {len(listed)}")
        vectors, _ = self.table.resolve(listed, self.tokenizer)
        return listed[int(np.argmin(vectors @ vectors.mean(0)))]

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        limit: int | None = None,
        mmap: bool = False,
        verify: bool | None = None,
        binary: bool | None = None,
        header: bool | None = None,
        vector_size: int | None = None,
        encoding: str = "utf-8",
        errors: str = "strict",
        tokenizer: TokenizerLike | None = None,
    ) -> "WordVectors":
        """Open word2vec text or binary, GloVe text, fastText's files, or one that fastlm saved.

        Args:
            limit: read only so many first words.
            mmap: map a file that fastlm saved or fastText's .bin, instead of reading it.
            verify: check the checksums of fastlm's file; by default, unless it is mapped.
            binary, header, vector_size: settle a file whose form is ambiguous.
            encoding, errors: how its words are decoded, as for `bytes.decode`.
            tokenizer: for texts and queries, if the file names no tokeniser of its own.
        """
        check_path(path)
        if limit is not None:
            check_int("limit", limit, 1)
        if is_container(path):
            with open_container(path, mapped=mmap, verify=verify) as contents:
                if "vectors" not in contents.arrays:
                    raise InputError(
                        f"{display_name(path)} holds a saved {contents.kind}, which has no vectors"
                    )
                return cls.restore(contents, tokenizer, limit)
        options = ReadOptions(limit, binary, header, vector_size, encoding, errors)
        return cls.of_table(read_vectors(path, options, mmap), Tokenizer.of(tokenizer))

    @classmethod
    def restore(
        cls, contents: Contents, tokenizer: TokenizerLike | None, limit: int | None = None
    ) -> "WordVectors":
        vocabulary = Vocabulary.restore(contents)
        matrix = contents.array("vectors", np.float32, len(vocabulary), None)
        if matrix.shape[1] == 0:
            raise ValueError("the vectors have no dimensions")
        if limit is not None and limit < len(vocabulary):
            vocabulary, matrix = vocabulary.take(np.arange(limit)), matrix[:limit]
            matrix = matrix.copy() if matrix.flags.writeable else matrix
        table = VectorTable(vocabulary, matrix, Subwords.restore(contents, matrix.shape[1]))
        return cls.of_table(table, Tokenizer.restore(contents, tokenizer))

    def save(self, path: PathLike) -> None:
        """Write fastlm's own file, which keeps counts, subwords and tokeniser and can be mapped."""
        self.table.store(contents := Contents(self.kind))
        self.vocabulary.store(contents)
        self.tokenizer.store(contents)
        write_container(path, contents)

    def save_word2vec(
        self,
        path: PathLike,
        *,
        binary: bool = False,
        header: bool = True,
        replace_spaces: str | None = None,
    ) -> None:
        """Write the word2vec format, compressed if the suffix says so. Text loses no bit.

        Without its `header` it is GloVe's text format. The format cannot hold a space in a word,
        so such a word is refused unless `replace_spaces` gives a stand-in, such as "_".
        """
        write_vectors(path, self.vocabulary, self.matrix, binary, header, replace_spaces)

    def __sklearn_clone__(self) -> "WordVectors":
        return self  # a grid search would copy the matrix for each candidate

    def cluster(self, clusters: int, *, seed: int = 1) -> NDArray[np.int64]:
        """Return the class of each word, by k-means on the cosine. Class 0 has the first word."""
        return spherical_kmeans(self.matrix, self.table.scales, clusters, seed)

    def sentence_vectors(self, source: Source, *, weighting: str = "mean") -> Matrix:
        """Return a row for each text: the mean of the vectors that its words have, or zeros.

        With the `weighting` "idf", a word weighs more the fewer of these texts hold it.
        """
        from fastlm.vectors import sentences  # imports SciPy, which is slow to start

        corpus = sentences.read_texts(self.vocabulary, source, self.tokenizer)
        words, matrix = self.table.covering(corpus.vocabulary)
        counts = sentences.count_words(corpus, words)
        return sentences.weighted_means(matrix, counts, sentences.word_weights(counts, weighting))


def _words(words: Any) -> list[Word]:
    if not is_sequence(words):
        raise WrongTypeError(f"expected a list of words, not {type(words).__name__}")
    return list(words)


def _some_words(words: Any) -> list[Word]:
    return [words] if isinstance(words, str) else _words(words)


def _listed(terms: Terms) -> list[Any]:
    """A word or a vector alone is a list of one."""
    if not is_sequence(terms):
        return [terms]
    listed = list(terms)
    is_vector = bool(listed) and all(isinstance(x, float | np.floating) for x in listed)
    return [listed] if is_vector else listed
