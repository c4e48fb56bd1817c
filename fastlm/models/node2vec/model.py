"""The Node2Vec model."""

from dataclasses import dataclass
from typing import cast

from fastlm._base.errors import SettingError
from fastlm._base.settings import document_settings
from fastlm.models.node2vec.graph import GraphSource, read_graph
from fastlm.models.node2vec.job import Node2VecJob
from fastlm.models.node2vec.settings import Node2VecSettings
from fastlm.models.node2vec.walks import RandomWalks
from fastlm.models.word2vec.model import GENSIM_SETTINGS, Word2Vec
from fastlm.text.corpora import default_tokenizer
from fastlm.text.corpora.corpus import Corpus
from fastlm.training.epochs import Job
from fastlm.training.state import EmbeddingState, TrainingData


@document_settings
@dataclass(kw_only=True, eq=False)
class Node2Vec(Node2VecSettings, Word2Vec):
    """Vectors for the nodes of a graph: `Word2Vec` on random walks, whose words are the nodes.

    The `source` of `fit`, `update` and `resume` is a graph: an edge list as a file, a data frame
    or rows, a SciPy adjacency matrix, or a networkx graph. With `p` and `q` at 1 this is DeepWalk.
    `classic` gives the defaults of PecanPy and of the paper's code.

    References:
        Grover and Leskovec (2016), node2vec: Scalable Feature Learning for Networks.

        Perozzi, Al-Rfou and Skiena (2014), DeepWalk: Online Learning of Social Representations.

    Raises:
        SettingError: if a setting is unknown or out of range, or conflicts with another.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> edges = [("ant", "bee"), ("bee", "cat"), ("cat", "ant"), ("cat", "dog")]
        >>> model = fastlm.Node2Vec(vector_size=16, workers=1).fit(edges)
        >>> model.vectors["dog"].shape
        (16,)
    """

    kind = "node2vec"
    _settings_type = Node2VecSettings
    _default_tokenizer = default_tokenizer.WHITESPACE
    _classic_settings = GENSIM_SETTINGS | {
        "architecture": "skipgram",
        "vector_size": 128,
        "window": 10,
        "min_count": 1,
        "epochs": 1,
    }

    def _check(self) -> None:
        super()._check()
        if self._tokenizer_for(None) != RandomWalks.tokenizer:
            raise SettingError("`tokenizer` cannot apply: the names of nodes are taken as they are")

    def walks(self, graph: GraphSource) -> Corpus:
        """Draw the walks of one epoch, to look at them or to train another model on them.

        Args:
            graph: anything that `fit` takes. The model need not be fitted.

        Returns:
            A corpus with a sentence of nodes for each walk. One that meets a dead end stops there.

        Raises:
            InputError: if the graph has no edges, a malformed line or a negative weight.
        """
        return self._random_walks(graph).to_corpus()

    def _random_walks(self, graph: GraphSource) -> RandomWalks:
        self._check()
        settings = Node2VecSettings._of(self)
        return RandomWalks(read_graph(graph, settings), settings)

    def _begin(self, source: GraphSource, progress: bool) -> tuple[EmbeddingState, TrainingData]:
        walks = self._random_walks(source)
        return self._new_state(walks), walks

    def _read_new(self, source: GraphSource, progress: bool = False) -> Corpus:
        graph = read_graph(source, Node2VecSettings._of(self)).named_like(self.vocabulary)
        return cast(Corpus, self._random_walks(graph))  # it goes to `_job`, as a corpus would

    def _job(self, state: EmbeddingState, data: TrainingData, progress: bool) -> Job:
        return Node2VecJob(state, cast(RandomWalks, data))
