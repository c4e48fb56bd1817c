"""fastlm topics."""

from copy import copy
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
from fastlm.plots.style import chart_format
from fastlm.plots.topic_counts import plot_topic_counts
from fastlm.plots.topics import check_page_name, map_topics
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.tokenization.stopwords import list_stop_words

_METHODS = {
    "lsa": settings_of(LSA, "vector_size") | {"topic_count": settings_of(LDA)["topic_count"]},
    "lda": settings_of(LDA),
}


def _topic_counts(value: str) -> list[int]:
    try:
        return sorted({int(count) for count in value.split(",")})
    except ValueError:
        raise ValueError(f"{value!r} is not a whole number, or several such as 10,20,50") from None


@corpora.corpus_command(
    options.output_option(
        "Write this .html page, in place of the table. For several topic counts, draw their "
        "scores in this .png, .svg or .pdf picture."
    ),
    options.SAVE_MODEL,
    showing=[
        Option(
            "--topn --top",
            "How many words of each topic to show.",
            click.IntRange(1),
            "10; on a page, 20",
        )
    ],
    settings=[
        Option("--method", "The topic model.", ("lda", "lsa"), "lda"),
        Option("--classic", "Start LDA from the defaults of tomotopy, not those shown here.", bool),
        *options.method_options(_METHODS),
        Option(
            "--topic-count --topics COUNT",
            "The number of topics. Several, such as 10,20,50, are compared.",
            _topic_counts,
            str(LDA.topic_count),
        ),
    ],
    reading=corpora.DOCUMENT_READING,
)
def topics(args: Arguments) -> None:
    """Find the topics of documents, and show them as a table or a page.

    Each line is a document. A saved LDA or LSA model may come first, or alone.

    \b
    fastlm topics posts.txt
    fastlm topics posts.txt --topic-count 50 -o topics.html --save-model lda.fastlm
    fastlm topics posts.txt --topic-count 10,20,50 -o counts.png
    fastlm topics lda.fastlm new-posts.txt -o topics.html
    fastlm topics news.txt --tokenizer chinese --stop-words chinese --method lsa
    """
    is_saved = container_kind(args.sources[0]) in _METHODS
    if counts := args.settings.get("topic_count"):
        args.settings["topic_count"] = counts[0]
        if len(counts) > 1 and not is_saved:
            _compare(args, counts)
            return
    if args.output is not None:
        check_page_name(args.output)
    if is_saved:
        model = _load(args.sources[0], args.settings, args.reading)
        args.sources = args.sources[1:]
        args.reading["tokenizer"] = model._lexicon.tokenizer
        corpus = corpora.read_corpus(args) if args.sources else None
    else:
        with spelling(vector_size="--topic-count"):
            model, corpus = _prepare(args)
            model.fit(corpus, progress=args.progress)
    if args.save_model is not None:
        save_or_rescue(model, args.save_model)
    if args.output is not None:
        texts = _as_written(args, corpus) if corpus else None
        map_topics(model, corpus, texts=texts, **args.showing).save(args.output)
        report(f"Wrote {len(model.topic_sizes):,} topics to {args.output}.")
    if args.output is None or args.json:
        _print(model, model.topics(**args.showing), args.json)


def _as_written(args: Arguments, corpus: Corpus) -> Corpus | None:
    """Read the documents again with their case and punctuation, if that is possible."""
    texts = corpora.reread_corpus(args)
    return texts if texts and len(texts) == len(corpus) else None


def _prepare(args: Arguments) -> tuple[Any, Corpus]:
    """Make the model, and read the documents for it."""
    settings = args.settings
    method = settings.pop("method", "lda")
    options.check_method(method, settings, _METHODS)
    if method == "lda":
        model: Any = (LDA.classic if settings.pop("classic", False) else LDA)(**settings)
    else:
        refuse(settings.keys() & {"classic"}, "it goes with --method lda")
        model = LSA(vector_size=settings.pop("topic_count", LDA.topic_count), **settings)
    corpus = corpora.read_corpus(args, model)
    # That tokeniser keeps punctuation, which would head most topics.
    if corpus.tokenizer.name == "chinese" and not getattr(model, "content_words", False):
        punctuation = [word for word in corpus.vocabulary if not any(map(str.isalnum, str(word)))]
        model.set_params(stop_words=[*list_stop_words(model.stop_words), *punctuation])
    return model, corpus


def _compare(args: Arguments, counts: list[int]) -> None:
    """Fit a model for each count, and show their scores. The most coherent one may be saved."""
    if args.settings.get("method", "lda") != "lda":
        raise click.UsageError(
            "several values of `topic_count` go with --method lda: LSA's first topics are the "
            "same for any count"
        )
    if args.output is not None:
        chart_format(args.output)
    template, corpus = _prepare(args)
    models = [copy(template).set_params(topic_count=count) for count in counts]
    scores = [
        _scores(model.fit(corpus, progress=args.progress), corpus, **args.showing)
        for model in models
    ]
    measures = list(scores[0])
    # Not by c_v, which on short texts gives random words the highest score.
    best = max(range(len(counts)), key=lambda row: scores[row]["npmi"])
    records = [{"topic_count": count, **row} for count, row in zip(counts, scores, strict=True)]
    rows = [
        [count, *(f"{x:.3f}" for x in row.values())]
        for count, row in zip(counts, scores, strict=True)
    ]
    print_result(args.json, records, rows, ["topics", *measures])
    report(f"By npmi, {counts[best]:,} topics are the most coherent.")
    if args.save_model is not None:
        save_or_rescue(models[best], args.save_model)
    if args.output is not None:
        plot_topic_counts(args.output, counts, scores)


def _scores(model: LDA, corpus: Corpus, topn: int = 10) -> dict[str, float]:
    """Diversity is the fraction of the top words that are distinct (Dieng, Ruiz and Blei, 2020)."""
    measures = ["npmi", "u_mass"] if model._has_ngrams else ["c_v", "npmi", "u_mass"]
    scores = {name: float(model.coherence(corpus, topn, measure=name)) for name in measures}
    words = [word for topic in model.topics(topn) for word, _ in topic]
    return scores | {"diversity": len(set(words)) / len(words)}


def _load(path: str, settings: Values, reading: Values) -> Any:
    model = fastlm.load(path).set_params(workers=settings.pop("workers", -1))
    if settings.get("method") == model.kind:
        del settings["method"]
    tokenising = reading.keys() & {"tokenizer", "phrases", "phrases_from"}
    refuse([*settings, *tokenising], f"{path} is fitted already")
    return model


def _print(model: Any, top_words: list[list[tuple[str, float]]], as_json: bool) -> None:
    separator = ", " if model.word_ngrams > 1 or model.max_n else " "
    records = []
    rows = []
    for number, (size, words) in enumerate(zip(model.topic_sizes.tolist(), top_words, strict=True)):
        records.append({"topic": number, "size": size, "words": words})
        signed = (f"-{word}" if weight < 0 else str(word) for word, weight in words)
        rows.append((number, f"{size:.1%}", separator.join(signed)))
    print_result(as_json, records, rows, ["topic", "size", "words"])
