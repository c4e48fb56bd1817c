import pickle
from collections import Counter
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm import FastlmError, NGram
from fastlm.io.container import open_container, write_container

pytestmark = pytest.mark.filterwarnings("ignore:the text is too small")

TEXT = ["the cat sat", "the cat ran", "a dog sat"]
SAVED = Path(__file__).parents[1] / "files" / "v1" / "ngram.fastlm"


@pytest.mark.parametrize(
    "text",
    [
        ["", TEXT[0], " \t", "", *TEXT[1:], ""],
        [f"<s> {line} </s>" for line in [*TEXT, ""]],
        [f"{line} </s>" for line in TEXT],
    ],
)
def test_blank_lines_and_explicit_boundaries_change_nothing(text):
    clean, other = NGram(max_vocab=4).fit(TEXT), NGram(max_vocab=4).fit(text)
    assert other.next_words("<s> the", None) == clean.next_words("<s> the", None)
    assert other.evaluate(text) == clean.evaluate(TEXT)


@pytest.mark.parametrize("line", ["<s> a </s> <s> b </s>", "<s> <s> a", "a <s>"])
def test_boundaries_inside_a_line_are_refused_and_leave_the_model_as_it_was(line):
    model = NGram().fit(TEXT)
    before = model.perplexity(TEXT)
    with pytest.raises(FastlmError, match=r"line 3 of the text has </?s> inside"):
        model.fit(["a b", "", line])
    assert model.perplexity(TEXT) == before


def test_marks_do_not_become_words():
    lines = ["<s> A <unk> b. </s>", "", "<s> b </s>"]
    assert NGram(tokenizer="words", smoothing="mle").fit(lines).vocabulary.words == ["b", "a"]
    with pytest.raises(FastlmError, match="remove them"):
        NGram(tokenizer="characters", smoothing="mle").fit(lines)


def test_literal_and_rare_words_are_the_unknown_word():
    literal = NGram().fit(["the cat sat", "the cat <unk>", "<unk> <unk> sat"])
    rare = NGram(min_count=2).fit(TEXT)
    assert literal.vocabulary.words == rare.vocabulary.words == ["the", "cat", "sat"]
    score = literal.evaluate(["the <unk> new sat"])
    assert score == rare.evaluate(["the dog dog sat"])
    assert (score.unknown_rate, score.words, score.sentences) == (0.5, 4, 1)
    known = [("the", "<s>"), ("sat", "x x"), ("</s>", "x sat")]
    product = np.prod([literal.probability(*pair) for pair in known])
    assert score.known_perplexity == pytest.approx(product ** (-1 / 3))


def test_scores_keep_their_lines_across_blocks(prose, monkeypatch):
    model = NGram(order=4).fit(prose)
    lines = [[], [], *prose[:9], [], ["<s>", "</s>"], ["<s>", *prose[9], "</s>"], []]
    whole, totals = model.score_sentences(lines), astuple(model.evaluate(lines))
    blank = np.log10(model.probability("</s>", "<s>"))
    np.testing.assert_allclose(whole[[0, 1, 11, 12, 14]], blank)
    monkeypatch.setattr("fastlm.text.batches._BATCH_CHARACTERS", 100)
    for step in (1, 2, 7, 1000):
        monkeypatch.setattr("fastlm.models.ngram.scores._TOKENS_AT_ONCE", step)
        for source in (lines, fastlm.Corpus(lines)):
            np.testing.assert_allclose(model.score_sentences(source), whole, 1e-14)
            np.testing.assert_allclose(astuple(model.evaluate(source)), totals, 1e-13)
        for source in (bad := [*lines, ["w1", "<s>", "w1"]], fastlm.Corpus(bad)):
            with pytest.raises(FastlmError, match="line 16 of the text has <s>"):
                model.perplexity(source)


@pytest.mark.parametrize("smoothing", ["kneser-ney", "add-k", "mle"])
def test_single_words_agree_with_sentences_and_rankings(prose, smoothing):
    model = NGram(order=4, smoothing=smoothing).fit(prose[:300])
    sentence = [word for line in prose[280:320] for word in line]  # longer than one batch
    tokens = ["<s>", *sentence, "</s>"]
    each = [model.probability(word, tokens[:i]) for i, word in enumerate(tokens) if i]
    with np.errstate(divide="ignore"):
        assert model.score_sentences([sentence])[0] == pytest.approx(np.log10(each).sum())
    for end in range(40):
        context = tokens[max(0, end - 3) : end]
        ranked = model.next_words(context, None)
        assert sum(probability for _, probability in ranked) == pytest.approx(1)
        assert model.next_words(context, 3) == ranked[:3]
        assert model.probability(ranked[-1][0], context) == pytest.approx(ranked[-1][1])


def test_a_huge_token_is_an_unknown_word():
    first, second = NGram().fit(TEXT).score_sentences(["the " + "A" * 1_200_000, "the zebra"])
    assert first == second


def test_a_changed_setting_is_refused_after_scoring_too():
    model = NGram().fit(TEXT)
    model.perplexity(TEXT)
    model.order = 2
    with pytest.raises(FastlmError, match="`order` was 3"):
        model.perplexity(TEXT)
    assert model.fit(TEXT).perplexity(TEXT) == NGram(order=2).fit(TEXT).perplexity(TEXT)


def test_contexts_are_split_like_the_training_text():
    model = NGram(tokenizer="words", smoothing="mle").fit(TEXT)
    assert model.probability("Cat", "<s> The") == 1
    assert model.next_words("<s>", 1) == [("the", pytest.approx(2 / 3))]
    assert model.probability("<s>") == 0


def test_integer_tokens_are_keys(tmp_path):
    model = NGram(order=2).fit(np.array([[500, 1, 0], [500, 1, 7]]))
    assert model.next_words([500], 1)[0][0] == 1
    model.save_arpa(tmp_path / "m.arpa")
    back = NGram.load_arpa(tmp_path / "m.arpa")
    assert back.probability(1, [500]) == pytest.approx(model.probability(1, "500"), rel=1e-6)


def test_samples_follow_the_model_and_the_seed():
    model = NGram(smoothing="mle").fit(["a b"] * 3 + ["a c d"])
    drawn = Counter(map(" ".join, model.sample(400)))
    assert drawn.keys() == {"a b", "a c d"} and 265 < drawn["a b"] < 335
    assert model.sample(20, seed=5) == model.sample(20, seed=5) != model.sample(20, seed=6)
    assert model.sample(prefix="a c") == [["d"]]
    assert model.sample(max_words=1) == [["a"]]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: NGram(order=7), "`order`"),
        (lambda: NGram(memory="much"), "`memory`"),
        (lambda: NGram(temp_dir="no such folder"), "`temp_dir`"),
        (lambda: NGram(smoothing="katz"), "`smoothing`"),
        (lambda: NGram(k=0.1), "`k` needs add-k"),
        (lambda: NGram(smoothing="add-k", k=-1), "`k`"),
        (lambda: NGram().fit(["", " "]), "empty"),
        (lambda: NGram().fit(["<s> </s>"]), "empty"),
        (lambda: NGram(min_count=9).fit(TEXT), "`min_count`"),
        (lambda: NGram().perplexity(TEXT), "not fitted"),
        (lambda: NGram().probability("a"), "not fitted"),
        (lambda: NGram().fit(TEXT).perplexity([""]), "empty"),
        (lambda: NGram().fit(TEXT).probability(["a"]), "a word is"),
        (lambda: NGram().fit(TEXT).next_words(3), "a context is"),
        (lambda: NGram().fit(TEXT).next_words("a </s> b"), "one sentence"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(FastlmError, match=message):
        mistake()


@pytest.mark.parametrize("smoothing", ["kneser-ney", "add-k", "mle"])
def test_saving_and_pickling_keep_every_score(tmp_path, smoothing):
    model, test = NGram(order=6, smoothing=smoothing).fit(TEXT), [*TEXT, "dog the new"]
    model.save(tmp_path / "m.fastlm")
    for back in (fastlm.load(tmp_path / "m.fastlm"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(back.score_sentences(test), model.score_sentences(test))
        assert (back.discounts, back.smoothing) == (model.discounts, smoothing)


def test_a_file_of_format_1_opens():
    model = fastlm.load(SAVED)  # order 2, from "a b" and "a"
    assert (model.vocabulary.words, model.ngram_counts) == (["a", "b"], [5, 4])
    assert model.probability("a") == pytest.approx(0.5 / 4 + 0.5 / 4)
    assert model.probability("b", "a") == pytest.approx(0.5 / 2 + 0.5 * 0.25)
    assert model.probability("new", "a") == pytest.approx(0.5 * 0.125)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("keys_1", lambda keys: keys + 1),
        ("keys_2", lambda keys: keys[::-1]),
        ("keys_2", lambda keys: keys + 25),
        ("keys_2", lambda keys: keys - 25),
        ("logs_2", lambda logs: logs[1:]),
        ("logs_2", lambda logs: -logs),
        ("backoffs_1", lambda backoffs: backoffs * np.nan),
    ],
)
def test_impossible_arrays_are_refused(tmp_path, name, change):
    with open_container(SAVED) as contents:
        contents.arrays[name] = change(contents.arrays[name])
    write_container(tmp_path / "bad.fastlm", contents)
    with pytest.raises(FastlmError, match="damaged"):
        fastlm.load(tmp_path / "bad.fastlm")


def test_arpa_refuses_phrases(tmp_path):
    model = NGram().fit(fastlm.Phrases(min_count=2, scoring="npmi").fit_transform(TEXT))
    with pytest.raises(FastlmError, match="cannot keep the `phrases`"):
        model.save_arpa(tmp_path / "model.arpa")
    assert not list(tmp_path.iterdir())


def test_arpa_of_a_custom_tokenizer_needs_its_function(tmp_path):
    def split(text):
        return text.split("|")

    model = NGram(tokenizer=split).fit(["a|b", "b|a|a"])
    model.save_arpa(path := tmp_path / "model.arpa")
    back = NGram.load_arpa(path, tokenizer=split)
    assert back.perplexity(["a|b"]) == pytest.approx(model.perplexity(["a|b"]))
    with pytest.raises(FastlmError, match="pass the function"):
        NGram.load_arpa(path).perplexity(["a|b"])


def test_the_perplexity_of_a_list_of_file_names_is_refused(tmp_path):
    model = fastlm.NGram(smoothing="add-k").fit(["the cat sat"])
    path = tmp_path / "test.txt"
    path.write_text("the cat sat\n")
    with pytest.raises(fastlm.InputError, match="name files"):
        model.perplexity([str(path)])
