"""The gensim adapter's dictionary, models of bags and similarity indexes, beside gensim's own."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import gensim

from call_cases import Case, Data
from call_cases.documents import FITTED_TEXTS, TOPICS, Calls, inputs_of
from fastlm import compat

GENSIM = SimpleNamespace(**vars(gensim.corpora) | vars(gensim.models) | vars(gensim.similarities))
# Expressions on the models `m`, where `x` is a list of tokens, a bag or a list of bags.
OF_TOKENS = {
    "doc2bow": "{m}.words.doc2bow(x)",
    "doc2idx": "{m}.words.doc2idx(x)",
}
OF_BAG = {
    "TfidfModel[bag]": "{m}.tfidf[x]",
    "LsiModel[bag]": "{m}.lsi[x]",
    "LdaModel[bag]": "{m}.lda[x]",
    "get_document_topics": "{m}.lda.get_document_topics(x, minimum_probability=0)",
    "MatrixSimilarity[vector]": "{m}.dense[{m}.lsi[x]]",
    "SparseMatrixSimilarity[bag]": "{m}.sparse[x]",
}
OF_BAGS = {
    "TfidfModel[bags]": "list({m}.tfidf[x])",
    "LsiModel[bags]": "list({m}.lsi[x])",
    "LdaModel[bags]": "list({m}.lda[x])",
    "log_perplexity": "{m}.lda.log_perplexity(x)",
    "SparseMatrixSimilarity[bags]": "{m}.sparse[x]",
}
OF_TOPIC = {
    "show_topic of LDA": "{m}.lda.show_topic(x)",
    "show_topic of LSI": "{m}.lsi.show_topic(x)",
    "get_topic_terms": "{m}.lda.get_topic_terms(x)",
    "get_term_topics": "{m}.lda.get_term_topics(x)",
}


def fit(library: Any, sentences: list[list[str]]) -> SimpleNamespace:
    words = library.Dictionary(sentences)
    bags = list(map(words.doc2bow, sentences))
    lsi = library.LsiModel(bags, TOPICS, words)
    return SimpleNamespace(
        words=words,
        tfidf=library.TfidfModel(bags),
        lsi=lsi,
        lda=library.LdaModel(bags, TOPICS, words, random_state=0),
        dense=library.MatrixSimilarity(lsi[bags], num_features=TOPICS),
        sparse=library.SparseMatrixSimilarity(bags, num_features=len(words)),
    )


def sides(expression: str) -> tuple[str, str]:
    return expression.format(m="ours"), expression.format(m="peer")


def cases(data: Data) -> Iterator[Case]:
    sentences = [text.split() for text in data.texts[: FITTED_TEXTS // 3]]
    ours, peer = fit(compat, sentences), fit(GENSIM, sentences)
    tokens = inputs_of(data, split=True)
    calls = Calls("Adapters for bags of words", "gensim", tokens, ours=ours, peer=peer)
    for name, expression in OF_TOKENS.items():
        yield from calls.single(name, *sides(expression))
    calls.inputs = {size: list(map(peer.words.doc2bow, tokens[size])) for size in ("short", "page")}
    calls.inputs["batch"] = [list(map(peer.words.doc2bow, *tokens["batch"]))]
    for name, expression in OF_BAG.items():
        yield from calls.single(name, *sides(expression))
    for name, expression in OF_BAGS.items():
        yield calls.batch(name, *sides(expression))
    for name, expression in OF_TOPIC.items():
        yield calls.case(name, "short", *sides(expression), range(TOPICS))
