"""fastlm search."""

from typing import Any, NamedTuple

import click

import fastlm
from fastlm.cli import opening, options, outputs, results
from fastlm.cli.hits import numbered, print_hits, print_measures, print_run
from fastlm.cli.options import Options, choice, given, take
from fastlm.cli.printing import report

_RANKING = ("k1", "b", "tf", "idf")
_DENSE = {"lsa": "LSA", "doc2vec": "Doc2Vec"}  # methods with a model of their own
_OWNERS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(options.TERMS, ("tfidf", "bm25", "lsa")),
    **dict.fromkeys(options.LSA, ("lsa",)),
    "k1": ("bm25",),
    "b": ("bm25",),
    "tf": ("tfidf", "lsa"),
    "idf": ("tfidf", "lsa"),
    "vector_size": ("lsa", "doc2vec"),
    "seed": ("lsa", "doc2vec"),
    "epochs": ("doc2vec",),
}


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
@click.option("--vector-size", type=int, help="Dimensions, or LSA's rank.  [default: 100]")
@options.lsa
@options.seed
@options.terms
@click.option("--tokenizer", help="whitespace, words (the default), characters or chinese.")
@options.phrases
@options.encoding
@options.workers
@options.progress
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
    from fastlm.io.container import container_kind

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
    outputs.check_outputs([model_file], filter(None, [docs, queries, judgements]))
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
        report(f"Wrote {model._catalogue.size:,} documents to {model_file}.")
    if query is not None:
        hits = model.match(query)[:top] if boolean else model.search(query, top or 10)
        print_hits(numbered(model, hits), as_json)
    elif asked is not None:
        found = model.search_batch(map(model._lexicon.tokenizer.split, asked.texts), top or 1000)
        run = {name: numbered(model, hits) for name, hits in zip(asked.ids, found, strict=True)}
        if judgements is None:
            print_run(run, as_json)
        else:
            score = fastlm.evaluate.evaluate_run(run, judgements, trec_eval=trec_eval)
            print_measures(score, as_json)


class _Form(NamedTuple):
    """How a file holds its texts and their ids."""

    ids: bool
    field: str | None
    id_field: str | None
    encoding: str

    def read(self, path: str) -> Any:
        from fastlm.models.counts.collection import read_collection, read_record_collection

        if self.field is None:
            return read_collection(path, self.ids, self.encoding)
        return read_record_collection(path, self.field, self.id_field, self.encoding)

    def of_queries(self, path: str) -> "_Form":
        """Plain queries may go with documents in records."""
        from fastlm.io.files import format_suffix
        from fastlm.text.sources.fields import holds_records

        is_table = format_suffix(path) == ".tsv" and not self.ids
        return self if holds_records(path) or is_table else self._replace(field=None)


def _open(docs: str, form: _Form, settings: Options, has_queries: bool) -> Any:
    """Index the documents, or load what was made of them."""
    from fastlm.io.container import container_kind

    learn, saved = settings.pop("phrases", None), settings.pop("phrases_from", None)
    progress = settings.pop("progress")
    if kind := container_kind(docs):
        if learn or saved:
            raise click.UsageError(f"{docs} keeps the phrases it was made with: give no others")
        if form.field is not None and not has_queries:
            raise click.UsageError(f"{docs} is indexed already, so --field cannot apply")
        return _reopen(docs, kind, settings)
    method = settings.pop("method", "bm25")
    options.refuse_foreign(settings, method, _OWNERS)
    if saved is None:  # saved phrases bring their tokeniser
        settings.setdefault("tokenizer", "words")
    model = (
        getattr(fastlm, _DENSE[method])(**settings)
        if method in _DENSE
        else fastlm.InvertedIndex(method=method, **settings)
    )
    collection = form.read(docs)
    corpus = fastlm.Corpus(
        collection.texts,
        tokenizer=model.tokenizer,
        phrases=saved or learn,
        workers=model.workers,
        progress=progress,
    )
    names = {"tags" if method == "doc2vec" else "ids": collection.ids}
    return model.fit(corpus, **names, texts=collection.texts, progress=progress)


def _reopen(path: str, kind: str, settings: Options) -> Any:
    model = opening.read_model(path, ("index", *_DENSE), "an index, an LSA or a Doc2Vec model")
    method = settings.pop("method", getattr(model, "method", kind))
    if kind != (method if method in _DENSE else "index"):
        raise click.UsageError(f"{path} holds a saved {kind}, which cannot search by {method}")
    options.refuse_foreign(settings, method, _OWNERS)
    model.set_params(workers=settings.pop("workers", -1))
    if kind == "index":
        model.set_params(method=method, **take(settings, *_RANKING))
    for name, value in settings.items():
        if (
            model._lexicon.tokenizer.name if name == "tokenizer" else getattr(model, name)
        ) != value:
            raise click.UsageError(f"{path} was made with another `{name}`: leave it as it was")
    return model


COMMANDS = [search]
