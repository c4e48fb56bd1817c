"""fastlm search."""

from dataclasses import asdict
from typing import Any

import click

import fastlm
from fastlm._base.escaping import printable
from fastlm.cli import corpora, options
from fastlm.cli.options import INPUT, Arguments, Option, Values, argument, settings_of, take
from fastlm.cli.output import print_json, print_result, report
from fastlm.cli.saving import save_or_rescue
from fastlm.io.container import container_kind
from fastlm.io.files import STDIN
from fastlm.models.counts.collection import read_collection
from fastlm.models.counts.document_store import Hit
from fastlm.models.counts.index import InvertedIndex
from fastlm.models.doc2vec.settings import Doc2VecSettings
from fastlm.models.lsa.settings import LSASettings
from fastlm.text.sources.file_forms import has_record_suffix, is_table

_QUERY_HITS = 10
_RUN_HITS = 1000  # as is usual at TREC
_SHOWN_CHARACTERS = 200
_DENSE_MODELS = {"lsa": "LSA", "doc2vec": "Doc2Vec"}
_OF_DOC2VEC = ("min_count", "max_vocab", "stop_words", "workers", "seed", "vector_size", "epochs")
_METHODS = {
    "bm25": settings_of(InvertedIndex, "method", "tf", "idf", "log_base"),
    "tfidf": settings_of(InvertedIndex, "method", "k1", "b"),
    "lsa": settings_of(LSASettings),
    "doc2vec": {name: settings_of(Doc2VecSettings)[name] for name in _OF_DOC2VEC},
}
_TOP_DEFAULT = f"{_QUERY_HITS}; with --queries, {_RUN_HITS}"


@options.command(
    argument("docs", "DOCS"),
    argument("query", "[QUERY]", str),
    Option("--queries FILE", "Print a TREC run for these queries, one on each line.", INPUT),
    Option("--topn --top", "How many hits to list for a query.", click.IntRange(1), _TOP_DEFAULT),
    Option("--boolean", "List all matches of a QUERY that has AND, OR and NOT.", bool),
    Option("--judgements FILE", "Print the run's measures by these relevance judgements.", INPUT),
    Option("--save-model FILE", "Save the index, to be DOCS next time.", options.MODEL_OUTPUT),
    options.JSON,
    Option("--ids", "Each line of DOCS and --queries is an id, a tab and the text.", bool),
    corpora.FIELD,
    Option("--id-field NAME", "The key or column of a table that holds the id."),
    Option("--encoding", "The encoding of the files, such as cp1252 or utf-16.", default="utf-8"),
    judging=[
        Option("--columns A,B,C", "The query, document and grade columns.", str, "by heading"),
        Option("--trec-eval", "Compute the measures as trec_eval -c does.", bool),
    ],
    settings=[
        Option("--method", "How documents are ranked.", tuple(_METHODS), InvertedIndex),
        *options.method_options(_METHODS),
        corpora.tokenizer_option("words"),
    ],
    reading=[*corpora.PHRASES, options.PROGRESS],
)
def search(args: Arguments) -> None:
    """Find the documents that best match a query.

    DOCS is a file with a document on each line, a folder with one in each file, JSON Lines or a
    table, or a saved index, LSA or Doc2Vec model.

    \b
    fastlm search notes/ "boundary layer"
    fastlm search docs.tsv --ids --queries queries.tsv --method lsa > run.txt
    fastlm search reviews.csv "battery life" --field review --id-field id
    fastlm search docs.txt --save-model index.fastlm
    """
    kind = container_kind(args.docs)
    _check_combination(args, kind)
    asked = None if args.queries is None else _read_queries(args)
    grades = None
    if args.judgements is not None:
        read_grades = fastlm.evaluate.read_grades
        grades = read_grades(args.judgements, encoding=args.encoding, columns=args.columns)

    model = _index(args) if kind is None else _load(args.docs, kind, args.settings, args.reading)
    if args.save_model is not None:
        save_or_rescue(model, args.save_model)
        report(f"Wrote {model._doc_store.size:,} documents to {args.save_model}.")
    if args.query is not None:
        if args.boolean:
            hits = model.match(args.query)[: args.topn]
        else:
            hits = model.search(args.query, args.topn or _QUERY_HITS)
        _print_hits(_named(model, hits), args.json)
    elif asked is not None:
        tokens = map(model._lexicon.tokenizer.split, asked.texts)
        found = model.search_batch(tokens, args.topn or _RUN_HITS)
        run = {name: _named(model, hits) for name, hits in zip(asked.ids, found, strict=True)}
        if grades is None:
            _print_run(run, args.json)
        else:
            score = fastlm.evaluate.evaluate_run(run, grades, trec_eval=bool(args.trec_eval))
            _print_measures(score, args.json)


def _check_combination(args: Arguments, kind: str | None) -> None:
    has_query = args.query is not None
    for is_mistake, message in [
        (has_query and args.queries, "Give either a QUERY or --queries"),
        (not (has_query or args.queries or args.save_model), "Give a QUERY or --queries"),
        (args.ids and args.field and not args.id_field, "With --field, name the ids by --id-field"),
        (kind and args.field and not args.queries, "--field cannot apply to a saved index"),
        (args.boolean and not has_query, "--boolean goes with a QUERY"),
        (args.boolean and {args.method, kind} & {*_DENSE_MODELS}, "LSA and Doc2Vec lack --boolean"),
        (args.judgements and not args.queries, "--judgements goes with --queries"),
        (args.judging and not args.judgements, "--columns and --trec-eval go with --judgements"),
        ([args.docs, args.queries, args.judgements].count(STDIN) > 1, "Only one file can be stdin"),
    ]:
        if is_mistake:
            raise click.UsageError(message)


def _read_queries(args: Arguments) -> Any:
    """Plain queries, or those after their ids, may go with documents in records."""
    path = args.queries
    has_fields = has_record_suffix(path) if args.ids else is_table(path, args.encoding)
    fields = (args.field, args.id_field) if has_fields else ()
    return read_collection(path, bool(args.ids), args.encoding, *fields)


def _index(args: Arguments) -> Any:
    settings = args.settings
    method = settings.pop("method", InvertedIndex.method)
    options.check_method(method, settings, _METHODS)
    if method in _DENSE_MODELS:
        model = getattr(fastlm, _DENSE_MODELS[method])(**settings)
    else:
        model = InvertedIndex(method=method, **settings)
    collection = read_collection(
        args.docs, bool(args.ids), args.encoding, args.field, args.id_field
    )
    keywords = corpora.corpus_keywords(args.reading) | take(settings, "workers")
    corpus = fastlm.Corpus(collection.texts, tokenizer=model._wanted_tokenizer, **keywords)
    ids = {"tags" if method == "doc2vec" else "ids": collection.ids}
    return model.fit(corpus, **ids, texts=collection.texts, progress=args.progress)


def _load(path: str, kind: str, settings: Values, reading: Values) -> Any:
    """Open a saved model. Only the settings of ranking may differ from those it was made with."""
    if kind not in (InvertedIndex.kind, *_DENSE_MODELS):
        raise fastlm.InputError(f"{path} holds a saved {kind}, not an index, LSA or Doc2Vec")
    options.refuse(reading.keys() - {"progress"}, f"{path} keeps the phrases that it was made with")
    model = fastlm.load(path, mmap=kind == InvertedIndex.kind)
    model.set_params(workers=settings.pop("workers", -1))
    method = settings.pop("method", getattr(model, "method", kind))
    if kind != (method if method in _DENSE_MODELS else InvertedIndex.kind):
        raise click.UsageError(f"{path} holds a saved {kind}, which cannot search by {method}")
    options.check_method(method, settings, _METHODS)
    if kind == InvertedIndex.kind:
        model.set_params(method=method, **take(settings, "k1", "b", "tf", "idf", "log_base"))
    for name, value in settings.items():
        saved = model._lexicon.tokenizer.name if name == "tokenizer" else getattr(model, name)
        if saved != value:
            raise click.UsageError(f"{path} was made with another `{name}`: leave it as it was")
    return model


def _named(model: Any, hits: list[Hit]) -> list[Any]:
    """Make the ids strings. Documents without any are named by their lines, which count from 1."""
    has_ids = model._doc_store.ids is not None
    return [hit._replace(id=str(hit.id if has_ids else int(hit.id) + 1)) for hit in hits]


def _print_hits(hits: list[Hit], as_json: bool) -> None:
    rows = ((hit.id, f"{hit.score:.4f}", _excerpt(hit.text or "")) for hit in hits)
    print_result(as_json, [hit._asdict() for hit in hits], rows)
    if not hits and not as_json:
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
            raise click.UsageError(f"A TREC run cannot hold the id {name!r}: use --json")
    for query, hits in run.items():
        # Nine digits keep float32 scores apart, for tools that sort by them.
        lines = (f"{query} Q0 {h.id} {n} {h.score:.9g} fastlm\n" for n, h in enumerate(hits, 1))
        click.echo("".join(lines), nl=False)


def _print_measures(score: Any, as_json: bool) -> None:
    measures = {
        "MAP": score.mean_average_precision,
        f"P@{score.k}": score.precision_at_k,
        f"R@{score.k}": score.recall_at_k,
        f"nDCG@{score.k}": score.ndcg_at_k,
        "MRR": score.mean_reciprocal_rank,
    }
    row = score.queries, score.unanswered, *(f"{value:.4f}" for value in measures.values())
    print_result(as_json, asdict(score), [row], ["queries", "unanswered", *measures])
