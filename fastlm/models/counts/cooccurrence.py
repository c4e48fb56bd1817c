"""The word-word co-occurrence matrix of GloVe (Pennington, Socher and Manning, 2014)."""

import math
import sys
import threading
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.memory import require_memory
from fastlm._base.progress import ProgressBar, progress_bar
from fastlm._base.settings import document_settings, setting
from fastlm._base.spill import SpillArray
from fastlm._base.threads import map_in_threads
from fastlm._native.counts.cooccurrence import PairCounter, Segment
from fastlm.formats import stanford
from fastlm.io.container import Contents
from fastlm.io.files import PathLike
from fastlm.models.counts.tiling import (
    CELL,
    CellStore,
    Records,
    Tiler,
    as_cells,
    as_records,
    concatenate_cells,
)
from fastlm.text.corpora import default_tokenizer
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.model import MAX_WINDOW, TextModel
from fastlm.text.sources.reader import Source
from fastlm.text.vocab.lexicon import Lexicon, choose_words
from fastlm.text.vocab.settings import MemorySettings
from fastlm.text.vocab.vocabulary import Vocabulary, Word

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

FIXED_POINT_SCALE = math.lcm(*range(1, 23))  # so that 1/d is exact for distances up to 22
_MAX_SEGMENT_TOKENS = 1 << 26  # more at once would keep Ctrl-C waiting
_USUAL_WINDOW = 10  # with a wider one, segments are shorter in proportion
_BYTES_PER_TOKEN = 8  # of a segment and its index
_CELLS_AT_ONCE = 1 << 21
_SPARSE_BYTES = 40  # for each cell, while SciPy's matrix is built


@dataclass(kw_only=True, eq=False)
class CountingSettings(MemorySettings):
    min_count: int = 5
    window: int = setting(
        10, "The greatest distance between two words that are counted.", low=1, high=MAX_WINDOW
    )
    weighting: str = setting(
        "harmonic",
        "A pair at distance d adds 1/d (harmonic) or 1 (plain) to its count.",
        choices=("harmonic", "plain"),
    )
    symmetric: bool = setting(
        True, "Count context on both sides. Otherwise, cell (i, j) counts only j after i."
    )


class BandSums:
    """A corpus's fixed-point counts, which any thread may ask for a band at a time.

    A corpus of one segment is counted on demand. A longer one is counted at once, segment by
    segment, into a temporary file, and each band's parts are merged on demand.
    """

    def __init__(
        self, settings: CountingSettings, corpus: Corpus, words: Vocabulary, bar: ProgressBar
    ):
        tiler = Tiler(len(words), settings)
        self.tiler = tiler
        distances = np.arange(1, settings.window + 1)
        divisors = distances if settings.weighting == "harmonic" else np.ones_like(distances)
        weights = np.rint(FIXED_POINT_SCALE / divisors).astype(np.int64)
        rows = corpus.vocabulary.ids_in(words)
        symmetric = settings.symmetric
        self._bar = bar
        self._local = threading.local()
        self._new_counter = partial(PairCounter, len(words), tiler.bands, weights, symmetric)
        tokens = corpus.token_count
        self._tokens = tokens
        self._parts = CellStore(0, tiler.temp_dir)
        longest = _MAX_SEGMENT_TOKENS * _USUAL_WINDOW // max(len(weights), _USUAL_WINDOW)
        step = min(tiler.memory // 2 // _BYTES_PER_TOKEN, longest)

        def segment(start: int, end: int) -> Segment:
            return Segment(corpus.ids, corpus.offsets, rows, start, end, len(weights), len(words))

        self._whole = segment(0, tokens) if 0 < tokens <= step else None
        if self._whole:
            return
        for start in range(0, tokens, step):
            end = min(start + step, tokens)
            count = partial(self._count, segment(start, end), end - start)
            for part in map_in_threads(count, range(tiler.bands), tiler.threads):
                self._parts.append(part)
            del count  # and so the segment, before the next is made

    def all_cells(self) -> CellStore:
        memory = self.tiler.memory - (_BYTES_PER_TOKEN * self._tokens if self._whole else 0)
        return self.tiler.arrange(lambda band: fixed_to_float(self.sums_of_band(band)), memory)

    def sums_of_band(self, band: int) -> Records:
        if self._whole is None:
            return self.merge(self.tiler.band_of(self._parts, band), band)
        return self._count(self._whole, self._tokens, band)

    def merge(self, parts: Sequence[Records], band: int) -> Records:
        """Add up a band's sums from several segments."""
        starts = np.cumsum([0, *map(len, parts)], dtype=np.int64)
        try:
            return self._counter().merge(concatenate_cells(parts), starts, band)
        except OverflowError:  # one segment alone is too short to overflow
            raise InputError(
                f"a pair's count is past the limit of {2**63 / FIXED_POINT_SCALE:.2g}: lower "
                "`window`, or leave out the most frequent words"
            ) from None

    def _count(self, segment: Segment, tokens: int, band: int) -> Records:
        self._bar.update(tokens / self.tiler.bands)
        return self._counter().count(segment, band)

    def _counter(self) -> PairCounter:
        if not hasattr(self._local, "counter"):
            self._local.counter = self._new_counter()
        return self._local.counter


def fixed_to_float(sums: Records) -> Records:
    """Convert fixed-point sums to floats, in place."""
    counts = as_cells(sums)["count"]
    np.divide(counts.view(np.int64), FIXED_POINT_SCALE, out=counts)
    return sums


def count_cooccurrences(
    settings: CountingSettings, corpus: Corpus, vocabulary: Vocabulary, progress: bool
) -> CellStore:
    with progress_bar("counting", total=corpus.token_count, unit="tokens", show=progress) as bar:
        return BandSums(settings, corpus, vocabulary, bar).all_cells()


@document_settings
@dataclass(kw_only=True, eq=False)
class Cooccurrence(CountingSettings, TextModel):
    """How often each word occurs near each other word: the matrix that GloVe is fitted to.

    The matrix may be larger than memory. Windows never cross a sentence, and are measured after
    unknown words are removed. Sums are in fixed point, so they do not depend on `workers` or
    `memory`. Give a fitted one to `GloVe.fit` to train several models from one count.

    Raises:
        SettingError: if a setting is out of range.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> counts = fastlm.Cooccurrence(min_count=1, window=2).fit(["ox and elk"])
        >>> counts.to_sparse().toarray().tolist()
        [[0.0, 1.0, 0.5], [1.0, 0.0, 1.0], [0.5, 1.0, 0.0]]
    """

    kind = "cooccurrence"
    _default_tokenizer = default_tokenizer.WORDS_FOR_PROSE
    _mmap = "always"
    _ignores_unknown = True
    _fixed_by_fit = ("window", "weighting", "symmetric")
    _counted_here = False  # imported cells need not match the settings

    def fit(self, source: Source, *, progress: bool = False) -> "Cooccurrence":
        """Count the co-occurrences in a text.

        Args:
            source: a `Corpus`, or anything that one is made from.
            progress: show progress bars on stderr.

        Returns:
            The counts themselves.

        Raises:
            InputError: if the text is empty, or the settings leave no word.
        """
        corpus = self._read(source, progress)
        lexicon = choose_words(self, corpus.vocabulary, corpus.tokenizer)
        self._cells = count_cooccurrences(self, corpus, lexicon.vocabulary, progress)
        self._counted_here = True
        self._set_fitted(lexicon)
        return self

    def _import_cells(self, vocabulary: Vocabulary, blocks: Iterable[np.ndarray]) -> "Cooccurrence":
        self._cells = Tiler(len(vocabulary), self).sort(map(as_records, blocks))
        self._set_fitted(Lexicon(vocabulary, self._tokenizer_for(None)))
        return self

    @property
    def cell_count(self) -> int:
        """The number of cells that are not zero."""
        self._require_fitted()
        return sum(self._cells.sizes)

    @property
    def fingerprint(self) -> str:
        """A checksum of the cells, by which a checkpoint recognises its data."""
        checksum = zlib.crc32(self.vocabulary.text.data)
        for piece in self._cells:
            checksum = zlib.crc32(piece.data, checksum)
        return f"{checksum:08x}{self.cell_count:x}"

    def to_sparse(self) -> "csr_matrix":
        """Load the whole matrix into memory.

        Returns:
            A SciPy CSR matrix, whose rows and columns follow `vocabulary`.

        Raises:
            MemoryLimitError: if it would not fit.
        """
        from scipy.sparse import csr_matrix  # slow to import

        require_memory(_SPARSE_BYTES * self.cell_count, "the matrix", "lower `max_vocab`")
        cells = as_cells(concatenate_cells(self._cells))
        size = len(self.vocabulary)
        return csr_matrix((cells["count"], (cells["row"], cells["column"])), (size, size))

    @classmethod
    def from_sparse(cls, matrix: Any, words: Sequence[Word], **settings: Any) -> "Cooccurrence":
        """Import co-occurrence counts from a sparse matrix.

        Args:
            matrix: a square SciPy sparse matrix of positive counts.
            words: the word of each row and column.
            **settings: any of the constructor's, such as `memory`.

        Returns:
            Fitted counts.

        Raises:
            InputError: if the shape does not match `words`, or a count is not positive and finite.
            WrongTypeError: if `matrix` is not a sparse matrix of real numbers.
        """
        from scipy.sparse import csr_matrix, issparse  # slow to import

        if not issparse(matrix) or matrix.dtype.kind not in "biuf":
            raise WrongTypeError("the matrix must be a SciPy sparse matrix of real numbers")
        counts = cls(**settings)
        vocabulary = Vocabulary.of(list(words))
        if matrix.shape != (len(words), len(words)) or not len(words):
            raise InputError(f"the matrix has the shape {matrix.shape}, for {len(words):,} words")
        summed = csr_matrix(matrix.astype(np.float64))
        summed.sum_duplicates()
        entries = summed.tocoo()
        cells = np.asarray(np.rec.fromarrays([entries.row, entries.col, entries.data], CELL))
        if (bad := stanford.first_bad_cell(cells, len(words))) is not None:
            row, column, count = cells[bad]
            raise InputError(
                f"counts must be positive and finite, and that of {vocabulary.words[row]!r} "
                f"with {vocabulary.words[column]!r} is {count:g}: remove such entries"
            )
        blocks = np.split(cells, range(_CELLS_AT_ONCE, len(cells), _CELLS_AT_ONCE))
        return counts._import_cells(vocabulary, blocks)

    @classmethod
    def load_stanford(
        cls, vocabulary: PathLike, cells: PathLike, *, encoding: str = "utf-8", **settings: Any
    ) -> "Cooccurrence":
        """Import the files of Stanford's GloVe programs.

        Args:
            vocabulary: the output of `vocab_count`.
            cells: the output of `cooccur` or `shuffle`.
            encoding: the text encoding of the vocabulary.
            **settings: any of the constructor's, such as `memory`.

        Returns:
            Fitted counts.

        Raises:
            InputError: if a file is malformed, or the two do not match.
        """
        counts = cls(**settings)
        words = stanford.read_vocabulary(vocabulary, encoding)
        return counts._import_cells(words, stanford.read_cells(cells, len(words)))

    def save_stanford(self, vocabulary: PathLike, cells: PathLike) -> None:
        """Write the two files that Stanford's `shuffle` and `glove` read.

        Args:
            vocabulary: the file for the words, each on a line with its count.
            cells: the file for the co-occurrence records: two int32 word numbers from 1, and a
                float64. They are not in random order, so run `shuffle` before `glove`.

        Raises:
            InputError: if a word contains white space.
        """
        stanford.write_files(vocabulary, cells, self.vocabulary, self._cells)

    def _store(self, contents: Contents) -> None:
        memory = 0 if self._cells.storage.spilled else sys.maxsize
        with SpillArray(np.uint8, memory, self.temp_dir) as joined:
            for piece in self._cells:
                joined.extend(piece.ravel())
            contents.arrays["cells"] = joined.finish().reshape(-1, CELL.itemsize)
        contents.facts["counted_here"] = self._counted_here
        contents.arrays["piece_offsets"] = np.cumsum([0, *self._cells.sizes], dtype=np.int64)

    def _restore(self, contents: Contents) -> None:
        self._counted_here = contents.facts["counted_here"]
        records = contents.array("cells", np.uint8, None, CELL.itemsize)
        pieces = np.split(records, contents.offsets("piece_offsets", len(records))[1:-1])
        size = len(self.vocabulary)
        if any(stanford.first_bad_cell(as_cells(piece), size) is not None for piece in pieces):
            raise ValueError("a cell is outside the matrix, or not positive")
        self._cells = CellStore(sys.maxsize, None, filter(len, pieces))
