"""`WordVectors`: look-ups, queries and files, as users see them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlm._base.checks import check_int, check_number, check_type
from fastlm._base.errors import InputError
from fastlm._base.keywords import ChecksKeywords
from fastlm._base.threads import count_threads
from fastlm.formats.word2vec import ReadOptions, write_word2vec
from fastlm.io.container import Contents, is_container, open_container
from fastlm.io.files import PathLike, check_path, display_name
from fastlm.text.sources.reader import Source
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike
from fastlm.text.vocab.vocabulary import Vocabulary, Word
from fastlm.vectors import alignment, export
from fastlm.vectors import embedding_layer as layer
from fastlm.vectors.clusters import spherical_kmeans
from fastlm.vectors.compression import budget as compression
from fastlm.vectors.compression.matrices import has_rows
from fastlm.vectors.queries import Queries
from fastlm.vectors.reading import read_vectors
from fastlm.vectors.search.approximate import Search
from fastlm.vectors.search.exact import Matrix
from fastlm.vectors.search.index import VectorIndex
from fastlm.vectors.search.inverted_lists import import_faiss
from fastlm.vectors.vector_table import Hits, VectorTable, as_list, as_matrix, as_words


class WordVectors(Queries, ChecksKeywords):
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
            words if isinstance(words, Vocabulary) else Vocabulary.of(as_list(words), counts)
        )
        self.table = VectorTable(vocabulary, as_matrix(matrix, "the vectors"))
        self.tokenizer = Tokenizer.of(tokenizer)

    @classmethod
    def _of_matrix(
        cls, vocabulary: Vocabulary, matrix: Matrix, tokenizer: Tokenizer
    ) -> "WordVectors":
        """Take over a contiguous matrix, without copying or reading it."""
        return cls._of_table(VectorTable(vocabulary, matrix), tokenizer)

    @classmethod
    def _of_table(cls, table: VectorTable, tokenizer: Tokenizer) -> "WordVectors":
        vectors = object.__new__(cls)
        vectors.table, vectors.tokenizer = table, tokenizer
        return vectors

    @property
    def matrix(self) -> Matrix:
        """A row for each word. It is read-only, so that queries stay right: change it by `add`."""
        return self.table.matrix

    @property
    def counts(self) -> NDArray[np.int64] | None:
        """How often each word was seen, if that is known."""
        return self.vocabulary.counts if self.vocabulary.counts.any() else None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} words x {self.vector_size}>"

    def row(self, word: Word) -> int:
        """Return the place of a word in `words` and `matrix`."""
        return self.table.row(word)

    def add(self, words: Word | Sequence[Word], vectors: ArrayLike) -> None:
        """Add one word's vector or several words' rows. A known word's vector is replaced."""
        if isinstance(words, str | int | np.integer):
            words, vectors = [words], [vectors]  # type: ignore[assignment]
        added = Vocabulary.of(as_list(words))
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
        return self._of_table(self.table.subset(as_words(words), spelling), self.tokenizer)

    def matrix_for(
        self,
        words: Iterable[Word] | Mapping[Any, int],
        *,
        padding: str | Iterable[Word] = layer.PADDING,
        unknown: str = "zeros",
        seed: int = 1,
    ) -> Matrix:
        """Return a new, writable matrix for your own list of words, or mapping of words to rows.

        The words in `padding` get zeros. A word that has no vector, not even from subwords, gets
        what `unknown` says: "zeros", the "mean" of all vectors, a "random" one, or an "error".
        """
        return layer.layer_matrix(self.table, self.tokenizer, words, padding, unknown, seed)

    def build_index(
        self, *, recall: float = 0.97, seed: int = 1, workers: int = -1, progress: bool = False
    ) -> VectorIndex:
        """Return an index for approximate neighbours. It needs faiss, of the extra `index`.

        It is tuned until a sample of words finds this share (`recall`) of their 10 nearest.
        """
        check_number("recall", recall, 0.5, 0.999)
        check_int("seed", seed, 0, 2**64 - 1)
        import_faiss()
        search = Search.build(self.table, recall, seed, count_threads(workers), progress)
        return VectorIndex(self.table, self.tokenizer, search)

    def compress(self, ratio: float = 10, *, seed: int = 1, workers: int = -1) -> "WordVectors":
        """Return vectors that are `ratio` times smaller, in memory and in their saved file.

        A ratio of 2 is float16. Higher ones are product quantisation, finer for the first words.
        """
        check_number("ratio", ratio, compression.HALF)
        check_int("seed", seed, 0, 2**64 - 1)
        threads = count_threads(workers)
        table = compression.compress(self.table, self.tokenizer, ratio, seed, threads)
        return self._of_table(table, self.tokenizer)

    def align_to(
        self, other: "WordVectors", *, anchors: Iterable[Word] | None = None
    ) -> "WordVectors":
        """Return these vectors, rotated to lie as near to `other` as they can.

        The rotation is fitted to the `anchors`, or else to all the words that both have.
        """
        rotation = self._rotation(other, anchors)
        return self._of_table(alignment.rotated(self.table, rotation), self.tokenizer)

    def most_moved(
        self,
        other: "WordVectors",
        *,
        topn: int = 10,
        restrict_vocab: int | None = None,
        among: Iterable[Word] | None = None,
        anchors: Iterable[Word] | None = None,
    ) -> Hits:
        """Return the (word, 1 - cosine) pairs that stay farthest from `other` after `align_to`.

        Rare words move by chance: `restrict_vocab` ranks only those that are so early in both.
        """
        check_int("topn", topn, 0)
        rotation, pairs = self._rotation(other, anchors), self._pairs(other, among)
        if restrict_vocab is not None:
            check_int("restrict_vocab", restrict_vocab, 1)
            pairs = pairs[pairs.max(1) < restrict_vocab]
        moves = alignment.distances(self.table, other.table, pairs, rotation)
        best = np.argsort(-moves, kind="stable")[:topn]
        return list(zip(self.vocabulary.take(pairs[best, 0]), moves[best].tolist(), strict=True))

    def _rotation(self, other: "WordVectors", anchors: Iterable[Word] | None) -> Matrix:
        check_type("other", other, WordVectors)
        return alignment.find_rotation(self.table, other.table, self._pairs(other, anchors))

    def _pairs(self, other: "WordVectors", words: Iterable[Word] | None) -> NDArray[np.int64]:
        """Return both rows of each of these words, or of all that both sides have."""
        if words is None:
            return alignment.shared_rows(self.table, other.table)
        rows = [[v.table.row(word, v.tokenizer) for v in (self, other)] for word in as_words(words)]
        return np.unique(np.array(rows, np.int64).reshape(-1, 2), axis=0)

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
                if not has_rows(contents, "vectors"):
                    raise InputError(
                        f"{display_name(path)} holds a saved {contents.kind}, which has no vectors"
                    )
                return cls._from_contents(contents, tokenizer, limit)
        options = ReadOptions(limit, binary, header, vector_size, encoding, errors)
        return cls._of_table(read_vectors(path, options, mmap), Tokenizer.of(tokenizer))

    @classmethod
    def _from_contents(
        cls, contents: Contents, tokenizer: TokenizerLike | None, limit: int | None = None
    ) -> "WordVectors":
        return cls._of_table(
            VectorTable.restore(contents, limit), Tokenizer._restore(contents, tokenizer)
        )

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
        write_word2vec(
            path, self.vocabulary, self.table.stored_rows, binary, header, replace_spaces
        )

    def save_numpy(self, path: PathLike) -> None:
        """Write the matrix as NAME.npy, and beside it NAME.words.txt with a word on each line."""
        export.write_numpy(path, self.vocabulary, self.table.stored_rows)

    def save_projector(self, folder: PathLike) -> None:
        """Write the three files with which `tensorboard --logdir FOLDER` shows the vectors."""
        export.write_projector(folder, self.vocabulary, self.table.stored_rows)

    def __sklearn_clone__(self) -> "WordVectors":
        return self  # a grid search would copy the matrix for each candidate

    def cluster(self, clusters: int, *, seed: int = 1) -> NDArray[np.int64]:
        """Return the class of each word, by k-means on the cosine. Class 0 has the first word."""
        return spherical_kmeans(self.matrix, self.table.scales, clusters, seed)

    def sentence_vectors(self, source: Source, *, weighting: str = "mean") -> Matrix:
        """Return a row for each text: the mean of the vectors that its words have, or zeros.

        With the `weighting` "idf", a word weighs more the lower its count, in any batch.
        """
        from fastlm.vectors import sentences  # imports SciPy, which is slow to start

        corpus = sentences.read_texts(self.vocabulary, source, self.tokenizer)
        words, matrix = self.table.covering(corpus.vocabulary)
        counts = sentences.count_words(corpus, words)
        weights = sentences.usual_weights(words, self.vocabulary, weighting)
        return sentences.weighted_means(matrix, counts, weights)
