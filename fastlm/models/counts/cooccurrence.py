"""How often words stand near each other."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.memory import cell_budget, require_memory
from fastlm._base.progress import progress_bar
from fastlm._base.settings import document_settings, setting
from fastlm._base.spool import Spool
from fastlm._base.threads import count_threads
from fastlm.io.container import Contents
from fastlm.io.files import PathLike
from fastlm.models.counts import stanford
from fastlm.models.counts.cells import CELL, CellStore, Records, as_cells, as_records
from fastlm.models.counts.tiling import UNIT, BandSums, Tiler
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.model import MAX_WINDOW, TextModel
from fastlm.text.sources.reader import Source
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import Lexicon, MemorySettings, choose_words
from fastlm.text.vocab.vocabulary import Vocabulary, Word

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_CELLS_AT_ONCE = 1 << 21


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


def make_tiler(settings: CountingSettings, words: int) -> Tiler:
    budget = cell_budget(settings.memory)
    return Tiler(words, budget, settings.temp_dir, count_threads(settings.workers))


def band_sums(
    settings: CountingSettings, corpus: Corpus, vocabulary: Vocabulary, bar: Any
) -> BandSums:
    distances = np.arange(1, settings.window + 1) ** (settings.weighting == "harmonic")
    weights = np.rint(UNIT / distances).astype(np.int64)
    rows = corpus.vocabulary.ids_in(vocabulary)
    tiler = make_tiler(settings, len(vocabulary))
    return BandSums(tiler, corpus, rows, weights, settings.symmetric, bar)


def count_cooccurrences(
    settings: CountingSettings, corpus: Corpus, vocabulary: Vocabulary, progress: bool
) -> CellStore:
    with progress_bar("counting", total=corpus.token_count, unit="tokens", show=progress) as bar:
        sums = band_sums(settings, corpus, vocabulary, bar)
        return make_tiler(settings, len(vocabulary)).count(sums)


@document_settings
@dataclass(kw_only=True, eq=False)
class Cooccurrence(CountingSettings, TextModel):
    """The word-by-word matrix that GloVe fits. It may be larger than memory.

    Windows never cross a sentence, and are measured after unknown words have gone. Sums are
    taken in whole numbers, so they do not depend on the workers or the budget.
    """

    kind = "cooccurrence"
    _mmap = "always"
    _ignores_unknown = True
    _fixed_by_fit = ("window", "weighting", "symmetric")
    _counted_here = False  # else the settings say nothing of the cells

    def fit(self, source: Source, *, progress: bool = False) -> "Cooccurrence":
        """Count the pairs of a `Corpus`, or of anything that one is made from."""
        corpus = self._read(source, progress)
        lexicon = choose_words(self, corpus.vocabulary, corpus.tokenizer)
        self._cells = count_cooccurrences(self, corpus, lexicon.vocabulary, progress)
        self._counted_here = True
        self._set_fitted(lexicon)
        return self

    def _take(self, vocabulary: Vocabulary, blocks: Iterable[Records]) -> "Cooccurrence":
        self._cells = make_tiler(self, len(vocabulary)).sort(blocks)
        self._set_fitted(Lexicon(vocabulary, Tokenizer.of(self.tokenizer)))
        return self

    @property
    def cell_count(self) -> int:
        """How many cells are not zero."""
        self._require_fitted()
        return sum(self._cells.sizes)

    @property
    def fingerprint(self) -> str:
        """A checksum of the cells, by which a checkpoint knows its data."""
        checksum = zlib.crc32(self.vocabulary.text.data)
        for piece in self._cells:
            checksum = zlib.crc32(piece.data, checksum)
        return f"{checksum:08x}{self.cell_count:x}"

    def to_sparse(self) -> "csr_matrix":
        """Return the matrix, with rows and columns in the order of `vocabulary`."""
        from scipy.sparse import csr_matrix  # slow to import

        require_memory(40 * self.cell_count, "the sparse matrix", "lower `max_vocab` or `window`")
        cells = as_cells(np.concatenate([np.empty((0, CELL.itemsize), np.uint8), *self._cells]))
        size = len(self.vocabulary)
        return csr_matrix((cells["count"], (cells["row"], cells["column"])), (size, size))

    @classmethod
    def from_sparse(cls, matrix: Any, words: Sequence[Word], **settings: Any) -> "Cooccurrence":
        """Take your own square SciPy matrix of positive counts, and the word of each row."""
        from scipy.sparse import csr_matrix, issparse  # slow to import

        if not issparse(matrix) or matrix.dtype.kind not in "biuf":
            raise WrongTypeError("the matrix must be a SciPy sparse matrix of real numbers")
        counts = cls(**settings)
        vocabulary = Vocabulary.of(list(words))
        if matrix.shape != (len(words), len(words)) or not len(words):
            raise InputError(f"the matrix has the shape {matrix.shape}, for {len(words):,} words")
        summed = csr_matrix(matrix.astype(np.float64))
        summed.sum_duplicates()
        entries, cells = summed.tocoo(), np.empty(summed.nnz, CELL)
        cells["row"], cells["column"], cells["count"] = entries.row, entries.col, entries.data
        records = as_records(cells)
        if (bad := stanford.first_bad_cell(records, len(words))) is not None:
            row, column, count = cells[bad]
            raise InputError(
                f"counts must be positive and finite, and that of {vocabulary.words[row]!r} "
                f"with {vocabulary.words[column]!r} is {count:g}: remove such entries"
            )
        starts = range(0, len(records), _CELLS_AT_ONCE)
        return counts._take(vocabulary, (records[at : at + _CELLS_AT_ONCE] for at in starts))

    @classmethod
    def load_stanford(
        cls, vocabulary: PathLike, cells: PathLike, *, encoding: str = "utf-8", **settings: Any
    ) -> "Cooccurrence":
        """Read the output of Stanford's `vocab_count`, and of its `cooccur` or `shuffle`."""
        counts = cls(**settings)
        words = stanford.read_vocabulary(vocabulary, encoding)
        return counts._take(words, stanford.read_cells(cells, len(words)))

    def save_stanford(self, vocabulary: PathLike, cells: PathLike) -> None:
        """Write the two files that Stanford's `shuffle` and `glove` read."""
        stanford.write_files(vocabulary, cells, self.vocabulary, self._cells)

    def _store(self, contents: Contents) -> None:
        with Spool(np.uint8, 0 if self._cells.spilled else 2**62, self.temp_dir) as spool:
            for piece in self._cells:
                spool.extend(piece.ravel())
            contents.arrays["cells"] = spool.finish().reshape(-1, CELL.itemsize)
        contents.facts["counted_here"] = self._counted_here
        contents.arrays["piece_offsets"] = np.cumsum([0, *self._cells.sizes], dtype=np.int64)

    def _restore(self, contents: Contents) -> None:
        self._counted_here = contents.facts["counted_here"]
        records = contents.array("cells", np.uint8, None, CELL.itemsize)
        pieces = np.split(records, contents.offsets("piece_offsets", len(records))[1:-1])
        if any(stanford.first_bad_cell(p, len(self.vocabulary)) is not None for p in pieces):
            raise ValueError("a cell is outside the matrix, or not positive")
        self._cells = CellStore.of([piece for piece in pieces if len(piece)])
