import gzip
import json

import pytest

import fastlm
from fastlm import evaluate

DOCUMENTS = [
    {"_id": "d7", "title": "Elk", "text": "They graze.", "metadata": {}},
    {"_id": "d3", "title": "", "text": "Tea and buns.", "metadata": {"url": "x"}},
]
QUERIES = [{"_id": "1", "text": "elk"}, {"_id": "2", "text": "tea"}, {"_id": "3", "text": "buns"}]


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "animals"
    (folder / "qrels").mkdir(parents=True)
    for name, records in (("corpus", DOCUMENTS), ("queries", QUERIES)):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
    header = "query-id\tcorpus-id\tscore\n"
    (folder / "qrels/test.tsv").write_text(header + "1\td7\t2\n2\td7\t1\n")
    (folder / "qrels/dev.tsv").write_text(header + "3\td3\t1\n")
    return folder


def test_a_folder_opens_as_it_is(folder):
    corpus = folder / "corpus.jsonl"
    corpus.with_suffix(".jsonl.gz").write_bytes(gzip.compress(corpus.read_bytes()))
    corpus.unlink()
    documents, queries, grades = evaluate.read_beir(folder)
    assert documents[:2] == (["d7", "d3"], ["Elk They graze.", "Tea and buns."])
    assert queries[:2] == (["1", "2"], ["elk", "tea"])
    assert grades == {"1": {"d7": 2}, "2": {"d7": 1}}
    assert evaluate.read_beir(folder, split="dev")[1].ids == ["3"]
    found = fastlm.InvertedIndex().fit(folder).search_batch(queries.texts)
    assert evaluate.evaluate_run(dict(zip("12", found, strict=True)), folder).ndcg_at_k == 0.5


def test_what_is_missing_is_named(folder):
    with pytest.raises(fastlm.InputError, match=r"qrels/train\.tsv: set `split` to dev or test"):
        evaluate.read_beir(folder, split="train")
    with pytest.raises(fastlm.InputError, match=r"no corpus\.jsonl"):
        evaluate.read_beir(folder / "qrels")


def test_on_the_command_line(cli, folder):
    assert cli("search", folder, "elk").out.startswith("d7 ")
    cli("search", folder, "--save-model", "index.fastlm")
    files = folder / "corpus.jsonl", "--queries", folder / "queries.jsonl"
    for arguments, ndcg in [
        ((folder,), 0.5),
        ((folder, "--split", "dev", "--trec-eval"), 1),
        (("index.fastlm", "--queries", folder), 0.5),
        ((*files, "--judgements", folder / "qrels/test.tsv"), 0.5),
    ]:
        assert json.loads(cli("search", *arguments, "--json").out)["ndcg_at_k"] == ndcg
    assert "--split goes with" in cli("search", folder, "elk", "--split", "dev").refusal()
