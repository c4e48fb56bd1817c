"""gensim's `MmCorpus`, on SciPy's reader and writer of Matrix Market files."""

import io
from collections.abc import Mapping
from typing import Any

from scipy.io import mmwrite

from fastlm.compat.gensim.corpus import ArrayCorpus, as_bags, as_csr, id_limit
from fastlm.compat.gensim.errors import refuse
from fastlm.io.files import PathLike, write_bytes
from fastlm.text.matrix_market import read_matrix_market


class MmCorpus(ArrayCorpus):
    """The bags of words in a Matrix Market file, which is read into memory.

    Args:
        fname: the file, which may be compressed. It has a row for each document.

    Attributes:
        num_docs, num_terms, num_nnz: its rows, its columns and its entries.

    Example:
        >>> from fastlm.compat import MmCorpus
        >>> MmCorpus.serialize("corpus.mm", [[(0, 2)], [], [(1, 0.5)]])
        >>> list(MmCorpus("corpus.mm"))
        [[(0, 2.0)], [], [(1, 0.5)]]
    """

    def __init__(self, fname: PathLike) -> None:
        super().__init__(read_matrix_market(fname))
        self.input = fname
        self.num_docs, self.num_terms = self._matrix.shape
        self.num_nnz = self._matrix.nnz

    def __str__(self) -> str:
        return (
            f"MmCorpus({self.num_docs} documents, {self.num_terms} features, "
            f"{self.num_nnz} non-zero entries)"
        )

    @staticmethod
    def serialize(
        fname: PathLike, corpus: Any, id2word: Mapping[int, str] | None = None, **others: Any
    ) -> None:
        """Write a Matrix Market file, which gensim opens too. It needs no index file.

        Args:
            fname: the file, which a suffix such as .gz compresses.
            corpus: bags of (id, value).
            id2word: gives the number of columns. By default the largest id does.
            **others: `progress_cnt` and `index_fname`, which are ignored.
        """
        refuse(others, "progress_cnt", "index_fname", labels=None, metadata=False)
        bags = as_bags(corpus)
        matrix = as_csr(bags, bags.width if id2word is None else id_limit(id2word))
        text = io.BytesIO()
        mmwrite(text, matrix, field="real", symmetry="general")
        with write_bytes(fname) as file:
            file.write(text.getbuffer())

    save_corpus = serialize
