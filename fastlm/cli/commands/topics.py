"""fastlm topics."""

from typing import Any

import click

import fastlm
from fastlm.cli import corpora, options
from fastlm.cli.options import Arguments, Option, Values, refuse, settings_of
from fastlm.cli.output import print_result, report, spelling
from fastlm.cli.saving import save_or_rescue
from fastlm.io.container import container_kind
from fastlm.models.lda.model import LDA
from fastlm.models.lsa.model import LSA
from fastlm.plots.topics import check_page_name, map_topics
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.tokenization.stopwords import list_stop_words

_METHODS = {
    "lsa": settings_of(LSA, "vector_size") | {"topic_count": settings_of(LDA)["topic_count"]},
    "lda": settings_of(LDA),
}


@corpora.corpus_command(
    options.output_option("Write this .html page, in place of the table."),
    options.SAVE_MODEL,
    showing=[
        Option("--topn --top", "Words for each topic.", click.IntRange(1), "10; on a page, 20")
    ],
    settings=[
        Option("--method", "The topic model.", ("lda", "lsa"), "lda"),
        Option("--classic", "Start LDA from the defaults of tomotopy, not those shown here.", bool),
        *options.method_options(_METHODS),
    ],
    reading=corpora.DOCUMENT_READING,
)
def topics(args: Arguments) -> None:
    """Find the topics of documents, and show them as a table or a page.

    Each line is a document. A saved LDA or LSA model may come first, or alone.

    \b
    fastlm topics posts.txt
    fastlm topics posts.txt --topic-count 50 -o topics.html --save-model lda.fastlm
    fastlm topics lda.fastlm new-posts.txt -o topics.html
    fastlm topics news.txt --tokenizer chinese --stop-words chinese --method lsa
    """
    if args.output is not None:
        check_page_name(args.output)
    if container_kind(args.sources[0]) in _METHODS:
        model = _load(args.sources[0], args.settings, args.reading)
        args.sources = args.sources[1:]
        args.reading["tokenizer"] = model._lexicon.tokenizer
        corpus = corpora.read_corpus(args) if args.sources else None
    else:
        model, corpus = _fit(args)
    if args.save_model is not None:
        save_or_rescue(model, args.save_model)
    if args.output is not None:
        texts = corpora.reread_corpus(args) if corpus else None  # as they were written
        texts = texts if texts and corpus and len(texts) == len(corpus) else None
        map_topics(model, corpus, texts=texts, **args.showing).save(args.output)
        report(f"Wrote {len(model.topic_sizes):,} topics to {args.output}.")
    if args.output is None or args.json:
        _print(model, model.topics(**args.showing), args.json)


def _fit(args: Arguments) -> tuple[Any, Corpus]:
    settings = args.settings
    method = settings.pop("method", "lda")
    options.check_method(method, settings, _METHODS)
    with spelling(vector_size="--topic-count"):
        if method == "lda":
            model: Any = (LDA.classic if settings.pop("classic", False) else LDA)(**settings)
        else:
            refuse(settings.keys() & {"classic"}, "it goes with --method lda")
            model = LSA(vector_size=settings.pop("topic_count", LDA.topic_count), **settings)
        corpus = corpora.read_corpus(args, model)
        # That tokeniser keeps punctuation, which would head most topics.
        if corpus.tokenizer.name == "chinese" and not getattr(model, "content_words", False):
            punctuation = [
                word for word in corpus.vocabulary if not any(map(str.isalnum, str(word)))
            ]
            model.set_params(stop_words=[*list_stop_words(model.stop_words), *punctuation])
        return model.fit(corpus, progress=args.progress), corpus


def _load(path: str, settings: Values, reading: Values) -> Any:
    model = fastlm.load(path).set_params(workers=settings.pop("workers", -1))
    if settings.get("method") == model.kind:
        del settings["method"]
    tokenising = reading.keys() & {"tokenizer", "phrases", "phrases_from"}
    refuse([*settings, *tokenising], f"{path} is fitted already")
    return model


def _print(model: Any, top_words: list[list[tuple[str, float]]], as_json: bool) -> None:
    separator = ", " if model.word_ngrams > 1 or model.max_n else " "
    records, rows = [], []
    for number, (size, words) in enumerate(zip(model.topic_sizes.tolist(), top_words, strict=True)):
        records.append({"topic": number, "size": size, "words": words})
        signed = (f"-{word}" if weight < 0 else str(word) for word, weight in words)
        rows.append((number, f"{size:.1%}", separator.join(signed)))
    print_result(as_json, records, rows, ["topic", "size", "words"])
