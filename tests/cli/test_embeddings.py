import json
import lzma
from pathlib import Path

import pytest

import fastlm
from fastlm import WordVectors

each_model = pytest.mark.parametrize("model", ["skipgram", "cbow", "glove"])
SMALL = ("--vector-size", 8, "--workers", 1)


@each_model
def test_train_and_ask(cli, corpus_file, model):
    one_line = corpus_file.read_bytes().replace(b"\n", b" ")
    Path("corpus.txt.xz").write_bytes(lzma.compress(one_line))
    run = cli("train", model, "corpus.txt.xz", "-o", "v.txt", *SMALL, "--epochs", 30)
    assert (run.code, run.out) == (0, "") and "40 words x 8" in run.err
    assert Path("v.txt").read_text().startswith("40 8\n")
    assert cli("similar", "v.txt", "c3").out.startswith("c")


def test_options_are_the_librarys_settings(cli, corpus_file):
    options = "--classic --objective hierarchical --window 2 --fixed-window --sample 0 --seed 9"
    cli("train", "skipgram", corpus_file, "-o", "v", "--binary", *SMALL, *options.split())
    settings = {"objective": "hierarchical", "window": 2, "fixed_window": True, "sample": 0}
    model = fastlm.Word2Vec.classic(architecture="skipgram", vector_size=8, workers=1, seed=9)
    expected = model.set_params(**settings).fit(corpus_file).vectors
    assert (WordVectors.load("v", binary=True).matrix == expected.matrix).all()


def test_json_gives_the_history(cli, corpus_file):
    run = cli("train", "cbow", corpus_file, corpus_file, "-o", "v.txt", "--epochs", 2, "--json")
    assert [epoch["tokens"] for epoch in json.loads(run.out)["history"]] == [36_000, 36_000]


@each_model
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.txt -o v", "missing.txt: No such file"),
        ("corpus.txt", "Give -o"),
        ("missing.txt -o no/v", "no/v: No such file"),
        ("corpus.txt -o corpus.txt", "written over"),
        ("corpus.txt -o v --save-model v", "written over"),
        ("corpus.txt -o v --checkpoint corpus.txt", "written over"),
        ("corpus.txt -o v --window 0", "--window must be at least 1"),
        ("corpus.txt -o v --window wide", "--window"),
        ("corpus.txt -o v --min-count 9999", "--min-count is 9,999"),
        ("corpus.txt -o v --learning-rate 50", "Lower --learning-rate"),
        ("corpus.txt -o v --encoding klingon", "--encoding"),
        ("corpus.txt -o v --temp-dir no", "--temp-dir"),
        ("corpus.txt -o v --resume --checkpoint c --freeze f", "--freeze"),
        ("corpus.txt -o v --resume", "--checkpoint"),
        ("corpus.txt -o v --update corpus.txt", "give vectors as --pretrained"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(cli, corpus_file, model, arguments, message):
    assert message in cli("train", model, *arguments.split()).refusal()
    assert list(Path().iterdir()) == [Path("corpus.txt")]


@each_model
def test_resume_finishes_a_checkpoint(cli, corpus_file, model, monkeypatch):
    train = ("train", model, corpus_file, *SMALL, "--tokenizer", "words", "--stop-words", "english")
    cli(*train, "-o", "unbroken.txt")
    save = fastlm.text.model.TextModel.save

    def save_and_stop(self, path):
        save(self, path)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(fastlm.text.model.TextModel, "save", save_and_stop)
        assert cli(*train, "-o", "v.txt", "--checkpoint", "c").code == 130
    assert len(fastlm.load("c").history) == 1 and not Path("v.txt").exists()
    again = (*train, "-o", "v.txt", "--checkpoint", "c", "--resume")
    assert "another --window" in cli(*again, "--window", 2).refusal()
    assert cli(*again).code == 0
    assert Path("v.txt").read_bytes() == Path("unbroken.txt").read_bytes()


@each_model
def test_update_reads_new_text_as_the_model_was_taught_to(cli, corpus_file, model):
    cli("train", model, corpus_file, "--save-model", "m", "--tokenizer", "words", *SMALL)
    Path("more.txt").write_text("A1, Yak!\n" * 9)
    assert cli("train", model, "more.txt", "--update", "m", "--save-model", "m").code == 0
    assert fastlm.load("m").vectors.words[40:] == ["yak"]
    assert "written over" in cli("train", model, "more.txt", "--update", "m", "-o", "m").refusal()


def test_a_word_that_cannot_be_written_is_refused_before_training(cli):
    Path("c.jsonl").write_text('{"t": ["red fox", "elk"]}\n' * 9)
    run = cli("train", "cbow", "c.jsonl", "--field", "t", "-o", "v", "--checkpoint", "c")
    assert "--replace-spaces" in run.refusal() and not Path("c").exists()


def test_pretrained_and_frozen_words(cli, corpus_file):
    Path("start.txt").write_text("a1 0.5 0.25\nb1 0.5 -0.5\n")
    Path("keep.txt").write_bytes(b"\xef\xbb\xbfa1\r\n\r\n")
    cli(
        "train", "cbow", corpus_file, "-o", "v", "--pretrained", "start.txt", "--freeze", "keep.txt"
    )
    assert "\na1 0.5 0.25\n" in Path("v").read_text()


def test_glove_takes_saved_counts(cli, corpus_file):
    fastlm.Cooccurrence(window=2).fit(corpus_file).save("counts")
    cli("train", "glove", "counts", "-o", "a", *SMALL)
    cli("train", "glove", corpus_file, "-o", "b", "--window", 2, "--memory", "8kB", *SMALL)
    assert Path("a").read_bytes() == Path("b").read_bytes()
