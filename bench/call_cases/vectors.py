"""Look-ups and queries of word vectors: the native ones, and those of the two adapters.

Both sides always have the same words and weights. The large vocabulary has ten times the words.
"""

import re
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import fasttext
import gensim.models
import numpy as np

import fastlm
import fastlm.compat
from call_cases import Case, Data
from fastlm.compat import fasttext as fasttext_adapter

VECTOR_SIZE = 100
LARGE_FACTOR = 10
BUCKETS_PER_WORD = 10
BATCH_QUERIES = 100
WARM_UP_QUERIES = 20

# A call is its name, the kinds of input that it gets, and its expression on `m`. Where the peer's
# expression differs, that follows. A kind that ends in * is tried on the large vocabulary too.
KEYED_LOOK_UPS = [
    ("in", "word* unseen", "x in m"),
    ("len", "word", "len(m)"),
    ("vector_size", "word", "m.vector_size"),
    ("key_to_index[word]", "word*", "m.key_to_index[x]"),
    ("key_to_index.get", "word", "m.key_to_index.get(x)"),
    ("in key_to_index", "word", "x in m.key_to_index"),
    ("index_to_key[row]", "row", "m.index_to_key[x]"),
    ("vectors[row]", "row*", "m.vectors[x]"),
    ("has_index_for", "word unseen", "m.has_index_for(x)"),
    ("get_index", "word", "m.get_index(x)"),
    ("get_index, with a default", "unseen", "m.get_index(x, -1)"),
    ("get_vecattr", "word*", "m.get_vecattr(x, 'count')"),
]
KEYED_CALLS = [
    ("[]", "word* row short page", "m[x]"),
    ("get_vector", "word", "m.get_vector(x)"),
    ("get_vector, norm", "word*", "m.get_vector(x, norm=True)"),
    ("set_vecattr", "word", "m.set_vecattr(x, 'mark', 1)"),
    ("similarity", "words*", "m.similarity(x[0], x[1])"),
    ("distance", "words", "m.distance(x[0], x[1])"),
    ("n_similarity", "short page", "m.n_similarity(x[::2], x[1::2])"),
    ("get_mean_vector", "tokens* page", "m.get_mean_vector(x)"),
    ("distances to some", "short page", "m.distances(x[0], x)"),
    ("distances to all", "word*", "m.distances(x)"),
    ("cosine_similarities", "vector", "m.cosine_similarities(x, matrix)"),
    ("most_similar", "word*", "m.most_similar(x)"),
    ("most_similar, analogy", "words*", "m.most_similar(x[:2], x[2:])"),
    ("most_similar, 1,000 words", "word*", "m.most_similar(x, restrict_vocab=1000)"),
    ("most_similar, clipped", "word", "m.most_similar(x, clip_start=100)"),
    ("most_similar, all cosines", "word*", "m.most_similar(x, topn=None)"),
    ("most_similar_cosmul", "words*", "m.most_similar_cosmul(x[:2], x[2:])"),
    ("similar_by_word", "word", "m.similar_by_word(x)"),
    ("similar_by_vector", "vector", "m.similar_by_vector(x)"),
    ("most_similar_to_given", "short", "m.most_similar_to_given(x[0], x[1:])"),
    ("relative_cosine_similarity", "words", "m.relative_cosine_similarity(x[0], x[1])"),
    ("closer_than", "words", "m.closer_than(x[0], x[1])"),
    ("rank", "words*", "m.rank(x[0], x[1])"),
    ("rank_by_centrality", "short", "m.rank_by_centrality(x)"),
    ("doesnt_match", "words page", "m.doesnt_match(x)"),
    ("vectors_for_all", "short page", "m.vectors_for_all(x)"),
    ("get_normed_vectors", "word", "m.get_normed_vectors()"),
    # Last, since asking for `vectors` discards what earlier queries have prepared.
    ("similar_by_vector of vectors[row]", "row*", "m.similar_by_vector(m.vectors[x])"),
]
KEYED_EDITS = [
    ("[word] = vector", "word*", "m.__setitem__(x, matrix[0])"),
    ("add_vector", "vector*", "m.add_vector(f'new {len(m)}', x)"),
]
WORD_MOVERS = [("wmdistance", "short page", "m.wmdistance(x[: len(x) // 2], x[len(x) // 2 :])")]
NATIVE_LOOK_UPS = [("in", "word* unseen", "x in m"), ("row", "word", "m.row(x)", "m.get_index(x)")]
MEANS = "[m.get_mean_vector(text.split(), pre_normalize=False) for text in x]"
NATIVE_CALLS = [
    ("[]", "word* short page", "m[x]"),
    ("similarity", "words*", "m.similarity(x[0], x[1])"),
    ("most_similar", "word* vector", "m.most_similar(x)"),
    ("most_similar, 1,000 words", "word", "m.most_similar(x, restrict_vocab=1000)"),
    (
        "most_similar, among",
        "short",
        "m.most_similar(x[0], among=x[1:], topn=1)",
        "m.most_similar_to_given(x[0], x[1:])",
    ),
    ("analogy", "words", "m.analogy(*x)", "m.most_similar(x[1:], x[:1])"),
    (
        "analogy, 3CosMul",
        "words",
        "m.analogy(*x, method='3cosmul')",
        "m.most_similar_cosmul(x[1:], x[:1])",
    ),
    ("most_similar_batch", "queries", "m.most_similar_batch(x)", "[*map(m.most_similar, x)]"),
    ("odd_one_out", "words page", "m.odd_one_out(x)", "m.doesnt_match(x)"),
    ("subset", "short page", "m.subset(x)", "m.vectors_for_all(x)"),
    ("matrix_for", "short page", "m.matrix_for(x)", "m[[word for word in x if word in m]]"),
    ("sentence_vectors", "one_text* one_page texts", "m.sentence_vectors(x)", MEANS),
    ("sentence_vectors, idf", "one_text*", "m.sentence_vectors(x, weighting='idf')", MEANS),
]
INDEX_CALLS = [("[]", "word", "m[x]"), ("most_similar", "word", "m.most_similar(x)")]
SUBWORD_LOOK_UPS = [("in", "word unseen", "x in m")]
SUBWORD_CALLS = [
    ("[]", "word unseen tokens", "m[x]"),
    ("similarity", "unseen", "m.similarity(x, x)"),
    ("most_similar", "word unseen", "m.most_similar(x)"),
]
SUBWORD_MEANS = [("get_sentence_vector", "tokens page", "m.get_sentence_vector(x)")]
MODEL_CALLS = [
    ("wv[word]", "word", "m.wv[x]"),
    ("predict_output_word", "words short", "m.predict_output_word(x)"),
    ("score", "one_list one_long_list lists", "m.score(x, total_sentences=len(x))"),
]
FASTTEXT_LOOK_UPS = [("words", "word", "m.words")]
FASTTEXT_CALLS = [
    ("in", "word", "x in m"),
    ("[]", "word", "m[x]"),
    ("get_word_vector", "word unseen", "m.get_word_vector(x)"),
    ("get_sentence_vector", "text page_text", "m.get_sentence_vector(x)"),
    ("get_word_id", "word unseen", "m.get_word_id(x)"),
    ("get_subword_id", "word", "m.get_subword_id(x)"),
    ("get_subwords", "word unseen", "m.get_subwords(x)"),
    ("get_input_vector", "row", "m.get_input_vector(x)"),
    ("get_line", "text page_text texts", "m.get_line(x)"),
    ("get_dimension", "word", "m.get_dimension()"),
    ("is_quantized", "word", "m.is_quantized()"),
    ("get_words", "word", "m.get_words()"),
    ("get_nearest_neighbors", "word unseen", "m.get_nearest_neighbors(x)"),
    ("get_analogies", "words", "m.get_analogies(*x)"),
]
Inputs = dict[str, tuple[str, list[Any]]]  # each kind's name in the table, and its values


def make_inputs(data: Data, vectors: fastlm.WordVectors) -> Inputs:
    tokens = [text.split() for text in data.short]
    short, pages = (
        [[word for word in text.split() if word in vectors] for text in texts]
        for texts in (data.short, data.pages)
    )
    short = [words for words in short if len(words) >= 4]
    words = [words[3] for words in short]
    unseen = [word for text in tokens for word in text if word not in vectors]
    unseen = unseen or [f"{word}s" for word in words]
    return {
        "word": ("word", words),
        "unseen": ("unseen word", [word for word in unseen if word.isascii()][: len(words)]),
        "row": ("row", list(map(vectors.row, words))),
        "vector": ("vector", [vectors[word].copy() for word in words]),
        "words": ("few words", [words[:3] for words in short]),
        "short": ("short", short),
        "page": ("page", pages),
        "tokens": ("short", tokens),
        "text": ("short", data.short),
        "page_text": ("page", data.pages),
        "one_text": ("short", [[text] for text in data.short]),
        "one_page": ("page", [[text] for text in data.pages]),
        "texts": ("batch", [data.short]),
        "one_list": ("short", [[text] for text in tokens]),
        "one_long_list": ("page", [[page] for page in pages]),
        "lists": ("batch", [tokens]),
        "queries": ("batch", [words[:BATCH_QUERIES]]),
    }


def cases_of(
    group: str,
    calls: list[Any],
    ours: Any,
    peer: Any,
    *,
    inputs: Inputs,
    is_large: bool = False,
    is_bare: bool = False,
) -> Iterator[Case]:
    peer_name = type(peer).__module__.partition(".")[0].replace("fasttext", "fastText")
    names = {"ours": ours, "peer": peer, "matrix": np.array(inputs["vector"][1])}
    for name, kinds, *expressions in calls:
        sides = with_model(expressions[0], "ours"), with_model(expressions[-1], "peer")
        for kind in kinds.split():
            if kind.endswith("*") or not is_large:
                size, values = inputs[kind.removesuffix("*")]
                size += ", large" * is_large
                yield Case(group, name, size, peer_name, *sides, names, values, is_bare)


def with_model(expression: str, name: str) -> str:
    return re.sub(r"\bm\b", name, expression)


def enlarged(vectors: fastlm.WordVectors) -> fastlm.WordVectors:
    """Add noisy copies of the words, as rare ones."""
    words = [f"{word}{'#' * copy}" for copy in range(LARGE_FACTOR) for word in vectors]
    matrix = np.tile(vectors.matrix, (LARGE_FACTOR, 1))
    noise = np.random.default_rng(0).standard_normal(matrix.shape, np.float32)
    matrix += noise * vectors.matrix.std()
    return fastlm.WordVectors(words, matrix, counts=np.tile(vectors.counts, LARGE_FACTOR))


def vector_cases(vectors: fastlm.WordVectors, inputs: Inputs, is_large: bool) -> Iterator[Case]:
    peer = fastlm.compat.to_gensim(vectors)
    keyed = fastlm.compat.KeyedVectors.wrap(vectors)
    for word in vectors.words[:WARM_UP_QUERIES]:  # both sides prepare tables in their first ones
        for side in (vectors, keyed, peer):
            side.most_similar(word)
    of = partial(cases_of, inputs=inputs, is_large=is_large)
    yield from of("WordVectors", NATIVE_LOOK_UPS, vectors, peer, is_bare=True)
    yield from of("WordVectors", NATIVE_CALLS, vectors, peer)
    yield from of("KeyedVectors adapter", KEYED_CALLS, keyed, peer)
    yield from of("KeyedVectors adapter", KEYED_LOOK_UPS, keyed, peer, is_bare=True)
    if find_spec("ot"):  # POT, without which gensim has no wmdistance
        yield from of("KeyedVectors adapter", WORD_MOVERS, keyed, peer)
    if find_spec("faiss") and not is_large:
        yield from of("VectorIndex", INDEX_CALLS, vectors.build_index(workers=1), peer)
    edited = fastlm.compat.KeyedVectors.wrap(vectors.subset(vectors.words))
    yield from of("KeyedVectors adapter", KEYED_EDITS, edited, fastlm.compat.to_gensim(vectors))


def word2vec_cases(ours: fastlm.compat.Word2Vec, inputs: Inputs) -> Iterator[Case]:
    peer = gensim.models.Word2Vec(vector_size=VECTOR_SIZE, hs=1, min_count=1, workers=1)
    counts = ours.wv.expandos["count"].tolist()
    peer.build_vocab_from_freq(dict(zip(ours.wv.index_to_key, counts, strict=True)))
    rows = list(map(ours.wv.get_index, peer.wv.index_to_key))
    peer.wv.vectors[:] = ours.wv.vectors[rows]
    peer.syn1neg[:] = ours.syn1neg[rows]
    peer.syn1[:] = ours.syn1
    yield from cases_of("Word2Vec adapter", MODEL_CALLS, ours, peer, inputs=inputs)


def subword_cases(data: Data, inputs: Inputs, word_count: int) -> Iterator[Case]:
    path = str(data.scratch / "subwords.bin")
    settings = {"dim": VECTOR_SIZE, "bucket": BUCKETS_PER_WORD * word_count, "epoch": 1}
    trained = fasttext_adapter.train_unsupervised(
        str(data.corpus), "cbow", thread=1, verbose=0, **settings
    )
    trained.save_model(path)
    of = partial(cases_of, inputs=inputs)

    peer = gensim.models.fasttext.load_facebook_vectors(path)
    keyed = fastlm.compat.load_facebook_vectors(path)
    yield from of("WordVectors, subwords", SUBWORD_CALLS, fastlm.WordVectors.load(path), peer)
    yield from of("FastTextKeyedVectors adapter", SUBWORD_LOOK_UPS, keyed, peer, is_bare=True)
    yield from of("FastTextKeyedVectors adapter", SUBWORD_MEANS + SUBWORD_CALLS, keyed, peer)

    peer = fasttext.load_model(path)
    loaded = fasttext_adapter.load_model(path)
    yield from of("fastText adapter, vectors", FASTTEXT_LOOK_UPS, loaded, peer, is_bare=True)
    yield from of("fastText adapter, vectors", FASTTEXT_CALLS, loaded, peer)
    from_rows = [call for call in FASTTEXT_CALLS if call[0].endswith("_vector")]
    yield from of("fastText adapter, just trained", from_rows, trained, peer)


def cases(data: Data) -> Iterator[Case]:
    corpus = str(data.corpus)
    model = fastlm.compat.Word2Vec(None, corpus, VECTOR_SIZE, hs=1, epochs=1, workers=1)
    vectors = fastlm.Word2Vec(vector_size=VECTOR_SIZE, epochs=2, workers=1).fit(corpus).vectors
    inputs = make_inputs(data, vectors)
    yield from vector_cases(vectors, inputs, is_large=False)
    yield from vector_cases(enlarged(vectors), inputs, is_large=True)
    yield from word2vec_cases(model, inputs)
    yield from subword_cases(data, inputs, len(vectors))
