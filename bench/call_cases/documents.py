"""The document models and phrases, beside gensim, scikit-learn and tomotopy.

Both sides start from the same input: texts for scikit-learn, and lists of tokens for the others.
"""

import warnings
from collections.abc import Iterator
from itertools import chain

import gensim
import tomotopy
from gensim.models.doc2vec import TaggedDocument
from sklearn.decomposition import LatentDirichletAllocation, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from Stemmer import Stemmer

import fastlm
from call_cases import Case, Data
from fastlm import compat
from fastlm.compat.gensim import preprocessing

FITTED_TEXTS = 3000  # the peers are slow to fit, and only the calls after that are timed
BATCH_TEXTS = 200
TOPICS = 20
TEXTS_PER_LSA_TOPIC = 30
ONE = {"workers": 1}


def inputs_of(data: Data, split: bool) -> dict[str, list]:
    short, pages = (
        [t.split() if split else t for t in texts] for texts in (data.short, data.pages)
    )
    return {"short": short, "page": pages, "batch": [short[:BATCH_TEXTS]]}


class Calls:
    """Makes the cases of one group and peer."""

    def __init__(self, group: str, peer: str, inputs: dict[str, list], /, **names: object) -> None:
        self.group, self.peer, self.inputs, self.names = group, peer, inputs, names

    def case(self, name: str, size: str, ours: str, peer: str, inputs=(None,), **more) -> Case:
        return Case(self.group, name, size, self.peer, ours, peer, self.names, [*inputs], **more)

    def single(self, name: str, ours: str, peer: str) -> Iterator[Case]:
        """`x` is one text."""
        for size in ("short", "page"):
            yield self.case(name, size, ours, peer, self.inputs[size])

    def batch(self, name: str, ours: str, peer: str) -> Case:
        return self.case(name, "batch", ours, peer, self.inputs["batch"])

    def listed(self, name: str, ours: str, peer: str) -> Iterator[Case]:
        """`x` is a list of one text, or of many."""
        for size in ("short", "page"):
            yield self.case(name, size, ours, peer, [[text] for text in self.inputs[size]])
        yield self.batch(name, ours, peer)


def against_sklearn(data: Data, texts: list[str]) -> Iterator[Case]:
    stem = Stemmer("english").stemWords
    analyze = CountVectorizer().build_analyzer()
    few = texts[: len(texts) // 4]
    rank = len(texts) // TEXTS_PER_LSA_TOPIC
    svd = TruncatedSVD(rank, n_iter=1)
    lda = LatentDirichletAllocation(TOPICS, max_iter=1)
    models = {
        "BagOfWords": (fastlm.BagOfWords(**ONE), CountVectorizer(), texts),
        "TfIdf": (fastlm.TfIdf(**ONE), TfidfVectorizer(), texts),
        "TfIdf, log tf": (fastlm.TfIdf(tf="log", **ONE), TfidfVectorizer(sublinear_tf=True), few),
        "TfIdf, bigrams": (
            fastlm.TfIdf(word_ngrams=2, **ONE),
            TfidfVectorizer(ngram_range=(1, 2)),
            few,
        ),
        "TfIdf, characters": (
            fastlm.TfIdf(word_ngrams=0, min_n=2, max_n=4, **ONE),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4)),
            few,
        ),
        "TfIdf, stems": (
            fastlm.TfIdf(stemmer="english", **ONE),
            TfidfVectorizer(analyzer=lambda text: stem(analyze(text))),
            texts,
        ),
        "LSA": (
            fastlm.LSA(vector_size=rank, **ONE),
            make_pipeline(TfidfVectorizer(), svd),
            few,
        ),
        "LDA": (
            fastlm.LDA.classic(topic_count=TOPICS, sweeps=50, **ONE),
            make_pipeline(CountVectorizer(), lda),
            few,
        ),
    }
    inputs = inputs_of(data, split=False)
    for name, (ours, peer, fitted) in models.items():
        ours.fit(fitted)
        calls = Calls("Document models", "scikit-learn", inputs, ours=ours, peer=peer.fit(fitted))
        yield from calls.listed(f"transform of {name}", "ours.transform(x)", "peer.transform(x)")

    counter = models["LDA"][1][0]
    ours = fastlm.LDA(topic_count=TOPICS, sweeps=50, starts=1, **ONE).fit(counter.transform(few))
    matrices = {
        size: [counter.transform([t]) for t in inputs[size][:20]] for size in ("short", "page")
    }
    matrices["batch"] = list(map(counter.transform, inputs["batch"]))
    calls = Calls("Document models", "scikit-learn", matrices, ours=ours, peer=lda)
    for method in ("transform", "perplexity"):
        sides = f"{method} of LDA, counts", f"ours.{method}(x)", f"peer.{method}(x)"
        yield from [*calls.single(*sides), calls.batch(*sides)]

    names = {"ours": models["TfIdf"][0], "peer": models["TfIdf"][1], "analyze": analyze}
    calls = Calls("Document models", "scikit-learn", inputs, **names)
    yield from calls.single("tokenize", "ours.tokenize(x)", "analyze(x)")
    names_out = "ours.get_feature_names_out()", "peer.get_feature_names_out()"
    yield calls.case("get_feature_names_out", "batch", *names_out)


def against_gensim(data: Data, sentences: list[list[str]]) -> Iterator[Case]:
    few = sentences[: len(sentences) // 3]
    rank = len(sentences) // TEXTS_PER_LSA_TOPIC
    words = gensim.corpora.Dictionary(few)
    bags = list(map(words.doc2bow, few))
    tfidf = gensim.models.TfidfModel(bags)
    lsi = gensim.models.LsiModel(tfidf[bags], rank, words, power_iters=0, extra_samples=0)
    names = {
        "bag": fastlm.BagOfWords(**ONE).fit(few),
        "tfidf": fastlm.TfIdf(idf="plain", log_base=2, **ONE).fit(few),
        "lsa": fastlm.LSA(vector_size=rank, **ONE).fit(few),
        "lda": fastlm.LDA.classic(topic_count=TOPICS, sweeps=50, **ONE).fit(few),
        "words": words,
        "bow": words.doc2bow,
        "their_tfidf": tfidf,
        "lsi": lsi,
        "index": gensim.similarities.MatrixSimilarity(lsi[tfidf[bags]], 10, num_features=rank),
        "their_lda": gensim.models.LdaModel(bags, TOPICS, words, iterations=50, random_state=0),
        "cossim": gensim.matutils.cossim,
        "CoherenceModel": gensim.models.CoherenceModel,
    }
    inputs = inputs_of(data, split=True)
    calls = Calls("Document models", "gensim", inputs, other=inputs["short"][0], **names)
    for name, ours, peer in [
        ("BagOfWords", "bag", "[bow(t) for t in x]"),
        ("TfIdf", "tfidf", "[their_tfidf[bow(t)] for t in x]"),
        ("LSA", "lsa", "list(lsi[[their_tfidf[bow(t)] for t in x]])"),
        ("LDA", "lda", "their_lda.inference([bow(t) for t in x])"),
    ]:
        yield from calls.listed(f"transform of {name}", f"{ours}.transform(x)", peer)
    weighted = "their_tfidf[bow(x)]"
    top = f"[(words[i], w) for i, w in sorted({weighted}, key=lambda p: -p[1])[:10]]"
    yield from calls.single("top_terms", "tfidf.top_terms(x)", top)
    cosine = f"cossim({weighted}, their_tfidf[bow(other)])"
    yield from calls.single("similarity", "tfidf.similarity(x, other)", cosine)
    yield from calls.single("search of LSA", "lsa.search(x)", f"index[lsi[{weighted}]]")
    search = "index[list(lsi[[their_tfidf[bow(t)] for t in x]])]"
    yield calls.batch("search_batch of LSA", "lsa.search_batch(x)", search)
    perplexity = "their_lda.log_perplexity([bow(t) for t in x])"
    yield from calls.listed("perplexity of LDA", "lda.perplexity(x)", perplexity)
    coherence = "CoherenceModel(their_lda, corpus=[bow(t) for t in x], coherence='u_mass', topn=10)"
    yield calls.batch("coherence of LDA", "lda.coherence(x)", f"{coherence}.get_coherence()")
    shown = "show_topics(-1, formatted=False)"
    yield calls.case("topics of LDA", "batch", "lda.topics()", f"their_lda.{shown}")
    yield calls.case("topics of LSA", "batch", "lsa.topics()", f"lsi.{shown}")

    calls.names["vocabulary"] = vocabulary = names["bag"].vocabulary
    known = [word for word in chain.from_iterable(inputs["short"]) if word in vocabulary]
    for name, ours, peer, keys in [
        ("Vocabulary.index[word]", "vocabulary.index[x]", "words.token2id[x]", known),
        ("Vocabulary.words[id]", "vocabulary.words[x]", "words[x]", range(len(words))),
    ]:
        yield calls.case(name, "short", ours, peer, keys, is_bare=True)
    yield calls.case("Vocabulary.find", "short", "vocabulary.find(x)", "words.doc2idx([x])", known)


def against_tomotopy(data: Data, sentences: list[list[str]]) -> Iterator[Case]:
    few = sentences[: len(sentences) // 3]
    peer = tomotopy.LDAModel(k=TOPICS, seed=1)
    for sentence in few:
        peer.add_doc(sentence)
    peer.train(50, workers=1)
    ours = fastlm.LDA.classic(topic_count=TOPICS, sweeps=50, **ONE).fit(few)
    calls = Calls("Document models", "tomotopy", inputs_of(data, split=True), ours=ours, peer=peer)
    infer = "peer.infer([peer.make_doc(t) for t in x], workers=1)"
    yield from calls.listed("transform of LDA", "ours.transform(x)", infer)
    topics = "[peer.get_topic_words(k) for k in range(peer.k)]"
    yield calls.case("topics of LDA", "batch", "ours.topics()", topics)


def doc2vec_cases(data: Data, sentences: list[list[str]]) -> Iterator[Case]:
    documents = [TaggedDocument(words, [i]) for i, words in enumerate(sentences)]
    inputs = inputs_of(data, split=True)
    for dm, mode in enumerate(["PV-DBOW", "PV-DM"]):
        ours, peer = (
            kind(documents, dm=dm, epochs=1, min_count=2, workers=1)
            for kind in (compat.Doc2Vec, gensim.models.Doc2Vec)
        )
        ours.epochs = peer.epochs = 10
        names = {"ours": ours, "native": ours._native, "peer": peer, "other": inputs["short"][0]}
        calls = Calls("Doc2Vec adapter", "gensim", inputs, **names)
        for name, call in {
            "infer_vector": "infer_vector(x)",
            "infer_vector with alpha": "infer_vector(x, alpha=0.05, epochs=5)",
            "similarity_unseen_docs": "similarity_unseen_docs(x, other)",
        }.items():
            yield from calls.single(f"{name}, {mode}", f"ours.{call}", f"peer.{call}")
        if dm:
            yield calls.case("model[tag]", "short", "ours[x]", "peer[x]", range(len(documents)))
        calls.group = "Doc2Vec"
        yield from calls.single(f"infer, {mode}", "native.infer(x)", "peer.infer_vector(x)")
        each = "[peer.infer_vector(t) for t in x]"
        yield from calls.listed(f"transform, {mode}", "native.transform(x)", each)
        search = "peer.dv.most_similar([peer.infer_vector(x)])"
        yield from calls.single(f"search, {mode}", "native.search(x)", search)


def phrase_cases(data: Data, sentences: list[list[str]]) -> Iterator[Case]:
    inputs = inputs_of(data, split=True)
    ours, peer = compat.Phrases(sentences), gensim.models.Phrases(sentences)
    frozen = peer.freeze()
    for kind, models in {"Phrases": (ours, peer), "FrozenPhrases": (ours.freeze(), frozen)}.items():
        calls = Calls("Phrases adapter", "gensim", inputs, ours=models[0], peer=models[1])
        yield from calls.single(f"{kind}[tokens]", "ours[x]", "peer[x]")
        yield calls.batch(f"{kind}[sentences]", "list(ours[x])", "list(peer[x])")
        yield from calls.listed(
            f"{kind}.find_phrases", "ours.find_phrases(x)", "peer.find_phrases(x)"
        )
    calls = Calls("Phrases adapter", "gensim", inputs, ours=ours, peer=peer)
    exports = "ours.export_phrases()", "peer.export_phrases()"
    yield calls.case("Phrases.export_phrases", "batch", *exports)
    native = fastlm.Phrases(**ONE).fit(sentences)
    calls = Calls("Phrases", "gensim", inputs_of(data, split=False), ours=native, peer=frozen)
    yield from calls.single("tokenize", "ours.tokenize(x)", "peer[x.split()]")
    yield from calls.listed("transform", "ours.transform(x)", "[peer[t.split()] for t in x]")


def preprocessing_cases(data: Data) -> Iterator[Case]:
    inputs = inputs_of(data, split=False)
    accented = {size: [t.replace("a", "á") for t in inputs[size]] for size in ("short", "page")}
    calls = Calls("gensim.utils adapter", "gensim", inputs, ours=preprocessing, peer=gensim.utils)
    simple = "ours.simple_preprocess(x)", "peer.simple_preprocess(x)"
    yield from calls.single("simple_preprocess", *simple)
    yield from calls.single("tokenize", "list(ours.tokenize(x))", "list(peer.tokenize(x))")
    calls.inputs = accented
    yield from calls.single("deaccent", "ours.deaccent(x)", "peer.deaccent(x)")


def cases(data: Data) -> Iterator[Case]:
    warnings.filterwarnings("ignore", "overflow encountered")  # in the peers' perplexity
    texts = data.texts[:FITTED_TEXTS]
    sentences = [text.split() for text in texts]
    yield from against_sklearn(data, texts)
    for make in (against_gensim, against_tomotopy, doc2vec_cases, phrase_cases):
        yield from make(data, sentences)
    yield from preprocessing_cases(data)
