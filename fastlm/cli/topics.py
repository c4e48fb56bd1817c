"""fastlm topics."""

from typing import Any

import click

import fastlm
from fastlm.cli import opening, options, outputs, results
from fastlm.cli.options import Options, choice, given, together
from fastlm.cli.printing import print_json, print_table, report

_OWNERS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("classic", "sweeps", "tolerance", "starts", "alpha", "beta"), ("lda",)),
    **dict.fromkeys(options.LSA, ("lsa",)),
}
_OF_FILES = ("field", "whole_files", "encoding", "memory", "temp_dir", "workers", "progress")

_lda = together(
    click.option("--classic", is_flag=True, default=None, help="Start from tomotopy's settings."),
    click.option("--sweeps", type=int, help="The most that LDA's sampler makes.  [default: 1000]"),
    click.option("--tolerance", type=float, help="Stop when 50 sweeps gain less; 0 for never."),
    click.option(
        "--starts", type=int, help="Try so many, and go on with the best.  [default: 1 to 8]"
    ),
    click.option(
        "--alpha", type=float, help="The prior of a topic in a document.  [default: learnt]"
    ),
    click.option("--beta", type=float, help="The prior of a word in a topic.  [default: learnt]"),
)


@click.command()
@options.sources
@click.option("-o", "--output", metavar="FILE", help="Write an .html page, in place of the table.")
@click.option("--method", type=choice("lda", "lsa"), help="[default: lda]")
@click.option("--topic-count", "--topics", type=click.IntRange(1), help="[default: 20]")
@click.option(
    "--topn",
    "--top",
    type=click.IntRange(1),
    help="Words of a topic.  [default: 10; on a page, 20]",
)
@click.option("--save-model", metavar="FILE", help="Save the model, to be named before CORPUS.")
@_lda
@options.lsa
@options.seed
@options.terms
@options.reading
@options.as_json
def topics(
    sources: tuple[str, ...], output: str | None, topn: int | None, as_json: bool, **settings: Any
) -> None:
    """Find the topics of documents, and show them as a table or a page.

    Each line is a document, and --tokenizer is words by default. A saved LDA or LSA model may
    come first, or alone.

    \b
    fastlm topics posts.txt --stop-words english --min-df 5 --max-df 0.2
    fastlm topics posts.txt --topic-count 50 -o topics.html --save-model lda.fastlm
    fastlm topics lda.fastlm new-posts.txt -o topics.html
    fastlm topics news.txt --tokenizer chinese --stop-words chinese --method lsa
    """
    from fastlm.io.container import container_kind
    from fastlm.plots.topics import check_page_name, map_topics

    model_file, reading = settings.pop("save_model"), options.take_reading(settings)
    if output is not None:
        check_page_name(output)
    outputs.check_outputs([output, model_file], sources)
    if container_kind(sources[0]) in ("lda", "lsa"):
        model, sources = _reopen(sources[0], given(settings), reading), sources[1:]
        reading["tokenizer"] = model._lexicon.tokenizer
        corpus = opening.read_corpus(sources, reading) if sources else None
    else:
        model = _new_model(given(settings))
        if container_kind(sources[0]) is None and reading.get("phrases", True) is True:
            reading.setdefault("tokenizer", "words")  # saved corpora and phrases bring their own
        corpus = opening.read_corpus(sources, reading)
        if corpus.tokenizer.name == "chinese":
            _stop_punctuation(model, corpus)
        try:
            model.fit(corpus, progress=reading["progress"])
        except fastlm.SettingError as error:  # LSA's rank has another name here
            raise type(error)(str(error).replace("`vector_size`", "`topic_count`")) from error
    if model_file is not None:
        results.write_results(model, model_file)
    if output is not None:
        as_written = {name: reading[name] for name in _OF_FILES if name in reading}
        texts = opening.read_again(sources, as_written) if corpus else None
        texts = texts if texts and corpus and len(texts) == len(corpus) else None
        map_topics(model, corpus, texts=texts, topn=topn or 20).save(output)
        report(f"Wrote {len(model.topic_sizes):,} topics to {output}.")
    if output is None or as_json:
        _print(model, topn or 10, as_json)


def _new_model(settings: Options) -> Any:
    options.refuse_foreign(settings, method := settings.pop("method", "lda"), _OWNERS)
    if method == "lda":
        return (fastlm.LDA.classic if settings.pop("classic", False) else fastlm.LDA)(**settings)
    return fastlm.LSA(vector_size=settings.pop("topic_count", fastlm.LDA.topic_count), **settings)


def _stop_punctuation(model: Any, corpus: Any) -> None:
    """The chinese tokeniser keeps it, and it would head most topics."""
    from fastlm.text.tokenization.stopwords import list_stop_words

    marks = [word for word in corpus.vocabulary.words if not any(map(str.isalnum, str(word)))]
    model.set_params(stop_words=[*list_stop_words(model.stop_words), *marks])


def _reopen(path: str, settings: Options, reading: Options) -> Any:
    model = fastlm.load(path).set_params(workers=settings.pop("workers", -1))
    if settings.get("method") == model.kind:
        del settings["method"]
    if fixed := settings.keys() | (reading.keys() - _OF_FILES):
        raise click.UsageError(f"{path} is fitted already, so `{min(fixed)}` cannot apply")
    return model


def _print(model: Any, topn: int, as_json: bool) -> None:
    found = list(zip(model.topic_sizes.tolist(), model.topics(topn), strict=True))
    if as_json:
        print_json([{"topic": n, "size": s, "words": w} for n, (s, w) in enumerate(found)])
        return
    between = ", " if model.word_ngrams > 1 or model.max_n else " "
    rows = (
        (
            number,
            f"{size:.1%}",
            between.join(f"{'-' * (weight < 0)}{word}" for word, weight in words),
        )
        for number, (size, words) in enumerate(found)
    )
    print_table(rows, ["topic", "size", "words"])


COMMANDS = [topics]
