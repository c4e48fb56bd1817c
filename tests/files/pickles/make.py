"""How the pickles here were made: this script, run once with each release installed.

    python -c "import make; make.main('v2')"

Each object is pickled beside `observe`'s results under that release. Never write them again.
"""

import gzip
import json
import pickle
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import numpy as np

import fastlm
from fastlm import compat, evaluate, laws, plots

TEXTS = [
    "The ox met the elk in New York",
    "the elk met a yak in New York",
    "Infor\u00admation on an ox and a yak",
    "a yak and an elk ate 12 figs",
] * 3
TOKENS = [text.lower().split() for text in TEXTS]
LABELS = ["ox", "elk", "ox", "fig"] * 3
QUERY = "the infor\u00admation on New York elks and an ox"
SMALL = {"vector_size": 2, "workers": 1, "min_count": 1, "epochs": 2}
WORDS = {"tokenizer": "words"}


class Named(fastlm.TfIdf):
    """A user's subclass."""

    def __init__(self, name=None, **settings):
        super().__init__(**settings)
        self._name = name


def makers(folder):
    """Name a function for each object. Those that a release lacks fail, and are left out."""

    def word2vec(**settings):
        return fastlm.Word2Vec(**SMALL | WORDS | settings).fit(TEXTS)

    def used(model):  # so that the pickle holds its caches
        observe(model)
        return model

    def added():
        model = word2vec()
        model.vectors.add("gnu", [3, 4])
        return model

    def classifier(make=None, **settings):
        return (make or fastlm.Classifier)(workers=1, buckets=50, **settings).fit(TEXTS, LABELS)

    def subwords(**settings):
        return fastlm.FastText(buckets=50, **SMALL, **settings).fit(TEXTS)

    def through_file(model, name, load=fastlm.load):
        model.save_fasttext(folder / name)
        return load(str(folder / name))

    def fasttext_model(path):
        from fastlm.compat import fasttext

        return fasttext.load_model(path)

    def fasttext_trained(function, **settings):
        from fastlm.compat import fasttext

        lines = (f"__label__{label} {text}\n" for label, text in zip(LABELS, TEXTS, strict=True))
        (folder / "train.txt").write_text("".join(lines), "utf-8")
        settings |= {"dim": 2, "bucket": 50, "thread": 1, "verbose": 0}
        return getattr(fasttext, function)(str(folder / "train.txt"), **settings)

    def many_vectors(count):
        rows = np.random.default_rng(0).integers(-2, 3, (count, 8))
        return fastlm.WordVectors(["ox", *range_of_words(count - 1)], rows)

    def index():
        with mock.patch("fastlm.vectors.approximate.EXACT_BELOW", 100):  # or it would be large
            return many_vectors(400).build_index(workers=1)

    def arpa():
        fastlm.NGram(order=2).fit(TEXTS).save_arpa(folder / "model.arpa")
        return fastlm.NGram.load_arpa(folder / "model.arpa")

    def pipeline():
        from sklearn.pipeline import make_pipeline

        return make_pipeline(fastlm.TfIdf(**WORDS).set_output(transform="pandas")).fit(TEXTS)

    def keyed():
        vectors = compat.Word2Vec(TOKENS, **SMALL).wv
        vectors.set_vecattr("ox", "legs", 4)
        return vectors

    def scanned():
        model = compat.Word2Vec(**SMALL)
        model.scan_vocab(TOKENS)
        return model

    def tagged():
        return [compat.TaggedDocument(words, [f"d{n}"]) for n, words in enumerate(TOKENS)]

    def scores(name, lines, score):
        (folder / name).write_text(lines)
        return score(word2vec().vectors, folder / name)

    phrases = {"min_count": 2, "threshold": 0.5}
    joined = fastlm.Phrases(**WORDS, **phrases).fit_transform(TEXTS)
    named = {"ids": list("abcdefghijkl"), "texts": TEXTS}
    return {
        "tokenizer": lambda: joined.tokenizer,
        "vocabulary": lambda: used(joined.vocabulary),
        "corpus": lambda: joined,
        "phrases": lambda: fastlm.Phrases(connector_words=["in"], passes=2, **phrases).fit(TEXTS),
        "vectors": lambda: used(word2vec().vectors),
        "vectors_compressed": lambda: used(many_vectors(600).compress(4, workers=1)),
        "vectors_float16": lambda: word2vec().vectors.compress(2),
        "vectors_subwords": lambda: used(subwords().vectors),
        "vectors_fasttext": lambda: through_file(subwords(), "v.bin", fastlm.WordVectors.load),
        "vectors_ftz": lambda: through_file(
            classifier(fastlm.Classifier.classic, vector_size=4, max_n=3, min_n=2).quantise(),
            "v.ftz",
            fastlm.WordVectors.load,
        ),
        "vector_index": lambda: many_vectors(40).build_index(workers=1),
        "vector_index_lists": index,
        "subclass": lambda: Named("mine", min_df=2).fit(TEXTS),
        "preprocessed": lambda: fastlm.TfIdf(tokenizer=compat.simple_preprocess).fit(TEXTS),
        "word_map": lambda: plots.map_frequent_words(word2vec().vectors, topn=3, method="pca"),
        "compat_lines": lambda: compat.LineSentence("corpus.txt", limit=2),
        "compat_trained": lambda: fasttext_trained("train_unsupervised", minCount=1),
        "compat_trained_supervised": lambda: fasttext_trained("train_supervised"),
        "compat_quantised": lambda: through_file(
            classifier(fastlm.Classifier.classic, vector_size=4).quantise(), "q.ftz", fasttext_model
        ),
        "unfitted": lambda: fastlm.Word2Vec(window=3, stop_words=["a"], **SMALL),
        "word2vec": lambda: used(word2vec(stop_words=["a"])),
        "word2vec_added": added,
        "word2vec_changed": lambda: word2vec().set_params(window=2, center=False),
        "word2vec_custom": lambda: word2vec(tokenizer=str.split),
        "word2vec_frozen": lambda: fastlm.Word2Vec(**SMALL).fit(TEXTS, freeze=["ox"]),
        "word2vec_phrases": lambda: fastlm.Word2Vec(**SMALL).fit(joined),
        "word2vec_tree": lambda: word2vec(objective="hierarchical", architecture="cbow"),
        "word2vec_both": lambda: word2vec(objective="both"),
        "fasttext": lambda: used(subwords(center=True)),
        "fasttext_file": lambda: through_file(subwords(), "model.bin"),
        "doc2vec": lambda: used(fastlm.Doc2Vec(**SMALL).fit(TEXTS, tags=LABELS, texts=TEXTS)),
        "cooccurrence": lambda: fastlm.Cooccurrence(min_count=1, window=2).fit(TEXTS),
        "glove": lambda: fastlm.GloVe(**SMALL).fit(TEXTS),
        "glove_counts": lambda: fastlm.GloVe(**SMALL).fit(
            fastlm.Cooccurrence(min_count=1, window=2).fit(TEXTS)
        ),
        "bag_of_words": lambda: fastlm.BagOfWords(binary=True, **WORDS).fit(TEXTS),
        "tfidf": lambda: used(fastlm.TfIdf(norm="pivoted", **WORDS).fit(TEXTS)),
        "tfidf_ngrams": lambda: fastlm.TfIdf(word_ngrams=2, max_n=2).fit(TEXTS),
        "pipeline": pipeline,
        "index": lambda: used(fastlm.InvertedIndex(method="tfidf").fit(TEXTS, **named)),
        "lsa": lambda: used(fastlm.LSA(vector_size=2).fit(TEXTS, **named)),
        "lda": lambda: used(fastlm.LDA(topic_count=2, sweeps=20, workers=1).fit(TEXTS)),
        "ngram": lambda: used(fastlm.NGram(**WORDS).fit(TEXTS)),
        "ngram_arpa": arpa,
        "classifier": lambda: used(classifier()),
        "classifier_hidden": lambda: classifier(vector_size=4, objective="hierarchical"),
        "classifier_quantised": lambda: classifier(vector_size=4).quantise(with_norms=True),
        "classifier_fasttext": lambda: through_file(
            classifier(fastlm.Classifier.classic, vector_size=4, word_ngrams=2), "c.bin"
        ),
        "compat_word2vec": lambda: compat.Word2Vec(TOKENS, **SMALL),
        "compat_unbuilt": lambda: compat.Word2Vec(window=2, **SMALL),
        "compat_scanned": scanned,
        "compat_fasttext": lambda: compat.FastText(TOKENS, bucket=50, **SMALL),
        "compat_fasttext_vectors": lambda: compat.FastText(TOKENS, bucket=50, **SMALL).wv,
        "compat_doc2vec": lambda: compat.Doc2Vec(tagged(), **SMALL),
        "compat_tagged": lambda: tagged()[0],
        "compat_vectors": lambda: compat.Word2Vec(TOKENS, **SMALL).wv,
        "compat_vectors_attributes": keyed,
        "compat_phrases": lambda: compat.Phrases(TOKENS, scoring="npmi", **phrases),
        "compat_frozen_phrases": lambda: compat.Phrases(TOKENS, **phrases).freeze(),
        "compat_supervised": lambda: through_file(
            classifier(fastlm.Classifier.classic, vector_size=4), "s.bin", fasttext_model
        ),
        "compat_unsupervised": lambda: through_file(subwords(), "u.bin", fasttext_model),
        "sentence_vectorizer": lambda: compat.SentenceVectorizer(
            fastlm.WordVectors(["infor", "information", "ox"], np.eye(3)), weighting="idf", **WORDS
        ).fit(TEXTS),
        "results": lambda: [
            word2vec().history[0],
            fastlm.InvertedIndex().fit(TEXTS).search("ox")[0],
            fastlm.InvertedIndex().fit(TEXTS).pruning(1),
            fastlm.NGram().fit(TEXTS).evaluate(TEXTS),
            scores("a.txt", ": s\nox elk yak a\n", evaluate.evaluate_analogies),
            scores("s.txt", "ox elk 1\nox a 2\nelk a 4\n", evaluate.evaluate_similarities),
            evaluate.evaluate_labels([1, 0], [1, 1]),
            evaluate.evaluate_run({"q": ["a", "b"]}, {"q": ["b"]}),
            laws.fit_zipf(TEXTS, min_rank=1),
            laws.fit_heaps(TEXTS),
            laws.benford_test([1, 12, 300]),
        ],
        "classifier_scores": lambda: [classifier().evaluate(TEXTS, LABELS)],
    }


def range_of_words(count):
    return [f"w{number}" for number in range(count)]


# What a user may ask of an object. Each is tried on each, and kept if it gives an answer.
QUESTIONS = {
    "type": lambda x: type(x).__name__,
    "settings": lambda x: {k: v for k, v in x.get_params().items() if is_plain(v)},
    "tokens": lambda x: x.tokenize(QUERY),
    "called": lambda x: x(QUERY),
    "tokenizer": lambda x: x.tokenizer(QUERY),
    "words": lambda x: list(getattr(x, "vocabulary", x).words)[:30],
    "counts": lambda x: getattr(x, "vocabulary", x).counts[:30],
    "sentences": lambda x: list(x) if hasattr(x, "token_count") else refuse(),
    "scores": lambda x: x.scores,
    "losses": lambda x: [epoch.loss for epoch in x.history],
    "weights": lambda x: [x.input_weights, x.output_weights],
    "vectors": lambda x: [list(x.vectors.words), x.vectors.matrix],
    "row": lambda x: x["ox"],
    "unseen": lambda x: getattr(x, "wv", x)["elks"],
    "unseen vector": lambda x: x.vectors["elks"],
    "similar": lambda x: [score for _, score in getattr(x, "wv", x).most_similar("ox", topn=2)],
    "documents": lambda x: x.document_vectors.matrix,
    "cells": lambda x: x.to_sparse(),
    "transform": lambda x: x.transform([QUERY]),
    "columns": lambda x: list(x.transform([QUERY]).columns),
    "search": lambda x: [tuple(hit) for hit in x.search("ox met", topn=1)],
    "topics": lambda x: x.topics(2),
    "perplexity": lambda x: x.perplexity([QUERY]),
    "discounts": lambda x: x.discounts,
    "classes": lambda x: [x.classes_, x.label_counts, x.predict_proba([QUERY])],
    "wv": lambda x: [list(x.wv.index_to_key), x.wv.vectors, x.corpus_count, x.window],
    "dv": lambda x: [list(x.dv.index_to_key), x.dv.vectors],
    "attribute": lambda x: x.get_vecattr("ox", "legs"),
    "window": lambda x: x.window if not hasattr(x, "fit") else refuse(),
    "raw vocabulary": lambda x: dict(x.raw_vocab),
    "joined": lambda x: [x[TOKENS[0]], x.threshold],
    "phrases": lambda x: x.export_phrases(),
    "recall": lambda x: x.recall,
    "name": lambda x: x._name,
    "points": lambda x: [x.words, x.points, x.title],
    "limit": lambda x: [x.source, x.limit],
    "arguments": lambda x: [x.dim, x.minCount],
    "tags": lambda x: [x.words, x.tags],
    "fasttext": lambda x: [x.get_words(), x.get_word_vector("elks"), x.get_input_matrix()],
    "fasttext labels": lambda x: x.predict(["an ox"]) if hasattr(x, "get_words") else refuse(),
    "fields": lambda x: [repr(item) for item in x] if isinstance(x, list) else refuse(),
}


def refuse():
    raise AttributeError


def is_plain(value):
    return value is None or isinstance(value, str | int | float | list)


def as_json(value):
    if hasattr(value, "token_count"):
        return list(value)
    if hasattr(value, "toarray"):
        return value.toarray().tolist()
    return np.asarray(value).tolist()


def observe(thing, questions=QUESTIONS):
    answers = {}
    for name in questions:
        try:
            answers[name] = json.loads(json.dumps(QUESTIONS[name](thing), default=as_json))
        except Exception:
            if questions is not QUESTIONS:
                raise
    return answers


def main(target):
    warnings.simplefilter("ignore")
    target = Path(target)
    target.mkdir(exist_ok=True)
    expected = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, make in makers(Path(folder)).items():
            try:
                pickled = pickle.dumps(make(), 4)
                expected[name] = observe(pickle.loads(pickled))
            except Exception as error:
                print(f"left out {name}: {error!r}")
                continue
            (target / f"{name}.pickle.gz").write_bytes(gzip.compress(pickled, mtime=0))
    lines = ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in expected.items())
    (target / "expected.json").write_text(f"{{\n{lines}\n}}\n")
