"""fastlm search, and fastlm train lsa."""

import time
from dataclasses import asdict
from typing import Any, NamedTuple

import click

import fastlm
from fastlm.cli import options, results
from fastlm.cli.options import Options, choice, given, take, together
from fastlm.cli.printing import print_json, print_table, printable, report

_SHOWN_CHARACTERS = 200
_RANKING = ("k1", "b", "tf", "idf")
_CHOOSING = ("min_count", "max_vocab", "stop_words", "min_df", "max_df", "workers")
_DENSE = {"lsa": "LSA", "doc2vec": "Doc2Vec"}  # methods with a model of their own
_OWNERS = {
    "k1": ("bm25",),
    "b": ("bm25",),
    "tf": ("tfidf", "lsa"),
    "idf": ("tfidf", "lsa"),
    "vector_size": ("lsa", "doc2vec"),
    "solver": ("lsa",),
    "iterations": ("lsa",),
    "seed": ("lsa", "doc2vec"),
    "epochs": ("doc2vec",),
    "min_df": ("tfidf", "bm25", "lsa"),
    "max_df": ("tfidf", "bm25", "lsa"),
}


_terms = together(
    click.option(
        "--tf", help="raw, relative, log, augmented, boolean or log-average.  [default: log]"
    ),
    click.option("--idf", help="none, plain, plus-one, probabilistic or smooth (the default)."),
    click.option("--vector-size", type=int, help="Dimensions, or LSA's rank.  [default: 100]"),
    click.option("--solver", type=choice("auto", "exact", "randomized"), help="Of LSA."),
    click.option("--iterations", type=int, help="Of the randomised solver.  [default: 6]"),
    options.seed,
    options.document_limits,
    options.vocabulary,
)


@click.command()
@click.argument("docs")
@click.argument("query", required=False)
@click.option("--queries", metavar="FILE", help="Print a TREC run for a query on each line.")
@click.option("--ids", is_flag=True, help="Lines of DOCS and --queries are id<TAB>text.")
@options.field
@click.option("--id-field", metavar="NAME", help="The key or column of the ids, with --field.")
@click.option("--method", type=choice("tfidf", "bm25", *_DENSE), help="[default: bm25]")
@click.option("--top", "--topn", type=click.IntRange(1), help="[default: 10; in a run, 1000]")
@click.option("--boolean", is_flag=True, help="List all matches of a QUERY with AND, OR and NOT.")
@click.option("--judgements", metavar="FILE", help="Print the run's measures, in place of it.")
@click.option("--columns", metavar="A,B,...", help="Of the judgements: query, document, grade.")
@click.option("--trec-eval", is_flag=True, help="Measure as trec_eval -c does.")
@click.option("--save-model", metavar="FILE", help="Save the index, to be DOCS next time.")
@click.option("--k1", type=float, help="How late a count saturates in BM25.  [default: 1.5]")
@click.option("--b", type=float, help="How much length matters in BM25.  [default: 0.75]")
@click.option("--epochs", type=int, help="Of Doc2Vec.  [default: 20]")
@_terms
@click.option("--tokenizer", help="whitespace, words (the default), characters or chinese.")
@options.phrases
@options.encoding
@options.workers
@options.as_json
def search(
    docs: str, query: str | None, queries: str | None, ids: bool, as_json: bool, **settings: Any
) -> None:
    """Find the documents that best match a query.

    DOCS is a file with a document on each line, a folder with one in each file, JSON Lines or a
    table with --field, or a saved index, LSA or Doc2Vec model.

    \b
    fastlm search notes/ "boundary layer"
    fastlm search docs.tsv --ids --queries queries.tsv --method lsa > run.txt
    fastlm search reviews.csv "battery life" --field review --id-field id
    fastlm search docs.txt --save-model index.fastlm
    """
    from fastlm._base.container import container_kind

    top, boolean, judgements, model_file = map(
        settings.pop, ("top", "boolean", "judgements", "save_model")
    )
    columns, trec_eval = settings.pop("columns"), settings.pop("trec_eval")
    encoding = settings.pop("encoding") or "utf-8"
    form = _Form(ids, settings.pop("field"), settings.pop("id_field"), encoding)
    if form.id_field is None and form.field is not None and ids:
        raise click.UsageError("With --field, name the ids by --id-field")
    if form.id_field is not None and form.field is None:
        raise click.UsageError("--id-field goes with --field")
    if (query is None) == (queries is None) and (query is not None or model_file is None):
        raise click.UsageError("Give either a QUERY or --queries")
    if (boolean and query is None) or (judgements is not None and queries is None):
        raise click.UsageError("--boolean goes with a QUERY, and --judgements with --queries")
    if judgements is None and (columns is not None or trec_eval):
        raise click.UsageError(
            "--columns and --trec-eval go with --judgements; for DOCS, give --field and --id-field"
        )
    if [docs, queries, judgements].count("-") > 1:
        raise click.UsageError("Only one file can be standard input")
    options.check_outputs([model_file], filter(None, [docs, queries, judgements]))
    asked = None if queries is None else form.of_queries(queries).read(queries)
    if judgements is not None:
        judgements = fastlm.evaluate.read_judgements(
            judgements, encoding=encoding, columns=columns, trec_eval=trec_eval
        )

    if boolean and (dense := _DENSE.keys() & {settings["method"], container_kind(docs)}):
        raise click.UsageError(f"--boolean needs an index, not {_DENSE[min(dense)]}")
    model = _open(docs, form, given(settings), has_queries=asked is not None)
    if model_file is not None:
        results.write_results(model, model_file)
        report(f"Wrote {model.catalogue.size:,} documents to {model_file}.")
    if query is not None:
        hits = model.match(query)[:top] if boolean else model.search(query, top or 10)
        _print_hits(_numbered(model, hits), as_json)
    elif asked is not None:
        found = model.search_batch(map(model.lexicon.tokenizer.split, asked.texts), top or 1000)
        run = {name: _numbered(model, hits) for name, hits in zip(asked.ids, found, strict=True)}
        if judgements is None:
            _print_run(run, as_json)
        else:
            score = fastlm.evaluate.evaluate_run(run, judgements, trec_eval=trec_eval)
            _print_measures(score, as_json)


class _Form(NamedTuple):
    """How a file holds its texts and their ids."""

    ids: bool
    field: str | None
    id_field: str | None
    encoding: str

    def read(self, path: str) -> Any:
        from fastlm.counts.collection import read_collection, read_record_collection

        if self.field is None:
            return read_collection(path, self.ids, self.encoding)
        return read_record_collection(path, self.field, self.id_field, self.encoding)

    def of_queries(self, path: str) -> "_Form":
        """Plain queries may go with documents in records."""
        from fastlm._base.files import format_suffix
        from fastlm.text.records import holds_records

        is_table = format_suffix(path) == ".tsv" and not self.ids
        return self if holds_records(path) or is_table else self._replace(field=None)


def _open(docs: str, form: _Form, settings: Options, has_queries: bool) -> Any:
    """Index the documents, or load what was made of them."""
    from fastlm._base.container import container_kind

    learn, saved = settings.pop("phrases", None), settings.pop("phrases_from", None)
    if kind := container_kind(docs):
        if learn or saved:
            raise click.UsageError(f"{docs} keeps the phrases it was made with: give no others")
        if form.field is not None and not has_queries:
            raise click.UsageError(f"{docs} is indexed already, so --field cannot apply")
        return _reopen(docs, kind, settings)
    method = settings.pop("method", "bm25")
    _refuse_foreign(settings, method)
    if saved is None:  # saved phrases bring their tokeniser
        settings.setdefault("tokenizer", "words")
    model = (
        getattr(fastlm, _DENSE[method])(**settings)
        if method in _DENSE
        else fastlm.InvertedIndex(method=method, **settings)
    )
    collection = form.read(docs)
    corpus = fastlm.Corpus(
        collection.texts, tokenizer=model.tokenizer, phrases=saved or learn, workers=model.workers
    )
    names = {"tags" if method == "doc2vec" else "ids": collection.ids}
    return model.fit(corpus, **names, texts=collection.texts)


def _reopen(path: str, kind: str, settings: Options) -> Any:
    if kind not in ("index", *_DENSE):
        raise click.UsageError(
            f"{path} holds a saved {kind}, not an index, an LSA or a Doc2Vec model"
        )
    model = fastlm.load(path)
    method = settings.pop("method", getattr(model, "method", kind))
    if kind != (method if method in _DENSE else "index"):
        raise click.UsageError(f"{path} holds a saved {kind}, which cannot search by {method}")
    _refuse_foreign(settings, method)
    model.set_params(workers=settings.pop("workers", -1))
    if kind == "index":
        model.set_params(method=method, **take(settings, *_RANKING))
    for name, value in settings.items():
        if (model.lexicon.tokenizer.name if name == "tokenizer" else getattr(model, name)) != value:
            raise click.UsageError(f"{path} was made with another `{name}`: leave it as it was")
    return model


def _refuse_foreign(settings: Options, method: str) -> None:
    for name in settings:
        if method not in _OWNERS.get(name, (method,)):
            raise click.UsageError(f"`{name}` goes with --method {' or '.join(_OWNERS[name])}")


def _numbered(model: Any, hits: list[Any]) -> list[Any]:
    """Name documents that have no ids by their lines, which count from 1."""
    has_ids = model.catalogue.ids is not None
    return [hit._replace(id=str(hit.id if has_ids else hit.id + 1)) for hit in hits]


def _print_hits(hits: list[Any], as_json: bool) -> None:
    if as_json:
        print_json([hit._asdict() for hit in hits])
    elif hits:
        print_table((hit.id, f"{hit.score:.4f}", _excerpt(hit.text or "")) for hit in hits)
    else:
        report("No document matches.")


def _excerpt(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _SHOWN_CHARACTERS else line[:_SHOWN_CHARACTERS] + "..."


def _print_run(run: dict[str, list[Any]], as_json: bool) -> None:
    if as_json:
        print_json({query: {hit.id: hit.score for hit in hits} for query, hits in run.items()})
        return
    for name in sorted({*run, *(hit.id for hits in run.values() for hit in hits)}):
        if name.split() != [name] or printable(name) != name:
            raise click.UsageError(
                f"A TREC run cannot hold the space or control in the id {name!r}: use --json"
            )
    for query, hits in run.items():
        # Nine digits keep float32 scores apart, for tools that sort by them.
        lines = (
            f"{query} Q0 {h.id} {rank} {h.score:.9g} fastlm\n" for rank, h in enumerate(hits, 1)
        )
        click.echo("".join(lines), nl=False)


def _print_measures(score: Any, as_json: bool) -> None:
    if as_json:
        print_json(asdict(score))
        return
    figures = score.mean_average_precision, score.precision_at_k, score.recall_at_k
    print_table(
        [(score.queries, score.unanswered, *(f"{figure:.4f}" for figure in figures))],
        ["queries", "unanswered", "MAP", f"P@{score.k}", f"R@{score.k}"],
    )


@click.command()
@options.sources
@options.trained_output
@click.option("--topics", type=click.IntRange(1), help="Print the terms of so many first topics.")
@_terms
@click.option("--norm", help="none, cosine (the default), pivoted, length, frobenius or size.")
@options.reading
@options.as_json
def lsa(sources: tuple[str, ...], output: str | None, as_json: bool, **settings: Any) -> None:
    """LSA: term vectors from the SVD of the TF-IDF matrix. Each line is a document.

    \b
    fastlm train lsa corpus.txt -o vectors.txt --tokenizer words --topics 5
    """
    started = time.perf_counter()
    model_file, shown = settings.pop("save_model"), settings.pop("topics")
    form = take(settings, "binary", "replace_spaces")
    reading = options.take_reading(settings)
    model = fastlm.LSA(**given(settings))
    if output is None and model_file is None and shown is None:
        raise click.UsageError("Give -o for the vectors, --save-model or --topics")
    options.check_outputs([output, model_file], sources)
    is_exported = results.check_vector_output(output, form)
    corpus = options.read_corpus(sources, reading)
    if is_exported:
        chosen = {name: getattr(model, name) for name in _CHOOSING}
        results.check_words(
            results.vector_words_check(form),
            corpus.vocabulary,
            lambda: fastlm.BagOfWords(**chosen).fit(corpus).vocabulary,
        )
    model.fit(corpus, progress=reading["progress"])
    results.write_trained(model, model_file, output, form)

    words, seconds = len(model.vocabulary), time.perf_counter() - started
    values, topics = model.singular_values.tolist(), model.topics()[:shown] if shown else []
    if as_json:
        print_json(
            {"words": words, "seconds": seconds, "singular_values": values, "topics": topics}
        )
        return
    print_table(
        (number, f"{values[number]:.3f}", " ".join(f"{w:+.2f} {term}" for term, w in topic))
        for number, topic in enumerate(topics)
    )
    if target := output or model_file:
        report(f"Wrote {words:,} words x {model.vector_size} to {target} after {seconds:.1f} s.")


COMMANDS = [search]
TRAINERS = [lsa]
