"""Reads a test collection in BEIR's layout."""

from fastlm._base.errors import InputError
from fastlm.formats.beir import TEST, judgements_file, records_file
from fastlm.formats.trec import read_grades
from fastlm.io.files import PathLike, display_name
from fastlm.models.counts.collection import Collection, read_collection

Grades = dict[str, dict[str, float]]


def read_beir(
    folder: PathLike, *, split: str = TEST, encoding: str = "utf-8"
) -> tuple[Collection, Collection, Grades]:
    """Read a folder with corpus.jsonl, queries.jsonl and qrels/test.tsv.

    Args:
        folder: the collection, as BEIR distributes it. Its files may be compressed.
        split: which file of qrels/ to read: test, dev or train.
        encoding: the encoding of the files.

    Returns:
        The documents, the queries that the split judges, and each query's {document: grade}. The
        first two have the lists `ids` and `texts`. A document's text starts with its title.

    Raises:
        InputError: if a file is missing or malformed, or no query is judged.
    """
    corpus = records_file(folder, "corpus")
    queries, grades = read_judged_queries(folder, split, encoding)
    return read_collection(corpus, False, encoding), queries, grades


def read_judged_queries(folder: PathLike, split: str, encoding: str) -> tuple[Collection, Grades]:
    """One file has the queries of all splits."""
    queries = read_collection(records_file(folder, "queries"), False, encoding)
    file = judgements_file(folder, split)
    grades = read_grades(file, encoding=encoding)
    judged = {id: text for id, text in zip(queries.ids, queries.texts, strict=True) if id in grades}
    if not judged:
        raise InputError(f"{display_name(file)} judges none of the queries in queries.jsonl")
    return Collection(list(judged), list(judged.values())), grades
