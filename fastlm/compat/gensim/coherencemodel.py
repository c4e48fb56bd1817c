"""gensim's `CoherenceModel`, on the measures of `models/lda/coherence.py`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fastlm._base.arrays import Float64s
from fastlm._base.checks import check_choice
from fastlm._base.errors import InputError, SettingError
from fastlm._base.threads import usable_cores
from fastlm._native.counts.pairs import encode_tokens, read_bags
from fastlm.compat.gensim.corpus import as_bags, id_limit
from fastlm.compat.gensim.errors import refuse
from fastlm.compat.gensim.matutils import argsort
from fastlm.compat.gensim.plain_saveload import PlainSaveLoad
from fastlm.compat.gensim.word2vec import Word2Vec
from fastlm.models.lda.coherence import confirmations
from fastlm.models.lda.coherence import window_size as choose_window

Topics = Sequence[Iterable[Any]]

_MEASURES = "c_v", "u_mass", "c_uci", "c_npmi", "c_w2v"
_W2V_WINDOW = 5
_TOPN_STEP = 5  # of the lengths that a comparison averages over


class CoherenceModel(PlainSaveLoad):
    """The coherence of a model's topics, or of any lists of words. The scores are gensim's.

    Args:
        model: anything that has `get_topics`.
        topics: lists of words or of ids, in place of `model`. Unknown ones are left out.
        texts: lists of tokens.
        corpus: bags of words, which serve for "u_mass" in place of `texts`.
        dictionary: gives the words their ids. By default it is the model's `id2word`.
        window_size: the tokens in a window. The default is 110 for "c_v", and else 10.
        keyed_vectors: the vectors for "c_w2v". By default they are trained on `texts`.
        coherence: "c_v", "u_mass", "c_uci", "c_npmi" or "c_w2v".
        topn: how many words of each topic count.
        processes: the number of threads. The default is one less than the usable cores.

    Example:
        >>> from fastlm.compat import CoherenceModel, Dictionary
        >>> texts = [["ox", "elk"], ["tea", "jam"]]
        >>> words = Dictionary(texts)
        >>> scorer = CoherenceModel(topics=[["ox", "elk"]], texts=texts, dictionary=words)
        >>> print(round(scorer.get_coherence(), 3))
        1.0
    """

    def __init__(
        self,
        model: Any = None,
        topics: Topics | None = None,
        texts: Any = None,
        corpus: Any = None,
        dictionary: Any = None,
        window_size: int | None = None,
        keyed_vectors: Any = None,
        coherence: str = "c_v",
        topn: int = 20,
        processes: int = -1,
    ) -> None:
        check_choice("coherence", coherence, _MEASURES)
        if model is None and topics is None:
            raise SettingError("give a `model` or `topics`")
        self.dictionary: Any = getattr(model, "id2word", None) if dictionary is None else dictionary
        if self.dictionary is None:
            raise SettingError("give the `dictionary` that has the topics' words")
        substitute = {"u_mass": corpus, "c_w2v": keyed_vectors}.get(coherence)
        if texts is None and substitute is None:
            raise SettingError(f"{coherence} needs `texts`; only u_mass can do with a `corpus`")
        self.texts = texts
        self.corpus = corpus
        self.keyed_vectors = keyed_vectors
        self.coherence = coherence
        self.window_size = window_size
        self.topn = topn
        self.processes = processes if processes >= 1 else max(1, usable_cores() - 1)
        self.model = model
        self.topics = topics

    @property
    def model(self) -> Any:
        """The model whose topics are scored, or None. Assigning one replaces any `topics`."""
        return self._model

    @model.setter
    def model(self, model: Any) -> None:
        if model is not None:
            if not hasattr(model, "get_topics"):
                raise SettingError(f"a {type(model).__name__} has no get_topics: give its `topics`")
            self._topics: list[list[int]] | None = None
        self._model = model

    @property
    def topics(self) -> Any:
        """The ids of each topic's first `topn` words. Lists of words or of ids may be assigned."""
        if self._topics is None:
            return _top_ids(self._model, self.topn)
        return [np.array(topic[: self.topn]) for topic in self._topics]

    @topics.setter
    def topics(self, topics: Topics | None) -> None:
        self._topics = None if topics is None else self._as_ids(topics)

    def _as_ids(self, topics: Topics) -> list[list[int]]:
        words = self.dictionary
        index = getattr(words, "token2id", None) or {word: id for id, word in words.items()}
        known = []
        for number, topic in enumerate(topics):
            ids = (index.get(x) if isinstance(x, str) else _known_id(x, words) for x in topic)
            known.append([int(id) for id in ids if id is not None])
            if not known[-1]:
                raise InputError(
                    f"topic {number} has no word or id of the dictionary: {topic!r:.60}"
                )
        return known

    def _saved_attributes(self) -> dict[str, Any]:
        """A file holds the topics and the documents, and not what makes them."""
        corpus = self.corpus
        if corpus is not None:
            corpus = as_bags(corpus).matrix(id_limit(self.dictionary)).T
        texts = None if self.texts is None else list(map(list, self.texts))
        topics = self._topics or [topic.tolist() for topic in self.topics]
        replaced = {"_model": None, "_topics": topics, "corpus": corpus, "texts": texts}
        return super()._saved_attributes() | replaced

    def _scorer(self, words: set[int]) -> Any:
        """Read the documents for these ids, and return a function that scores topics of them."""
        if self.coherence == "c_w2v":
            return self._vector_scorer()
        by_documents = self.coherence == "u_mass"
        window = choose_window(self.coherence, None if by_documents else self.window_size)
        if not by_documents or self.corpus is None:
            ids, offsets = encode_tokens(self.texts, {self.dictionary[id]: id for id in words})
        elif isinstance(self.corpus, list):
            wanted = np.zeros(max(words) + 2, np.uint8)
            wanted[list(words)] = 1
            _, ids, offsets = read_bags(self.corpus, wanted)
        else:
            _, ids, offsets = as_bags(self.corpus)
        if ids.max(initial=-1) < 0:
            raise InputError(
                "the documents have no word of the topics: give those that the `dictionary` was "
                "made from, as a list and not as a generator that is used up"
            )
        return lambda topics: confirmations(
            topics, ids, offsets, self.coherence, window, self.processes
        )

    def _vector_scorer(self) -> Any:
        vectors = self.keyed_vectors
        if vectors is None:
            window = self.window_size or _W2V_WINDOW
            vectors = Word2Vec(
                self.texts, window=window, min_count=1, sg=1, workers=self.processes
            ).wv

        def score(topic: Iterable[int]) -> Float64s:
            words = [self.dictionary[id] for id in topic if self.dictionary[id] in vectors]
            return np.array([vectors.n_similarity([word], words) for word in words])

        return lambda topics: list(map(score, topics))

    def get_coherence_per_topic(
        self, segmented_topics: None = None, with_std: bool = False, with_support: bool = False
    ) -> list[Any]:
        """Score each topic. One with a single word has no pair, and scores NaN.

        Args:
            segmented_topics: must be None.
            with_std: also give the standard deviation of the values whose mean the score is.
            with_support: also give their number.

        Returns:
            A score for each topic, or else a tuple that starts with it.
        """
        refuse({"segmented_topics": segmented_topics}, segmented_topics=None)
        topics = self.topics
        scores = self._scorer(_distinct(topics))(topics)
        if not (with_std or with_support):
            return [topic.mean() for topic in scores]
        return [(x.mean(), *[x.std()] * with_std, *[len(x)] * with_support) for x in scores]

    def get_coherence(self) -> np.float64:
        """Score all the topics.

        Returns:
            The mean of their scores. Higher is better.
        """
        return self.aggregate_measures(self.get_coherence_per_topic())

    def aggregate_measures(self, topic_coherences: Sequence[float]) -> np.float64:
        """Combine the scores of topics.

        Args:
            topic_coherences: what `get_coherence_per_topic` returns.

        Returns:
            Their mean.
        """
        return np.float64(np.mean(topic_coherences))

    def compare_model_topics(self, model_topics: Iterable[Topics]) -> list[tuple[Float64s, float]]:
        """Score sets of topics, as a mean over the first `topn` words, 5 fewer, and so on.

        Args:
            model_topics: the topics of each model, as words or ids.

        Returns:
            For each model, its topics' scores and their mean.
        """
        models = list(map(self._as_ids, model_topics))
        score = self._scorer(_distinct(topic[: self.topn] for topics in models for topic in topics))
        lengths = range(self.topn, min(self.topn, _TOPN_STEP) - 1, -_TOPN_STEP)
        results = []
        for topics in models:
            grid = [[x.mean() for x in score([topic[:n] for topic in topics])] for n in lengths]
            results.append((np.mean(grid, axis=0), float(np.nanmean(grid))))
        return results

    def compare_models(self, models: Iterable[Any]) -> list[tuple[Float64s, float]]:
        """Score several models, reading the documents once.

        Args:
            models: each has `get_topics`, with this dictionary's ids.

        Returns:
            What `compare_model_topics` gives for their topics.
        """
        return self.compare_model_topics([_top_ids(model, self.topn) for model in models])

    @classmethod
    def for_topics(cls, topics_as_topn_terms: Sequence[Topics], **kwargs: Any) -> "CoherenceModel":
        """Make a scorer for `compare_model_topics`.

        Args:
            topics_as_topn_terms: the topics of each model.
            **kwargs: the constructor's.

        Returns:
            A scorer whose `topn` is at most the length of the longest topic.
        """
        topics = [list(topic) for model in topics_as_topn_terms for topic in model]
        longest = max(map(len, topics))
        kwargs["topn"] = min(kwargs.get("topn", longest), longest)
        return cls(topics=topics, **kwargs)

    @classmethod
    def for_models(
        cls, models: Iterable[Any], dictionary: Any, topn: int = 20, **kwargs: Any
    ) -> "CoherenceModel":
        """Make a scorer for `compare_models`.

        Args:
            models: each has `get_topics`.
            dictionary, topn, **kwargs: the constructor's.

        Returns:
            The scorer.
        """
        topics = [_top_ids(model, topn) for model in models]
        return cls.for_topics(topics, dictionary=dictionary, topn=topn, **kwargs)


def _top_ids(model: Any, topn: int) -> list[Any]:
    return [argsort(row, topn, reverse=True) for row in model.get_topics()]


def _known_id(id: object, words: Any) -> Any:
    return id if isinstance(id, int | np.integer) and id in words else None


def _distinct(topics: Iterable[Iterable[int]]) -> set[int]:
    return {int(id) for topic in topics for id in topic}
