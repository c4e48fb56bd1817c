"""`WordVectors`: look-ups, queries and files, as users see them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastlm._base.arrays import Float32s, Int64s
from fastlm._base.checks import check_int, check_number, check_type
from fastlm._base.errors import InputError, SettingError
from fastlm._base.keywords import ChecksKeywords
from fastlm._base.settings import MAX_SEED
from fastlm._base.threads import count_threads
from fastlm.formats.fasttext import read_fasttext, starts_as_fasttext
from fastlm.formats.pickles import starts_as_pickle
from fastlm.formats.word2vec import ReadOptions, read_word2vec, word2vec_formats, write_word2vec
from fastlm.io.container import Contents, is_container, open_container, starts_as_container
from fastlm.io.files import PathLike, check_path, display_name, open_bytes
from fastlm.io.output_formats import WORD2VEC_BINARY, choose_format
from fastlm.text.sources.reader import Source
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike
from fastlm.text.vocab.vocabulary import Vocabulary, Word
from fastlm.vectors import alignment, export, sentences
from fastlm.vectors.alignment import Anchors
from fastlm.vectors.compression.compress import FLOAT16_RATIO, compress
from fastlm.vectors.embedding_layer import PADDING, layer_matrix
from fastlm.vectors.fasttext_table import table_of
from fastlm.vectors.gensim_table import load_table
from fastlm.vectors.queries import VectorQueries
from fastlm.vectors.search.index import IvfSearch, VectorIndex
from fastlm.vectors.spherical_kmeans import spherical_kmeans
from fastlm.vectors.vector_table import Hits, VectorTable, as_list, as_matrix, as_words


class WordVectors(VectorQueries, ChecksKeywords):
    """A vector for each word: `vectors["king"]`, `"king" in vectors`, `len(vectors)`.

    Queries are exact and go by the cosine. A term in one is a word or a raw vector. Vectors with
    subwords take out-of-vocabulary words too, while `in` tells whether a word is in the vocabulary.

    Args:
        words: distinct strings, or integers.
        matrix: a row for each word. It is copied.
        counts: how often each word was seen.
        tokenizer: how queries and texts are split into these words; by default, at white space.

    Raises:
        InputError: if a word is empty or repeated, a value is not finite, or the lengths differ.
        WrongTypeError: if the words or the rows have the wrong type.

    Example:
        >>> import fastlm
        >>> vectors = fastlm.WordVectors(["cat", "dog", "car"], [[1, 0], [0.8, 0.6], [0, 1]])
        >>> [word for word, cosine in vectors.most_similar("cat")]
        ['dog', 'car']
        >>> round(vectors.similarity("cat", "dog"), 2)
        0.8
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
        if not isinstance(words, Vocabulary):
            words = Vocabulary.of(as_list(words), counts)
        self.table = VectorTable(words, as_matrix(matrix, "the vectors"))
        self.tokenizer = Tokenizer.of(tokenizer)

    @classmethod
    def _of_matrix(cls, words: Vocabulary, matrix: Float32s, tokenizer: Tokenizer) -> "WordVectors":
        """Take over a contiguous matrix, without copying or reading it."""
        return cls._of_table(VectorTable(words, matrix), tokenizer)

    @classmethod
    def _of_table(cls, table: VectorTable, tokenizer: Tokenizer) -> "WordVectors":
        vectors = object.__new__(cls)
        vectors.table = table
        vectors.tokenizer = tokenizer
        return vectors

    @property
    def matrix(self) -> Float32s:
        """A row for each word. It is read-only, so that queries stay right: change it by `add`."""
        return self.table.matrix

    @property
    def counts(self) -> Int64s | None:
        """How often each word was seen, or None if that is not known."""
        return self.vocabulary.counts if self.table.has_counts else None

    def row(self, word: Word) -> int:
        """Find the row of a word.

        Args:
            word: a word of the vocabulary, exactly as it is there.

        Returns:
            Its index in `words` and `matrix`.

        Raises:
            UnknownWordError: if it is not in the vocabulary.
        """
        try:
            return self.table.found_rows[word]
        except (KeyError, TypeError):
            pass
        row = self.table.row(word)
        if type(word) is str:
            self.table.found_rows[word] = row
        return row

    def add(self, words: Word | Sequence[Word], vectors: ArrayLike) -> None:
        """Add words, or replace the vectors of known ones. This copies the matrix.

        Args:
            words: one word, or a list of distinct words.
            vectors: its vector, or a row for each.

        Raises:
            InputError: if the rows have the wrong shape, or are not finite.
        """
        if isinstance(words, str | int | np.integer):
            words = [words]
            vectors = [vectors]  # type: ignore[assignment]
        added = Vocabulary.of(as_list(words))
        rows = as_matrix(vectors, "the vectors", self.vector_size)
        if len(added) != len(rows):
            raise InputError(f"there are {len(added):,} words and {len(rows):,} vectors")
        vocabulary = self.vocabulary.plus(added)
        matrix = np.empty((len(vocabulary), self.vector_size), np.float32)
        matrix[: len(self)] = self.matrix
        matrix[added.ids_in(vocabulary)] = rows
        self.table = VectorTable(vocabulary, matrix, self.table.subwords)
        self._is_edited = True  # so that the pickle of a model keeps them

    def subset(self, words: Iterable[Word]) -> "WordVectors":
        """Copy the vectors of some words.

        Args:
            words: the words to keep. A repeated one is kept once.

        Returns:
            New vectors of these words, in this order, and without subwords.

        Raises:
            UnknownWordError: if a word has no vector.
        """
        tokenizer = self.tokenizer if self.table.subwords else None
        return self._of_table(self.table.subset(as_words(words), tokenizer), self.tokenizer)

    def matrix_for(
        self,
        words: Iterable[Word] | Mapping[Any, int],
        *,
        padding: str | Iterable[Word] = PADDING,
        unknown: str = "zeros",
        seed: int = 1,
    ) -> Float32s:
        """Build the weights of an embedding layer for your own vocabulary.

        Args:
            words: a list of words, or a mapping of words to rows, such as Keras's `word_index` or
                a pandas series of ids. A row that no word has is zeros. Words are looked up as in
                a query.
            padding: the words that get zeros: by default "", "<pad>", "<PAD>" and "[PAD]".
            unknown: what a word gets that has no vector, not even from subwords: "zeros", the
                "mean" of all vectors, "random" normal noise with each column's mean and standard
                deviation, or an "error". If most words, and over ten, have none, it warns.
            seed: for the random vectors.

        Returns:
            A new, writable float32 matrix with a row for each word.

        Raises:
            UnknownWordError: if a word has no vector, and `unknown` is "error".
            InputError: if a mapping gives two words the same row.
        """
        check_int("seed", seed, 0, MAX_SEED)
        return layer_matrix(self.table, self.tokenizer, words, padding, unknown, seed)

    def build_index(
        self, *, recall: float = 0.97, seed: int = 1, workers: int = -1, progress: bool = False
    ) -> VectorIndex:
        """Build an index (IVF-PQ) for approximate nearest neighbours.

        Args:
            recall: the fraction of their 10 nearest that a sample of words must find, from 0.5 to
                0.999. The index is tuned to it.
            seed: for the sampling.
            workers: threads, or -1 for all cores. The index does not depend on it.
            progress: show a progress bar.

        Returns:
            An index of the vectors as they are at this call.

        Raises:
            MissingExtraError: if faiss, of the extra `index`, is not installed.
        """
        check_number("recall", recall, 0.5, 0.999)
        check_int("seed", seed, 0, MAX_SEED)
        search = IvfSearch.build(self.table, recall, seed, count_threads(workers), progress)
        return VectorIndex(self.table, self.tokenizer, search)

    def compress(self, ratio: float = 10, *, seed: int = 1, workers: int = -1) -> "WordVectors":
        """Compress the vectors, in memory and in their saved file.

        Args:
            ratio: how many times smaller than float32. 2 is float16. Higher ratios are optimised
                product quantisation, finer for the first words. One out of reach gives a warning.
            seed: for the sampling and k-means.
            workers: threads, or -1 for all cores. The result does not depend on it.

        Returns:
            New vectors with the same words, counts, tokeniser and subwords.

        Raises:
            SettingError: if `ratio` is below 2.
        """
        check_number("ratio", ratio, FLOAT16_RATIO)
        check_int("seed", seed, 0, MAX_SEED)
        table = compress(self.table, self.tokenizer, ratio, seed, count_threads(workers))
        return self._of_table(table, self.tokenizer)

    def align_to(self, other: "WordVectors", *, anchors: Anchors | None = None) -> "WordVectors":
        """Rotate these vectors onto another set, by orthogonal Procrustes.

        Args:
            other: vectors of the same `vector_size`.
            anchors: the words that the rotation is fitted to; by default, all that both have.
                An anchor may be a pair of our word and the other's, as in a bilingual word list,
                and a mapping gives such pairs. Fewer anchors than dimensions give a warning.

        Returns:
            New float32 vectors with the same words, counts, subwords and tokeniser, and the same
            cosines among them. The rotation may include a reflection.

        Raises:
            InputError: if the sizes differ, or the sets have no word in common.
            UnknownWordError: if either set lacks an anchor.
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
        anchors: Anchors | None = None,
    ) -> Hits:
        """Find the words that stay farthest from their vectors in `other` after `align_to`.

        Args:
            other: vectors of the same `vector_size`.
            topn: how many words to return.
            restrict_vocab: rank only words that are within this many from the start of both sets.
                Rare words move at random.
            among: rank only these words.
            anchors: the words that the rotation is fitted to; by default, all that both have.

        Returns:
            (word, 1 - cosine) pairs, farthest first.

        Raises:
            InputError: if the sizes differ, or the sets have no word in common.
            UnknownWordError: if either set lacks a word of `among` or `anchors`.
        """
        check_int("topn", topn, 0)
        rotation = self._rotation(other, anchors)
        pairs = self._row_pairs(other, among)
        if restrict_vocab is not None:
            check_int("restrict_vocab", restrict_vocab, 1)
            pairs = pairs[pairs.max(1) < restrict_vocab]
        distances = alignment.cosine_distances(self.table, other.table, pairs, rotation)
        top = np.argsort(-distances, kind="stable")[:topn]
        return list(zip(self.vocabulary.take(pairs[top, 0]), distances[top].tolist(), strict=True))

    def _rotation(self, other: "WordVectors", anchors: Anchors | None) -> Float32s:
        check_type("other", other, WordVectors)
        return alignment.find_rotation(self.table, other.table, self._row_pairs(other, anchors))

    def _row_pairs(self, other: "WordVectors", words: Anchors | None) -> Int64s:
        """Return both rows of each of these words or pairs, or of all that both sides have."""
        if words is None:
            ids = self.vocabulary.ids_in(other.vocabulary)
            return np.stack([np.flatnonzero(ids >= 0), ids[ids >= 0]], 1)
        rows = [
            (self.table.row(ours, self.tokenizer), other.table.row(theirs, other.tokenizer))
            for ours, theirs in alignment.as_pairs(words)
        ]
        return np.unique(np.array(rows, np.int64).reshape(-1, 2), axis=0)

    def cluster(self, clusters: int, *, seed: int = 1) -> Int64s:
        """Group the words into classes by spherical k-means.

        Args:
            clusters: the number of classes.
            seed: for the first centroids.

        Returns:
            The class of each word. Classes are numbered in the order of their first words.

        Raises:
            SettingError: if there are more `clusters` than words.
        """
        check_int("clusters", clusters, 1, len(self))
        check_int("seed", seed, 0, MAX_SEED)
        return spherical_kmeans(self.matrix, self.table.inv_norms, clusters, seed)

    def sentence_vectors(self, source: Source, *, weighting: str = "mean") -> Float32s:
        """Embed each text as the mean of its words' vectors.

        An out-of-vocabulary token is looked up again without its punctuation. If the vocabulary is
        in lower case, it is also lower-cased, and then split by the "words" tokeniser.

        Args:
            source: texts, token lists, a path or a `Corpus`.
            weighting: "mean", or "idf", which weights a word of relative frequency p in `counts`
                by 1 - ln(1 - exp(-100 p)), its idf among documents of 100 tokens. Without counts,
                words are taken to be in the order of frequency, with a warning. Either way a text
                gets the same vector in any batch.

        Returns:
            A float32 row for each text, of zeros if none of its words has a vector.
        """
        weights = sentences.frequency_weights(self.table, weighting)
        batches = sentences.read_batches(source, self.table, self.tokenizer)
        return sentences.weighted_means(self.table, batches, *weights)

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
        """Open word2vec text or binary, GloVe text, or a file of fastText, gensim or fastlm.

        Args:
            path: a file, a URL or "-". Its suffix names any compression. Of a saved model or
                index, only the vectors are taken.
            limit: read only this many words, from the start of the file.
            mmap: memory-map a file that fastlm saved or fastText's .bin, instead of reading it.
            verify: check the checksums of fastlm's file; by default, unless it is mapped.
            binary: whether a word2vec file is binary. By default it is text if its first or second
                row parses as text, or its first 512 characters are printable. A binary file of one
                or two dimensions can look like text by chance.
            header: whether a text file has a header, if its first line could be a row too.
            vector_size: the number of values in a row, if words end in numbers.
            encoding: of the words.
            errors: what to do with a word that does not decode, as for `bytes.decode`.
            tokenizer: for texts and queries, if the file names no tokeniser of its own.

        Returns:
            The vectors.

        Raises:
            InputError: if the file is damaged, or holds no vectors.
            SettingError: if `mmap` is set for a file that cannot be mapped.
        """
        check_path(path)
        if limit is not None:
            check_int("limit", limit, 1)
        if not is_container(path):
            options = ReadOptions(limit, binary, header, vector_size, encoding, errors)
            return cls._of_table(_read_foreign(path, options, mmap), Tokenizer.of(tokenizer))
        # Unlike `Saved.load`, this takes any kind of file that has vectors.
        with open_container(path, mapped=mmap, verify=verify) as contents:
            if "vectors" not in contents.arrays and "vectors_parts" not in contents.facts:
                raise InputError(
                    f"{display_name(path)} holds a saved {contents.kind}, which has no vectors"
                )
            return cls._from_contents(contents, tokenizer, limit)

    @classmethod
    def _from_contents(
        cls, contents: Contents, tokenizer: TokenizerLike | None, limit: int | None = None
    ) -> "WordVectors":
        table = VectorTable.restore(contents, limit)
        return cls._of_table(table, Tokenizer._restore(contents, tokenizer))

    def save_word2vec(
        self,
        path: PathLike,
        *,
        binary: bool | None = None,
        header: bool = True,
        replace_spaces: str | None = None,
    ) -> None:
        """Write word2vec's text or binary format, or GloVe's. Text loses no bit.

        Args:
            path: the file to write, compressed if its suffix says so.
            binary: write the values as float32 instead of as text. By default, a .bin is binary.
            header: start with the numbers of words and dimensions. Without, it is GloVe's format.
            replace_spaces: a stand-in, such as "_", for the white space in words.

        Raises:
            InputError: if a word holds a NUL, or white space that has no stand-in.
            SettingError: if the suffix stands for another format, or a binary file is to have no
                `header`.
        """
        advice = "" if binary is None else "Or leave out `binary`"
        is_binary = choose_format(path, *word2vec_formats(binary), advice=advice) is WORD2VEC_BINARY
        rows = self.table.stored_rows
        write_word2vec(path, self.vocabulary, rows, is_binary, header, replace_spaces)

    def save_numpy(self, path: PathLike) -> None:
        """Write the matrix as NAME.npy, and beside it NAME.words.txt with a word on each line.

        Args:
            path: the name of the .npy file.

        Raises:
            InputError: if a word holds a line break.
            SettingError: if `path` does not end in .npy.
        """
        export.write_numpy(path, self.vocabulary, self.table.stored_rows)

    def save_projector(self, folder: PathLike) -> None:
        """Write the three files with which `tensorboard --logdir FOLDER` shows the vectors.

        They are vectors.tsv, metadata.tsv with the words and any counts, and
        projector_config.pbtxt. A word with a tab or a line end, or of only spaces, is quoted.

        Args:
            folder: where to write them. It is created if need be.
        """
        export.write_projector(folder, self.vocabulary, self.table.stored_rows)

    def __sklearn_clone__(self) -> "WordVectors":
        return self  # a grid search would copy the matrix for each candidate


def _read_foreign(path: PathLike, options: ReadOptions, mapped: bool) -> VectorTable:
    """Read a file of word2vec, GloVe, fastText or gensim."""
    with open_bytes(path) as file:
        if starts_as_pickle(file.peek()) and not starts_as_container(file.peek()):
            return load_table(path, options.limit, mapped)
        if starts_as_fasttext(file.peek()):
            return table_of(
                read_fasttext(file, path),
                file.name,
                mapped=mapped,
                limit=options.limit,
                encoding=options.encoding,
                errors=options.errors,
            )
        if mapped:
            raise SettingError(
                "`mmap` needs fastText's .bin, or a file that fastlm saved: "
                f"fastlm convert {file.name} vectors.fastlm"
            )
        try:
            return VectorTable(*read_word2vec(file, options))
        except UnicodeEncodeError as error:  # a few codecs decode to lone surrogates
            raise InputError(f"{file.name} is not valid Unicode: check `encoding`") from error
