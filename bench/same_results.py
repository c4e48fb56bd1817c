"""Checks that a change leaves every model's one-worker results bit for bit the same.

    python bench/same_results.py --checkout FOLDER     compare with another checkout, built in place
    python bench/same_results.py [NAME...]             print the digests of all results, or of some

Digests depend on the instruction set, the compiler and BLAS, so none are stored: both sides run on
one machine. The text is synthetic, and only names from the manual are used.
"""

import argparse
import hashlib
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import in_checkout, in_fresh_process
from scipy import sparse

TOPICS = 6
WORDS = 3000
DOCUMENTS = 2000
TRAINED = {"workers": 1, "vector_size": 24, "epochs": 2}


def labelled_texts() -> tuple[list[str], list[int]]:
    """Draw documents from Zipfian topics, and return them with their topics."""
    random = np.random.default_rng(0)
    words = np.array(["".join(random.choice(list("aeiklmnorst"), 2 + n % 7)) for n in range(WORDS)])
    probabilities = 1 / np.arange(1, WORDS + 1)
    probabilities /= probabilities.sum()
    topics = random.integers(TOPICS, size=DOCUMENTS).tolist()
    texts = []
    for topic in topics:
        ranks = random.choice(WORDS, random.integers(3, 60), p=probabilities)
        texts.append(" ".join(words[np.where(ranks < 10, ranks, (ranks + 400 * topic) % WORDS)]))
    return texts, topics


def file_bytes(write: Callable[[Path], object]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "output"))
        return path.read_bytes()


def jobs() -> dict[str, Callable[[], Any]]:
    """Name a function for each result."""
    import fastlm
    from fastlm import compat

    texts, topics = labelled_texts()
    first, second, queries = texts[:1500], texts[1500:], texts[:20]
    tokens = [text.split() for text in texts]

    def embedding(make: Callable[..., Any], **settings: Any) -> Any:
        model = make(**TRAINED | settings).fit(first)
        fitted = model.vectors.matrix
        losses = [epoch.loss for epoch in model.update(second).history]
        return fitted, model.vectors.words, model.vectors.matrix, model.output_weights, losses

    def doc2vec(make: Callable[..., Any], **settings: Any) -> Any:
        model = make(**TRAINED | settings).fit(texts)
        return model.document_vectors.matrix, model.transform(queries), model.search(queries[0])

    def classifier(make: Callable[..., Any], labels: list[Any], **settings: Any) -> Any:
        model = make(workers=1, buckets=20_000, **settings).fit(texts, labels)
        small = model.quantise(rows=2000)
        return model.input_weights, model.predict_proba(queries), small.predict_proba(queries)

    def transformer(kind: Any, **settings: Any) -> Any:
        model = kind(workers=1, **settings)
        return model.fit_transform(first), model.transform(second)

    def index(**settings: Any) -> Any:
        return fastlm.InvertedIndex(workers=1, **settings).fit(texts).search_batch(queries)

    def ngram(**settings: Any) -> Any:
        model = fastlm.NGram(workers=1, **settings).fit(first)
        return model.score_sentences(second), model.sample(3, seed=1), file_bytes(model.save_arpa)

    def phrases() -> Any:
        return list(fastlm.Phrases(workers=1, threshold=0.5, passes=2).fit_transform(texts))

    def corpus(**options: Any) -> Any:
        encoded = fastlm.Corpus(texts, workers=1, **options)
        return encoded.fingerprint, file_bytes(encoded.save)

    def vectors() -> Any:
        own = fastlm.Word2Vec(min_count=1, **TRAINED).fit(texts).vectors
        words = list(own.words[:20])
        return (
            [own.most_similar(word) for word in words],
            own.most_similar_batch(words),
            own.cluster(8),
            own.compress(4, workers=1).matrix,
            own.build_index(workers=1).most_similar_batch(words),
            own.sentence_vectors(queries),
            file_bytes(own.save_word2vec),
        )

    def fasttext_file() -> Any:
        model = fastlm.FastText(buckets=5000, **TRAINED).fit(texts)
        return model.vectors["unseen"], file_bytes(model.save_fasttext)

    def adapter(kind: Any, **settings: Any) -> Any:
        return kind(tokens, **TRAINED | settings).wv.vectors

    several = [[topic, TOPICS + number % 3] for number, topic in enumerate(topics)]
    named: dict[str, Callable[[], Any]] = {}
    for architecture in ("skipgram", "cbow"):
        for objective in ("negative", "hierarchical", "both"):
            shape = {"architecture": architecture, "objective": objective}
            for kind in (fastlm.Word2Vec, fastlm.FastText):
                name = f"{kind.__name__.lower()} {architecture} {objective}"
                named[name] = partial(embedding, kind, **shape)
    for objective in ("softmax", "hierarchical", "negative", "ova"):
        named[f"classifier classic {objective}"] = partial(
            classifier, fastlm.Classifier.classic, topics, objective=objective, word_ngrams=2
        )
    return named | {
        "word2vec classic": partial(embedding, fastlm.Word2Vec.classic),
        "word2vec wide": partial(embedding, fastlm.Word2Vec, vector_size=200, window=12),
        "word2vec fresh": partial(embedding, fastlm.Word2Vec, fresh_negatives=True),
        "word2vec softmax": partial(embedding, fastlm.Word2Vec, objective="softmax", max_vocab=200),
        "fasttext file": fasttext_file,
        "glove": partial(embedding, fastlm.GloVe),
        "doc2vec dbow": partial(doc2vec, fastlm.Doc2Vec),
        "doc2vec dbow with words": partial(doc2vec, fastlm.Doc2Vec, train_words=True),
        "doc2vec dm": partial(doc2vec, fastlm.Doc2Vec.classic),
        "doc2vec hierarchical": partial(doc2vec, fastlm.Doc2Vec, objective="hierarchical"),
        "classifier": partial(classifier, fastlm.Classifier, topics),
        "classifier multi-label": partial(classifier, fastlm.Classifier, several),
        "classifier hidden": partial(classifier, fastlm.Classifier, topics, vector_size=16),
        "counts bag of words": partial(transformer, fastlm.BagOfWords, word_ngrams=2, max_n=3),
        "counts tfidf": partial(transformer, fastlm.TfIdf, min_df=2),
        "counts bm25": index,
        "counts cooccurrence": lambda: fastlm.Cooccurrence(workers=1).fit(texts).to_sparse(),
        "lsa exact": partial(transformer, fastlm.LSA, vector_size=8, solver="exact"),
        "lsa randomized": partial(transformer, fastlm.LSA, vector_size=8, solver="randomized"),
        "lda": partial(transformer, fastlm.LDA, topic_count=TOPICS, sweeps=60),
        "ngram": partial(ngram, order=4),
        "phrases": phrases,
        "corpus": corpus,
        "corpus words": partial(corpus, tokenizer="words"),
        "vectors": vectors,
        "compat word2vec": partial(adapter, compat.Word2Vec, sg=1, hs=1),
        "compat fasttext": partial(adapter, compat.FastText, bucket=5000),
    }


def as_bytes(result: Any) -> bytes:
    if sparse.issparse(result):
        rows = result.tocsr()
        return as_bytes((rows.data, rows.indices, rows.indptr))
    if isinstance(result, np.ndarray):
        return result.tobytes()
    if isinstance(result, list | tuple):
        return b"|".join(map(as_bytes, result))
    return repr(result).encode()


def digests(prefixes: list[str]) -> dict[str, str]:
    warnings.simplefilter("ignore")
    return {
        name: hashlib.sha256(as_bytes(job())).hexdigest()[:16]
        for name, job in jobs().items()
        if name.startswith(tuple(prefixes or [""]))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the results whose names start so")
    parser.add_argument("--checkout", type=Path, help="another checkout to compare with")
    arguments = parser.parse_args()
    ours = in_fresh_process(digests, arguments.names)
    if arguments.checkout is None:
        for name, digest in ours.items():
            print(digest, name)
        return
    theirs = in_checkout(arguments.checkout, digests, arguments.names)
    changed = [name for name in ours if ours[name] != theirs[name]]
    print(f"{len(ours) - len(changed)} of {len(ours)} results are the same bits")
    if changed:
        sys.exit("changed: " + ", ".join(changed))


if __name__ == "__main__":
    main()
