"""fastlm search."""

from dataclasses import asdict
from typing import Any

import click

import fastlm
from fastlm._base.escaping import printable
from fastlm.cli import corpora, options
from fastlm.cli.options import INPUT, Arguments, Option, argument, settings_of, take
from fastlm.cli.output import print_json, print_result, report
from fastlm.cli.saving import check_outputs, require_fastlm_name, save_or_rescue
from fastlm.formats import beir
from fastlm.io.container import container_kind
from fastlm.io.files import STDIN
from fastlm.models.counts.collection import Collection, read_collection
from fastlm.models.counts.document_store import Hit
from fastlm.models.counts.index import InvertedIndex
from fastlm.models.doc2vec.settings import Doc2VecSettings
from fastlm.models.lsa.settings import LSASettings
from fastlm.models.semantic.settings import SemanticSettings
from fastlm.text.sources.file_forms import has_record_suffix, is_table

_QUERY_HITS = 10
_RUN_HITS = 1000  # as is usual at TREC
_SHOWN_CHARACTERS = 200
_STEMMER = {"stemmer": settings_of(InvertedIndex)["stemmer"]}
_OF_BM25 = settings_of(InvertedIndex, "method", "tf", "idf", "log_base")
_OF_DOC2VEC = ("min_count", "max_vocab", "stop_words", "workers", "seed", "vector_size", "epochs")
_OF_RANKING = ("k1", "b", "tf", "idf", "log_base", "bm25_weight", "exact")
_METHODS = {
    "bm25": _OF_BM25,
    "tfidf": settings_of(InvertedIndex, "method", "k1", "b"),
    "semantic": settings_of(InvertedIndex, "method", *_OF_RANKING)
    | settings_of(SemanticSettings, "method", "bm25_weight"),
    "hybrid": _OF_BM25 | settings_of(SemanticSettings, "method"),
    "lsa": settings_of(LSASettings) | _STEMMER,
    "doc2vec": {name: settings_of(Doc2VecSettings)[name] for name in _OF_DOC2VEC} | _STEMMER,
}
_SEMANTIC_METHODS = ("semantic", "hybrid")
_DENSE_MODELS = {"lsa": "LSA", "doc2vec": "Doc2Vec"}
# The kinds of saved files, and the methods by which each can search.
_SAVED_METHODS = {
    "index": ("bm25", "tfidf"),
    "semantic_index": ("bm25", "tfidf", *_SEMANTIC_METHODS),
    "lsa": ("lsa",),
    "doc2vec": ("doc2vec",),
}
_TOP_DEFAULT = f"{_QUERY_HITS}; with --queries, {_RUN_HITS}"


@options.command(
    argument("docs", "DOCS", click.Path(readable=False)),  # no INPUT: --add may save over it
    argument("query", "[QUERY]", str),
    Option("--queries FILE", "Print a TREC run for these queries, one on each line.", INPUT),
    Option("--topn --top", "How many hits to list for a query.", click.IntRange(1), _TOP_DEFAULT),
    Option(
        "--boolean",
        "Read QUERY as a Boolean query with AND, OR and NOT, and list all its matches.",
        bool,
    ),
    Option(
        "--judgements FILE",
        "Score the results of --queries against these relevance judgements (qrels).",
        INPUT,
    ),
    Option("--split NAME", "The split of a BEIR folder to evaluate on.", str, beir.TEST),
    Option("--add FILE", "Add these documents to a saved index, with no training.", INPUT),
    Option("--encoder FILE", "Use this saved text encoder instead of training one.", INPUT),
    Option(
        "--save-model FILE",
        "Save the index to this file, which later searches take as DOCS.",
        options.OUTPUT,
    ),
    options.JSON,
    Option("--ids", "Each line of DOCS and --queries is an id, a tab and the text.", bool),
    corpora.FIELD,
    Option("--id-field NAME", "The table column or JSON key that holds each document's id."),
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
    """Find the documents that best match a query. Put quotes around a QUERY of several words.

    DOCS is a file with a document on each line, a folder with one in each file, JSON Lines or a
    table, or a saved index, LSA or Doc2Vec model. A folder in BEIR's layout needs no QUERY: its
    own queries and judgements then measure the method.

    With --ids, a header may put the ids in any column, and the text is the column "text" or the
    only other one. Queries in a table have the same fields as the documents. Those in any other
    file are plain lines, and --ids reads a .tsv file as ids and texts. A field that holds a list of
    tokens is joined by spaces, and then split as the queries are.

    \b
    fastlm search notes/ "boundary layer"
    fastlm search docs.tsv --ids --queries queries.tsv --method lsa > run.txt
    fastlm search reviews.csv "battery life" --field review --id-field id
    fastlm search docs.txt --method hybrid --save-model index.fastlm
    fastlm search index.fastlm --add more.txt --save-model index.fastlm
    """
    kind = container_kind(args.docs)
    _check_combination(args, kind)
    if args.save_model is not None:
        check_outputs([args.save_model], [] if args.add else [args.docs])
        require_fastlm_name(args.save_model)
    asked, grades = _read_queries_and_grades(args)
    model = _index(args) if kind is None else _load(args, kind)
    if args.add is not None:
        _add(model, args)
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
    has_queries = args.queries or _uses_own_queries(args)
    is_judged = args.judgements or _beir_folder(args)
    has_result = has_query or has_queries or args.save_model
    reads_text = not kind or args.queries or args.add
    is_semantic = args.method in _SEMANTIC_METHODS
    files = [args.docs, args.queries, args.judgements, args.add]
    for is_mistake, message in [
        (has_query and args.queries, "Give either a QUERY or --queries"),
        (args.add and not kind, "--add goes with a saved index"),
        (args.add and not has_result, "Give --save-model, to keep the added documents"),
        (not has_result, "Give a QUERY or --queries"),
        (args.encoder and kind, "--encoder cannot apply to a saved index"),
        (args.encoder and not is_semantic, "--encoder goes with --method semantic or hybrid"),
        (args.split and not _beir_folder(args), "--split goes with the queries of a BEIR folder"),
        (args.ids and args.field and not args.id_field, "With --field, name the ids by --id-field"),
        (args.field and not reads_text, "--field cannot apply to a saved index"),
        (args.boolean and not has_query, "--boolean goes with a QUERY"),
        (args.boolean and {args.method, kind} & {*_DENSE_MODELS}, "LSA and Doc2Vec lack --boolean"),
        (args.judgements and not has_queries, "--judgements goes with --queries"),
        (args.columns and not args.judgements, "--columns goes with --judgements"),
        (args.trec_eval and not is_judged, "--trec-eval goes with --judgements"),
        (files.count(STDIN) > 1, "Only one file can be stdin"),
    ]:
        if is_mistake:
            raise click.UsageError(message)


def _uses_own_queries(args: Arguments) -> bool:
    has_task = args.query is not None or args.queries or args.save_model
    return not has_task and beir.is_beir(args.docs)


def _beir_folder(args: Arguments) -> str | None:
    """Return the folder in BEIR's layout that gives the queries, if any does."""
    if _uses_own_queries(args):
        return str(args.docs)
    return args.queries if beir.is_beir(args.queries) else None


def _read_queries_and_grades(args: Arguments) -> tuple[Collection | None, Any]:
    """Read any queries, and any judgements of them."""
    asked = grades = None
    if folder := _beir_folder(args):
        read = fastlm.evaluate.beir.read_judged_queries
        asked, grades = read(folder, args.split or beir.TEST, args.encoding)
    elif args.queries is not None:
        asked = _read_queries(args)
    if args.judgements not in (None, folder):
        read_grades = fastlm.evaluate.read_grades
        grades = read_grades(args.judgements, encoding=args.encoding, columns=args.columns)
    return asked, grades


def _read_queries(args: Arguments) -> Collection:
    """Plain queries, or those after their ids, may go with documents in records."""
    path = args.queries
    has_fields = has_record_suffix(path) if args.ids else is_table(path, args.encoding)
    fields = (args.field, args.id_field) if has_fields else ()
    return read_collection(path, bool(args.ids), args.encoding, *fields)


def _read_documents(path: str, args: Arguments) -> Collection:
    return read_collection(path, bool(args.ids), args.encoding, args.field, args.id_field)


def _index(args: Arguments) -> Any:
    settings = {"stemmer": InvertedIndex.stemmer} | args.settings
    method = settings.pop("method", InvertedIndex.method)
    options.check_method(method, settings, _METHODS)
    if method in _DENSE_MODELS:
        model = getattr(fastlm, _DENSE_MODELS[method])(**settings)
    elif method in _SEMANTIC_METHODS:
        model = fastlm.SemanticIndex(method=method, **_for_one_query(args) | settings)
    else:
        model = InvertedIndex(method=method, **settings)
    collection = _read_documents(args.docs, args)
    keywords = {_ids_keyword(model): collection.ids, "texts": collection.texts}
    if args.encoder is not None:
        options.refuse(args.reading.keys() - {"progress"}, "the encoder has its own phrases")
        encoder = fastlm.TextEncoder.load(args.encoder)
        return model.fit(collection.texts, **keywords, encoder=encoder, progress=args.progress)
    reading = corpora.corpus_keywords(args.reading) | take(settings, "workers")
    corpus = fastlm.Corpus(collection.texts, tokenizer=model._wanted_tokenizer, **reading)
    return model.fit(corpus, **keywords, progress=args.progress)


def _for_one_query(args: Arguments) -> dict[str, bool]:
    """One exact search takes less time than building an index of the vectors, or opening it."""
    return {"exact": True} if args.query is not None and args.save_model is None else {}


def _ids_keyword(model: Any) -> str:
    return "tags" if model.kind == "doc2vec" else "ids"


def _load(args: Arguments, kind: str) -> Any:
    """Open a saved model. Only the settings of ranking may differ from those it was made with."""
    path = args.docs
    settings = args.settings
    if kind not in _SAVED_METHODS:
        advice = ": give it as --encoder" if kind == "encoder" else ": give the documents"
        raise fastlm.InputError(
            f"{path} holds a saved {kind}, not an index, LSA or Doc2Vec{advice}"
        )
    reason = f"{path} keeps the phrases that it was made with"
    options.refuse(args.reading.keys() - {"progress"}, reason)
    is_index = kind not in _DENSE_MODELS
    # What is saved again is read whole, and so has its checksums verified.
    model = fastlm.load(path, mmap=is_index and args.save_model is None)
    model.set_params(workers=settings.pop("workers", -1))
    method = settings.pop("method", getattr(model, "method", kind))
    if method not in _SAVED_METHODS[kind]:
        raise click.UsageError(f"{path} holds a saved {kind}, which cannot search by {method}")
    options.check_method(method, settings, _METHODS)
    if method in _SEMANTIC_METHODS:
        model.set_params(**_for_one_query(args))
    if is_index:
        model.set_params(method=method, **take(settings, *_OF_RANKING))
    as_fitted = {"tokenizer": model._lexicon.tokenizer.name, "stemmer": model._lexicon.stemmer}
    for name, value in settings.items():
        if value not in (getattr(model, name), as_fitted.get(name)):
            raise click.UsageError(f"{path} was made with another `{name}`: leave it as it was")
    return model


def _add(model: Any, args: Arguments) -> None:
    """Documents without ids of their own are numbered on, after those that the model has."""
    added = _read_documents(args.add, args)
    store = model._doc_store
    ids: list[Any] | None = added.ids
    if added.is_numbered:
        ids = None if store.ids is None else [str(store.size + int(line)) for line in added.ids]
    if ids and store.ids and isinstance(store.ids[0], int) and all(map(str.isdecimal, ids)):
        ids = list(map(int, ids))
    keywords = {_ids_keyword(model): ids, "texts": added.texts}
    model.add(added.texts, **keywords, progress=args.progress)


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
