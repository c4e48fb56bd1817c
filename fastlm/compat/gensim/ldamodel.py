"""gensim's `LdaModel` and `LdaMulticore`, on the Gibbs sampler of `fastlm.LDA`."""

from collections.abc import Iterable, Mapping
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_matrix
from scipy.special import gammaln

from fastlm._base.arrays import Float64s
from fastlm._base.checks import check_choice, check_int
from fastlm._base.errors import InputError, SettingError
from fastlm.compat.gensim import matutils
from fastlm.compat.gensim.coherencemodel import CoherenceModel
from fastlm.compat.gensim.corpus import Bag, as_bags, as_csr, listed, of_dense
from fastlm.compat.gensim.errors import UnknownIdError, UnsupportedError, WrongShapeError, refuse
from fastlm.compat.gensim.matutils import dirichlet_expectation
from fastlm.compat.gensim.metrics import MetricLog, checked_metrics
from fastlm.compat.gensim.topic_model import TopicModel
from fastlm.compat.gensim.utils import revdict
from fastlm.models.lda.fitting import Prior, fit_lda, round_at_random
from fastlm.models.lda.settings import MAX_PRIOR, MIN_PRIOR, LdaSettings
from fastlm.models.lda.topics import Topics, mixture_log_likelihood
from fastlm.text.bags import Bags, whole_counts
from fastlm.text.weighting import SparseRows

_FIRST_SWEEPS = 20
_SWEEPS_PER_PASS = 10
# what a tiny corpus can always afford
_SMALL_JOB_SWEEPS = 80
_SMALL_JOB_DRAWS = 500_000
_TOKENS_PER_WEIGHT = 2  # on average, in place of fractional weights
_MIN_PROBABILITY = 1e-8
_SEED_LIMIT = 2**31 - 1
_DISTANCES = "kullback_leibler", "hellinger", "jaccard", "jensen_shannon"


class LdaState(NamedTuple):
    """The parameters of the topics, by gensim's names."""

    eta: NDArray[Any]
    sstats: NDArray[Any]
    numdocs: int

    def get_lambda(self) -> NDArray[Any]:
        return self.eta + self.sstats

    def get_Elogbeta(self) -> NDArray[Any]:
        return dirichlet_expectation(self.get_lambda())


class LdaModel(TopicModel):
    """Latent Dirichlet allocation. `model[...]` gives the topics of a bag, or of a corpus.

    It is fitted by collapsed Gibbs sampling on all cores, where gensim uses variational Bayes.

    Args:
        corpus: bags of (id, count). Fractional weights are scaled, and rounded at random.
        num_topics: the number of topics.
        id2word: the token of each id.
        passes: the effort. The sampler makes 20 sweeps and 10 more for each pass, and stops
            earlier if it has converged.
        alpha: the document-topic prior: "symmetric", "asymmetric", "auto", a number, or one for
            each topic.
        eta: the topic-word prior: "symmetric", "auto", a number, one for each term, or topics by
            terms. What exceeds its least value acts as counts, rounded at random.
        minimum_probability: a document's topics below this are left out.
        minimum_phi_value: and a word's, with `per_word_topics`.
        per_word_topics: make `[]` also give the topics of each word.
        random_state: a seed or a `RandomState`. With the same cores, a seed gives the same topics.
        dtype: the type of the results.
        chunksize, update_every, decay, offset, eval_every, iterations, gamma_threshold: ignored.
            They tune variational Bayes.
        callbacks: metrics such as `PerplexityMetric`, which are computed once for each pass.
        distributed, ns_conf: must not be set.

    Attributes:
        sstats: the tokens of each term in each topic, as topics by terms.
        metrics: with `callbacks`, the value of each after each pass of the latest `update`.

    Example:
        >>> from fastlm.compat import LdaModel
        >>> bags = [[(0, 3), (1, 2)], [(2, 3), (3, 2)]] * 10
        >>> model = LdaModel(bags, num_topics=2, id2word=dict(enumerate("abcd")), random_state=1)
        >>> sorted(model.show_topic(topic)[0][0] for topic in range(2))
        ['a', 'c']
    """

    workers = -1
    callbacks: list[Any] | None = None
    _shown_topics = 10
    _query_options = ("minimum_probability", "minimum_phi_value", "per_word_topics")

    def __init__(
        self,
        corpus: Any = None,
        num_topics: int = 100,
        id2word: Mapping[int, str] | None = None,
        distributed: bool = False,
        chunksize: int = 2000,
        passes: int = 1,
        update_every: int = 1,
        alpha: Any = "symmetric",
        eta: Any = None,
        decay: float = 0.5,
        offset: float = 1.0,
        eval_every: int | None = 10,
        iterations: int = 50,
        gamma_threshold: float = 0.001,
        minimum_probability: float = 0.01,
        random_state: Any = None,
        ns_conf: None = None,
        minimum_phi_value: float = 0.01,
        per_word_topics: bool = False,
        callbacks: Iterable[Any] | None = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        refuse({"distributed": distributed, "ns_conf": ns_conf}, distributed=False, ns_conf=None)
        self.callbacks = checked_metrics(callbacks)
        bags = self._set_terms(corpus, id2word, num_topics)
        self.passes = passes
        self.chunksize = chunksize
        self.iterations = iterations
        self.decay = decay
        self.offset = offset
        self.minimum_probability = minimum_probability
        self.minimum_phi_value = minimum_phi_value
        self.per_word_topics = per_word_topics
        self.dtype = np.dtype(dtype).name
        self.seed = _as_seed(random_state)
        shape = self.num_topics, self.num_terms
        self.alpha = self._prior("alpha", alpha, shape[:1])
        self.eta = self._prior("eta", eta, shape[1:], shape)
        self.optimize_alpha = _is_auto(alpha)
        self.optimize_eta = _is_auto(eta)
        self.sstats: NDArray[Any] = np.zeros(shape, self.dtype)
        self.num_updates = 0  # the documents so far
        if bags is not None:
            self.update(bags)

    def __str__(self) -> str:
        return f"{type(self).__name__}<num_terms={self.num_terms}, num_topics={self.num_topics}>"

    def _prior(self, name: str, given: Any, *shapes: tuple[int, ...]) -> NDArray[Any]:
        topics = self.num_topics
        if name == "alpha" and isinstance(given, str) and given == "asymmetric":
            given = matutils.unitvec(1 / (np.arange(topics) + np.sqrt(topics)), "l1")
        elif given is None or isinstance(given, str):
            check_choice(name, given or "symmetric", ("symmetric", "auto"))
            given = 1 / topics
        prior = np.full(np.shape(given) or shapes[0], given, self.dtype)
        if prior.shape not in shapes:
            raise WrongShapeError(f"`{name}` has the shape {prior.shape}, and needs {shapes[0]}")
        if not (np.isfinite(prior) & (prior >= 0)).all():
            raise SettingError(f"`{name}` must be finite, and not negative")
        return prior

    @property
    def state(self) -> Any:
        """The topics' `sstats` and `eta`, their sum by `get_lambda()`, and `numdocs`."""
        return LdaState(self.eta, self.sstats, self.num_updates)

    @cached_property
    def expElogbeta(self) -> NDArray[Any]:
        """The geometric mean of p(term | topic) under the posterior, as topics by terms."""
        return np.exp(self.state.get_Elogbeta())

    @cached_property
    def _topics(self) -> Topics:
        """The sampler's prior is one number, so the rest of `eta` goes with the counts."""
        least = float(self.eta.min())
        counts = np.ascontiguousarray((self.sstats + (self.eta - least)).T, np.float32)
        alphas = np.asarray(self.alpha, np.float64).clip(MIN_PRIOR, MAX_PRIOR)
        return Topics(counts, alphas, min(max(least, MIN_PRIOR), MAX_PRIOR))

    @cached_property
    def _topic_rows(self) -> NDArray[Any]:
        return self._topics.phi.astype(self.dtype)

    def _counts(self, bags: Bags) -> csr_matrix:
        if len(bags.values) and bags.values.min() < 0:
            raise InputError("LDA needs counts or weights, and a document has a negative value")
        return as_csr(bags, self.num_terms)

    def update(
        self, corpus: Any, chunksize: int | None = None, *, passes: int | None = None, **others: Any
    ) -> None:
        """Learn from more documents. The earlier tokens keep their weight, and the priors stay.

        Args:
            corpus: bags of (id, count).
            passes: in place of the constructor's.
            chunksize, **others: gensim's options for variational Bayes, which are ignored.
        """
        ignored = "decay offset update_every eval_every iterations gamma_threshold chunks_as_numpy"
        refuse(others, *ignored.split())
        passes = self.passes if passes is None else passes
        check_int("passes", passes, 0)
        bags = as_bags(corpus)
        if passes and bags.values.any():
            seed = self.seed + self.num_updates
            tokens = _as_tokens(self._counts(bags), seed)
            sweeps = _count_sweeps(passes, int(tokens.sum()))
            settings = LdaSettings(
                topic_count=self.num_topics, sweeps=sweeps, seed=seed, workers=self.workers
            )
            self._sample(tokens, settings, passes)
        self.num_updates += bags.size

    def _sample(self, tokens: csr_matrix, settings: LdaSettings, passes: int) -> None:
        known = self._topics
        sstats = self.sstats
        is_first = not self.sstats.any()
        learns_alpha = self.optimize_alpha and is_first
        learns_eta = self.optimize_eta and is_first
        prior = Prior(
            None if learns_alpha else known.alphas,
            None if learns_eta else known.beta,
            known.counts if known.counts.any() else None,
        )
        log = MetricLog(self)

        def adopt(model: LdaModel, topics: Topics) -> None:
            model.sstats = (sstats + (topics.counts - known.counts).T).astype(self.dtype, order="C")
            if learns_alpha:
                model.alpha = topics.alphas.astype(self.dtype)
            if learns_eta:
                model.eta = np.full_like(self.eta, topics.beta)

        def observe(topics: Topics, sweeps: int) -> None:
            unfinished = copy(self)  # so that an error in a metric leaves the model as it was
            adopt(unfinished, topics)
            log.record(unfinished, passes * sweeps // settings.sweeps)

        topics, _ = fit_lda(tokens, settings, False, prior, observe if self.callbacks else None)
        adopt(self, topics)
        if self.callbacks:
            log.record(self, passes)
            self.metrics = log.values

    def _saved_attributes(self) -> dict[str, Any]:
        return super()._saved_attributes() | {"callbacks": None}

    def _theta(self, bags: Bags) -> Float64s:
        return self._topics.fold_in(self._counts(bags), self.workers)

    def _word_topics(self, bags: Bags, theta: Float64s) -> Float64s:
        """Share the count of each of the bags' entries among the topics."""
        shares = SparseRows(bags.offsets).broadcast(theta) * self._topics.phi.T[bags.ids]
        return shares * (bags.values / shares.sum(axis=1))[:, None]

    def _gamma(self, bags: Bags, theta: Float64s) -> Float64s:
        lengths = SparseRows(bags.offsets).reduce(np.add, bags.values)
        return theta * (lengths + self._topics.alphas.sum())[:, None]

    def inference(self, chunk: Any, collect_sstats: bool = False) -> tuple[NDArray[Any], Any]:
        """Infer the topics of documents, and leave the model as it is.

        Args:
            chunk: bags of (id, count).
            collect_sstats: also share their tokens among the topics.

        Returns:
            Each document's expected tokens in each topic, plus `alpha`; and None, or the tokens as
            topics by terms.
        """
        bags = as_bags(chunk)
        theta = self._theta(bags)
        sstats = None
        if collect_sstats:
            sstats = np.zeros_like(self.sstats)
            np.add.at(sstats.T, bags.ids, self._word_topics(bags, theta))
        return self._gamma(bags, theta).astype(self.dtype), sstats

    def __getitem__(self, bow: Any, eps: float | None = None) -> Any:
        return self.get_document_topics(bow, eps, self.minimum_phi_value, self.per_word_topics)

    def get_document_topics(
        self,
        bow: Any,
        minimum_probability: float | None = None,
        minimum_phi_value: float | None = None,
        per_word_topics: bool = False,
    ) -> Any:
        """Infer the topics of a document. The same document always gives the same result.

        Args:
            bow: a bag of (id, count), or a corpus of them.
            minimum_probability, minimum_phi_value: in place of the constructor's.
            per_word_topics: also give the topics of each word.

        Returns:
            Pairs of a topic and its probability. With `per_word_topics`, a tuple of those, each
            word's topics with the likeliest first, and each word's tokens in each topic. For a
            corpus, a corpus of such results.
        """
        min_theta = self._threshold(minimum_probability)
        min_phi = self._threshold(minimum_phi_value) if per_word_topics else None
        return self._apply(bow, min_theta=min_theta, min_phi=min_phi)

    def _threshold(self, given: float | None) -> float:
        return max(self.minimum_probability if given is None else given, _MIN_PROBABILITY)

    def _transform(self, bags: Bags, min_theta: float, min_phi: float | None = None) -> Bags:
        theta = self._theta(bags)
        return of_dense(theta, theta >= min_theta)

    def _results(self, bags: Bags, **options: Any) -> list[Any]:
        min_theta = options["min_theta"]
        min_phi = options["min_phi"]
        theta = self._theta(bags)
        topics = listed(of_dense(theta, theta >= min_theta), self.dtype)
        if min_phi is None:
            return topics
        shares = self._word_topics(bags, theta)
        ids = bags.ids.tolist()
        phis = listed(of_dense(shares, shares >= min_phi), self.dtype)
        orders = (-shares).argsort(axis=1).tolist()
        ranked = [(id, order[: len(phi)]) for id, order, phi in zip(ids, orders, phis, strict=True)]
        valued = list(zip(ids, phis, strict=True))
        spans = (slice(*span) for span in pairwise(bags.offsets.tolist()))
        return [(own, ranked[span], valued[span]) for own, span in zip(topics, spans, strict=True)]

    def get_term_topics(self, word_id: int | str, minimum_probability: float | None = None) -> Bag:
        """List the topics in which a word is likely.

        Args:
            word_id: its id, or the word itself.
            minimum_probability: in place of the constructor's.

        Returns:
            Pairs of a topic and the word's entry of `expElogbeta`.
        """
        if isinstance(word_id, str):
            index = getattr(self.id2word, "token2id", None) or revdict(self.id2word)
            if word_id not in index:
                raise UnknownIdError(f"the word {word_id!r} is not in the dictionary")
            word_id = index[word_id]
        column = self.expElogbeta[:, word_id]
        (topics,) = (column >= self._threshold(minimum_probability)).nonzero()
        return [(topic, column[topic]) for topic in topics.tolist()]

    def get_topic_terms(self, topicid: int, topn: int = 10) -> Bag:
        """List the likeliest ids of a topic.

        Args:
            topicid: its number.
            topn: how many.

        Returns:
            Pairs of an id and its probability, the largest first.
        """
        return self._top_terms(topicid, topn)

    def show_topic(self, topicid: int, topn: int = 10) -> list[tuple[str, Any]]:
        """List the likeliest words of a topic.

        Args:
            topicid: its number.
            topn: how many.

        Returns:
            Pairs of a word and its probability, the largest first.
        """
        return self._words(topicid, topn)

    def top_topics(
        self,
        corpus: Any = None,
        texts: Any = None,
        dictionary: Any = None,
        window_size: int | None = None,
        coherence: str = "u_mass",
        topn: int = 20,
        processes: int = -1,
    ) -> list[tuple[list[tuple[Any, str]], float]]:
        """Rank the topics by their coherence.

        Args:
            corpus, texts, dictionary, window_size, coherence, topn, processes: as for
                `CoherenceModel`.

        Returns:
            Each topic's pairs of a probability and a word, with its score; the best first.
        """
        scorer = CoherenceModel(
            self, None, texts, corpus, dictionary, window_size, None, coherence, topn, processes
        )
        scored = [
            ([(weight, word) for word, weight in self._words(topic, topn)], score)
            for topic, score in enumerate(scorer.get_coherence_per_topic())
        ]
        return sorted(scored, key=lambda entry: -entry[1])

    def bound(self, corpus: Any, gamma: Any = None, subsample_ratio: float = 1.0) -> float:
        """Compute the evidence lower bound of Hoffman, Blei and Bach (2010), as gensim does.

        Args:
            corpus: bags of (id, count).
            gamma: what `inference` gives for them, if it is known.
            subsample_ratio: the weight of the documents' part, beside that of the topics.

        Returns:
            A lower bound on their log likelihood.
        """
        bags = as_bags(corpus)
        gamma = self._gamma(bags, self._theta(bags)) if gamma is None else np.asarray(gamma, float)
        eta = self.eta.astype(np.float64).clip(MIN_PRIOR)
        lambdas = eta + self.sstats
        log_theta = dirichlet_expectation(gamma)
        log_phi = dirichlet_expectation(lambdas)
        scales = log_phi.max(axis=0)  # or a rare word would underflow in every topic
        rows = np.ascontiguousarray(np.exp(log_phi - scales).T)
        theta = np.exp(log_theta).clip(np.finfo(float).tiny)
        words = mixture_log_likelihood(self._counts(bags), theta, rows, scales, self.workers)
        documents = words - _divergence(gamma, self._topics.alphas, log_theta)
        return subsample_ratio * documents - _divergence(lambdas, eta, log_phi)

    def log_perplexity(self, chunk: Any, total_docs: int | None = None) -> float:
        """Compute `bound` for each token.

        Args:
            chunk: bags of (id, count).
            total_docs: the documents of which those are a sample.

        Returns:
            A lower bound on the mean log likelihood of a token. Higher is better.
        """
        bags = as_bags(chunk)
        if not len(bags.ids):
            raise InputError("the documents have no words to score")
        ratio = 1 if total_docs is None else total_docs / bags.size
        return self.bound(bags, subsample_ratio=ratio) / (ratio * float(bags.values.sum()))

    def diff(
        self,
        other: Any,
        distance: str = "kullback_leibler",
        num_words: int = 100,
        n_ann_terms: int = 10,
        diagonal: bool = False,
        annotation: bool = True,
        normed: bool = True,
    ) -> tuple[Float64s, Any]:
        """Measure the distance from each topic to each of another model's.

        Args:
            other: a model with the same terms.
            distance: "kullback_leibler", "hellinger", "jaccard" or "jensen_shannon".
            num_words: the words of each topic that "jaccard" and the annotation compare.
            n_ann_terms: the most words in each list of the annotation.
            diagonal: compare only topics of the same number.
            annotation: list the words that each pair shares, and those that only one has.
            normed: divide by the largest distance.

        Returns:
            The distances, and an array of the annotations or None.
        """
        check_choice("distance", distance, _DISTANCES)
        if not hasattr(other, "get_topic_terms") or (
            diagonal and other.num_topics != self.num_topics
        ):
            raise SettingError("`other` must be an LDA model, with as many topics for `diagonal`")
        words = [
            [{word for word, _ in model.show_topic(k, num_words)} for k in range(model.num_topics)]
            for model in (self, other)
        ]
        ours, theirs = words if distance == "jaccard" else (self.get_topics(), other.get_topics())
        measure = getattr(matutils, "jaccard_distance" if distance == "jaccard" else distance)
        distances = np.empty((len(ours),) if diagonal else (len(ours), len(theirs)))
        notes = np.empty(distances.shape, object)
        for cell in np.ndindex(distances.shape):
            distances[cell] = measure(ours[cell[0]], theirs[cell[-1]])
            a, b = words[0][cell[0]], words[1][cell[-1]]
            notes[cell] = [sorted(a & b)[:n_ann_terms], sorted(a ^ b)[:n_ann_terms]]
        if normed and distances.max() > _MIN_PROBABILITY:
            distances /= distances.max()
        return distances, notes if annotation else None


class LdaMulticore(LdaModel):
    """`LdaModel`, with the arguments of gensim's class of this name.

    Args:
        corpus, num_topics, id2word, chunksize, passes, alpha, **others: as for `LdaModel`. As in
            gensim, `alpha` cannot be "auto".
        workers: the number of threads. The default is all cores.
        batch: ignored.

    Example:
        >>> from fastlm.compat import LdaMulticore
        >>> LdaMulticore([[(0, 3)], [(1, 2)]], num_topics=2, workers=1).get_topics().shape
        (2, 2)
    """

    def __init__(
        self,
        corpus: Any = None,
        num_topics: int = 100,
        id2word: Mapping[int, str] | None = None,
        workers: int | None = None,
        chunksize: int = 2000,
        passes: int = 1,
        batch: bool = False,
        alpha: Any = "symmetric",
        **others: Any,
    ) -> None:
        if _is_auto(alpha):
            raise UnsupportedError('`alpha`="auto" goes with LdaModel, which uses all cores too')
        if workers is not None:
            check_int("workers", workers, 1)
            self.workers = workers
        super().__init__(
            corpus, num_topics, id2word, False, chunksize, passes, alpha=alpha, **others
        )


def _is_auto(prior: object) -> bool:
    return isinstance(prior, str) and prior == "auto"


def _as_seed(random_state: Any) -> int:
    """Without one, NumPy's global generator decides, as in gensim."""
    if isinstance(random_state, int | np.integer):
        check_int("random_state", random_state, 0)
        return int(random_state)
    return int((np.random if random_state is None else random_state).randint(_SEED_LIMIT))


def _count_sweeps(passes: int, tokens: int) -> int:
    fewest = min(_SMALL_JOB_SWEEPS, _SMALL_JOB_DRAWS // tokens)
    return min(max(fewest, _FIRST_SWEEPS + _SWEEPS_PER_PASS * passes), LdaSettings.sweeps)


def _as_tokens(weights: csr_matrix, seed: int) -> csr_matrix:
    """Return whole counts, which the sampler needs. Scripts often give LDA TF-IDF weights."""
    values = weights.data
    if (values != np.floor(values)).any():
        values = round_at_random(values * (_TOKENS_PER_WEIGHT / values.mean()), seed)
    return whole_counts(csr_matrix((values, weights.indices, weights.indptr), weights.shape))


def _divergence(posterior: Float64s, prior: Float64s, expected_logs: Float64s) -> float:
    """Sum the Kullback-Leibler divergences of rows of Dirichlet distributions from their prior."""
    of_totals = gammaln(posterior.sum(axis=1)) - gammaln(prior.sum(axis=-1))
    of_values = (posterior - prior) * expected_logs - gammaln(posterior) + gammaln(prior)
    return float(of_totals.sum() + of_values.sum())
