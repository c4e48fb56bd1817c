"""The command line, and gensim's interface."""

import json
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm.compat import Doc2Vec, TaggedDocument, TaggedLineDocument


@pytest.fixture
def lines(documents, tmp_path):
    path = tmp_path / "lines.txt"
    path.write_text("".join(" ".join(text) + "\n" for text in [*documents, [], ["a1"]]))
    return path


def test_train_writes_a_row_for_each_line(cli, lines):
    run = cli("train", "doc2vec", lines, "-o", "d.txt", "--workers", 1, "--epochs", 2, "--json")
    assert json.loads(run.out)["documents"] == 202
    expected = fastlm.Doc2Vec(workers=1, epochs=2).fit(lines).document_vectors
    assert (fastlm.WordVectors.load("d.txt").matrix == expected.matrix).all()


def test_train_takes_tags_resumes_and_updates(cli, lines):
    Path("tags").write_bytes(b"\xef\xbb\xbf" + b"ox\tall\r\nred elk\t all\r\n" * 101)
    common = "train", "doc2vec", lines, "--tags", "tags", "--checkpoint", "run"
    assert "red elk" in cli(*common, "-o", "d.txt").refusal() and not Path("run").exists()
    assert "written over" in cli(*common, "-o", "tags").refusal()
    assert "one machine" in cli(*common, "-o", "d.txt", "--scheduler", "none").refusal()
    assert cli(*common, "-o", "d.fastlm", "--epochs", 1, "--classic").code == 0
    assert cli(*common, "-o", "d.fastlm", "--epochs", 2, "--resume").code == 0
    assert "3 documents" in cli(*common, "-o", "d.fastlm", "--update", "run").err
    assert fastlm.load("d.fastlm").words == ["ox", "all", "red elk"]
    assert len(fastlm.load("run").history) == 4


def test_search_finds_a_line_and_saves_its_model(cli, lines, documents):
    query = " ".join(documents[6])
    run = cli("search", lines, query, "--method", "doc2vec", "--save-model", "m", "--json")
    hits = json.loads(run.out)
    assert (hits[0]["id"], hits[0]["text"]) == ("7", query)
    assert json.loads(cli("search", "m", query, "--json").out) == hits
    Path("queries").write_text(f"{query}\nunknown\n")
    assert cli("search", "m", "--queries", "queries", "--top", 1).out.startswith("1 Q0 7 1 ")
    assert "Doc2Vec" in cli("search", "m", "a1", "--boolean").refusal()
    assert "cannot search" in cli("search", "m", "a1", "--method", "lsa").refusal()
    assert "--min-df" in cli("search", lines, "a1", "--method", "doc2vec", "--min-df", 2).refusal()


def test_the_usual_gensim_script(documents, tmp_path):
    tagged = [TaggedDocument(text, [i]) for i, text in enumerate(documents)][::-1]
    model = Doc2Vec(vector_size=32, dm=0, epochs=40, workers=1)
    model.build_vocab(tagged)
    model.train(tagged, total_examples=model.corpus_count, epochs=model.epochs)
    assert model.dv.index_to_key == list(range(200)) and (model[5] == model.dv.vectors[5]).all()
    vector = model.infer_vector(documents[5])
    assert model.dv.most_similar([vector])[0][0] == 5
    assert not np.allclose(model.infer_vector(documents[5], alpha=0.001), vector)
    model.save(tmp_path / "model")
    again = Doc2Vec.load(tmp_path / "model")
    assert again.dbow and (again.infer_vector(documents[5]) == vector).all()

    more = [TaggedDocument(documents[0], ["new"])]
    with pytest.raises(fastlm.UnknownWordError, match="build_vocab"):
        model.train(more)
    model.build_vocab(more, update=True)
    model.train(more)
    assert model.dv["new"].any() and (model.dv[5] == again.dv[5]).all()


def test_each_way_to_give_lines_trains_the_same(lines):
    with lines.open() as file:
        sources = [TaggedLineDocument(lines), TaggedLineDocument(file)]
        models = [Doc2Vec(source, workers=1, epochs=2) for source in [*sources, iter(sources[0])]]
    expected = Doc2Vec(corpus_file=lines, workers=1, epochs=2).dv.vectors
    assert len(expected) == 202 and all((model.dv.vectors == expected).all() for model in models)


@pytest.mark.parametrize("given", [{"dm_concat": 1}, {"dv_mapfile": "x"}, {"documents": [["a1"]]}])
def test_what_the_adapter_cannot_do_is_refused(given):
    with pytest.raises(fastlm.FastlmError, match=r"does not support|TaggedDocument"):
        Doc2Vec(**given)


def test_commands_say_that_a_saved_model_gives_words_unless_asked_for_documents(cli, lines):
    Path("tags").write_text("".join(f"d{number}\n" for number in range(202)) + "\n\n")
    saving = ["--tags", "tags", "--save-model", "model", "--epochs", 2]
    assert cli("train", "doc2vec", lines, *saving).code == 0
    assert "--documents" in cli("similar", "model", "a1").err
    hits = json.loads(cli("similar", "model", "d0", "--documents", "--json").out)
    assert [(hit["word"], hit["score"]) for hit in hits] == (
        fastlm.load("model").document_vectors.most_similar("d0")
    )
    assert "Doc2Vec" in cli("similar", lines, "a1", "--documents").refusal()


def test_words_and_tags_are_written_to_one_file_as_by_gensim(documents, tmp_path):
    tagged = [TaggedDocument(words, [number]) for number, words in enumerate(documents)]
    model = Doc2Vec(tagged, vector_size=8, epochs=1)
    model.save_word2vec_format(tmp_path / "both.txt", doctag_vec=True)
    both = fastlm.WordVectors.load(tmp_path / "both.txt")
    assert (both["*dt_7"] == model.dv[7]).all() and (both["a1"] == model.wv["a1"]).all()
