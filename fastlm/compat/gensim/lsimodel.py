"""gensim's `LsiModel`, on the truncated SVD of `fastlm.LSA`."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_matrix, vstack

from fastlm._base.threads import count_threads
from fastlm.compat.gensim.corpus import as_bags, as_csr, of_dense
from fastlm.compat.gensim.errors import NotBuiltError, refuse
from fastlm.compat.gensim.topic_model import TopicModel
from fastlm.models.lsa.svd import exact_svd, orient, randomized_svd
from fastlm.text.bags import Bags

_EXACT_SIDE = 500  # up to this many documents or terms, the exact SVD is the quicker
_EXTRA_ITERATIONS = 2  # they make up for gensim's wider oversampling


class LsiModel(TopicModel):
    """Latent semantic indexing. `model[bag]` projects a bag, and `model[corpus]` a corpus.

    Args:
        corpus: bags of (id, value), usually of TF-IDF weights.
        num_topics: the rank. A corpus of a lower rank gives fewer topics.
        id2word: the token of each id.
        decay: the weight of the earlier documents, each time that more are added.
        power_iters: more make the last topics more accurate.
        dtype: the type of the projection. It is computed to the precision of float32.
        random_seed: the seed of the solver.
        chunksize, onepass, extra_samples: ignored. The corpus is decomposed at once, in memory.
        distributed: must be False.

    Example:
        >>> from fastlm.compat import LsiModel
        >>> model = LsiModel([[(0, 3), (1, 4)]], num_topics=1, id2word={0: "ox", 1: "elk"})
        >>> model.print_topic(0)
        '0.800*"elk" + 0.600*"ox"'
    """

    def __init__(
        self,
        corpus: Any = None,
        num_topics: int = 200,
        id2word: Mapping[int, str] | None = None,
        chunksize: int = 20_000,
        decay: float = 1.0,
        distributed: bool = False,
        onepass: bool = True,
        power_iters: int = 2,
        extra_samples: int = 100,
        dtype: DTypeLike = np.float64,
        random_seed: int | None = None,
    ) -> None:
        refuse({"distributed": distributed}, distributed=False)
        bags = self._set_terms(corpus, id2word, num_topics)
        self.chunksize = chunksize
        self.decay = decay
        self.power_iters = power_iters
        self.dtype = np.dtype(dtype).name
        self.random_seed = random_seed
        self.docs_processed = 0
        self.u: Any = None  # terms x topics
        self.s: Any = None
        if bags is not None:
            self.add_documents(bags)

    def __str__(self) -> str:
        return f"LsiModel<num_terms={self.num_terms}, num_topics={self.num_topics}>"

    @property
    def projection(self) -> SimpleNamespace:
        """The left singular vectors as `u`, terms by topics, and the singular values as `s`."""
        return SimpleNamespace(u=self.u, s=self.s, k=self.num_topics, m=self.num_terms)

    def add_documents(
        self, corpus: Any, chunksize: int | None = None, decay: float | None = None
    ) -> None:
        """Update the decomposition with more documents.

        Args:
            corpus: bags of (id, value), or a sparse matrix with a column for each document.
            chunksize: ignored.
            decay: in place of the constructor's.
        """
        bags = as_bags(corpus)
        matrix = as_csr(bags, self.num_terms)
        if matrix.nnz:
            if self.u is not None:  # these rows have the Gram matrix of the earlier documents
                weights = self.s * (self.decay if decay is None else decay)
                matrix = vstack([csr_matrix((self.u * weights).T), matrix], "csr")
            self._decompose(matrix)
        self.docs_processed += bags.size

    def _decompose(self, matrix: csr_matrix) -> None:
        rank = min(self.num_topics, *matrix.shape)
        seed = self.random_seed or 0
        threads = count_threads(-1)
        if min(matrix.shape) <= max(_EXACT_SIDE, 2 * rank):
            values, terms = exact_svd(matrix, rank, seed, threads)
        else:
            iterations = self.power_iters + _EXTRA_ITERATIONS
            values, terms = randomized_svd(matrix, rank, iterations, seed, threads, False)
        orient(terms)
        self.u = (terms / values).astype(self.dtype)
        self.s = values.astype(self.dtype)

    @property
    def _topic_rows(self) -> NDArray[Any]:
        if self.u is None:
            raise NotBuiltError("this LsiModel has seen no words yet: call add_documents")
        return self.u.T[: self.num_topics]

    def __getitem__(self, bow: Any, scaled: bool = False, chunksize: int | None = None) -> Any:
        return self._apply(bow, scaled=scaled)

    def _transform(self, bags: Bags, scaled: bool = False) -> Bags:
        terms = self._topic_rows.T
        cast_bags = bags._replace(values=bags.values.astype(terms.dtype))
        rows = as_csr(cast_bags, self.num_terms) @ terms
        return of_dense(rows / self.s[: self.num_topics] if scaled else rows)

    def show_topic(self, topicno: int, topn: int = 10) -> list[tuple[str, Any]]:
        """List the words with the largest weights, of either sign, in a topic.

        Args:
            topicno: its number.
            topn: how many words.

        Returns:
            Pairs of a word and its weight. A topic beyond the corpus's rank has none.
        """
        return self._words(topicno, topn) if topicno < len(self._topic_rows) else []
