"""`WordVectors`: the queries, joined with files, clusters and sentence vectors."""

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_int
from fastlm._base.container import Contents, is_container, open_container, write_container
from fastlm._base.errors import InputError, SettingError
from fastlm._base.files import PathLike, check_path, display_name
from fastlm.text.sources import Source
from fastlm.text.tokenizers import Tokenizer, TokenizerLike
from fastlm.text.vocabulary import Vocabulary
from fastlm.vectors.clusters import spherical_kmeans
from fastlm.vectors.neighbours import Matrix
from fastlm.vectors.queries import VectorQueries
from fastlm.vectors.reading import ReadOptions, read_vectors
from fastlm.vectors.writing import write_vectors


class WordVectors(VectorQueries):
    """A vector for each word: `vectors["king"]`, `"king" in vectors`, `len(vectors)`.

    Args:
        words: distinct strings, or integers.
        matrix: a row for each word. It is copied.
        counts: how often each word was seen.
        tokenizer: how queries and texts are cut into these words.
    """

    kind = "vectors"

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
        """Open word2vec text or binary, GloVe text, fastText .vec, or a file that fastlm saved.

        Args:
            limit: read only so many first words.
            mmap: map a file that fastlm saved, instead of reading it.
            verify: check the checksums of such a file; by default, unless it is mapped.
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
                return cls._load(contents, tokenizer, limit)
        if mmap:
            raise SettingError(
                f"`mmap` needs a file that fastlm saved: fastlm convert {display_name(path)} "
                "vectors.fastlm"
            )
        options = ReadOptions(limit, binary, header, vector_size, encoding, errors)
        return cls._from_parts(*read_vectors(path, options), Tokenizer.of(tokenizer))

    @classmethod
    def _load(
        cls, contents: Contents, tokenizer: TokenizerLike | None, limit: int | None = None
    ) -> "WordVectors":
        vocabulary = Vocabulary._restore(contents)
        matrix = contents.array("vectors", np.float32, len(vocabulary), None)
        if matrix.shape[1] == 0:
            raise ValueError("the vectors have no dimensions")
        if limit is not None and limit < len(vocabulary):
            vocabulary, matrix = vocabulary.take(np.arange(limit)), matrix[:limit]
            matrix = matrix.copy() if matrix.flags.writeable else matrix
        return cls._from_parts(vocabulary, matrix, Tokenizer._restore(contents, tokenizer))

    def save(self, path: PathLike) -> None:
        """Write fastlm's own file, which keeps counts and the tokeniser and can be mapped."""
        contents = Contents(self.kind, {}, {"vectors": self._matrix})
        self.vocabulary._store(contents)
        self.tokenizer._store(contents)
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
        write_vectors(path, self.vocabulary, self._matrix, binary, header, replace_spaces)

    def __sklearn_clone__(self) -> "WordVectors":
        return self  # a grid search would copy the matrix for each candidate

    def cluster(self, clusters: int, *, seed: int = 1) -> NDArray[np.int64]:
        """Return the class of each word, by k-means on the cosine. Class 0 has the first word."""
        return spherical_kmeans(self._matrix, self._scales, clusters, seed)

    def sentence_vectors(self, source: Source, *, weighting: str = "mean") -> Matrix:
        """Return a row for each text: the mean of its known words' vectors, or zeros.

        With the `weighting` "idf", a word weighs more the fewer of these texts hold it.
        """
        from fastlm.vectors import sentences  # imports SciPy, which is slow to start

        counts = sentences.count_known_words(self, source)
        return sentences.weighted_means(self, counts, sentences.word_weights(counts, weighting))
