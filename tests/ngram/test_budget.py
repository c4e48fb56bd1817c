"""No result depends on the threads or the budget, and a mapped model is as good as any."""

import _thread
import os
import pickle
import signal
import threading
import tracemalloc

import numpy as np
import pytest

import fastlm
from fastlm import FastlmError, NGram
from fastlm._base import spill
from fastlm._base.pages import is_mapped, release_pages
from fastlm.io.container import open_container, write_container
from fastlm.models.ngram import external_sort

pytestmark = pytest.mark.filterwarnings("ignore:the text is too small")


def arrays(model):
    return [array.tobytes() for table in model._trie.tables for array in table], model.discounts


@pytest.fixture(scope="module")
def texts(prose):
    return {
        "prose": [*prose, [], ["<s>", "w1", "</s>"]],
        "one line": [[word for line in prose for word in line]],
        "one word": [["a"] * 3000],
        "one context": [["a", f"w{n}"] for n in range(1500)],
        "short lines": [[f"w{n % 700}"] for n in range(2000)],
    }


@pytest.mark.parametrize("name", ["prose", "one line", "one word", "one context", "short lines"])
@pytest.mark.parametrize(("smoothing", "order"), [("kneser-ney", 6), ("add-k", 3), ("mle", 1)])
def test_the_same_bits_from_files_and_threads(texts, tmp_path, monkeypatch, name, smoothing, order):
    settings, corpus = {"order": order, "smoothing": smoothing}, fastlm.Corpus(texts[name])
    whole = NGram(**settings, workers=1).fit(corpus)
    monkeypatch.setattr(external_sort, "_LARGEST_BLOCK", 300)
    monkeypatch.setattr(external_sort, "_BLOCK_BYTES", 1)
    for memory in ("4kB", None):
        model = NGram(**settings, workers=3, memory=memory, temp_dir=tmp_path).fit(corpus)
        assert arrays(model) == arrays(whole)
    assert not list(tmp_path.iterdir())


def test_a_model_past_its_budget_stays_in_files(prose, tmp_path, monkeypatch):
    monkeypatch.delattr(os, "preadv", raising=False)  # as on Windows
    model, plain = NGram(memory="16kB").fit(prose), NGram().fit(prose)
    assert is_mapped(model._trie.tables[2].log_probs) and not is_mapped(
        plain._trie.tables[2].log_probs
    )
    model.save(tmp_path / "m.fastlm")
    for same in (model, fastlm.load(tmp_path / "m.fastlm"), pickle.loads(pickle.dumps(model))):
        assert same.evaluate(prose) == plain.evaluate(prose) and same.memory == "16kB"


def test_counting_keeps_to_its_budget():
    corpus = fastlm.Corpus(np.random.default_rng(0).zipf(1.3, (10_000, 30)) % 2000)
    tracemalloc.start()
    model = NGram(order=4, memory="4MB", workers=8).fit(corpus)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 << 20 < 16 * sum(model.ngram_counts)


def test_ctrl_c_leaves_no_thread_or_open_file(prose, monkeypatch):
    opened, reply, open_file = [], external_sort.ExternalSort.reply, spill.TemporaryFile
    once = iter([_thread.interrupt_main])

    def interrupted(*arguments):
        next(once, int)()
        reply(*arguments)

    def noted(dir):
        opened.append(open_file(dir=dir))
        return opened[-1]

    monkeypatch.setattr(external_sort, "_BLOCK_BYTES", 1)
    monkeypatch.setattr(spill, "TemporaryFile", noted)
    monkeypatch.setattr(external_sort.ExternalSort, "reply", interrupted)
    model, threads = NGram(memory="16kB", workers=2), threading.active_count()
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(prose)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert not model._is_fitted and threading.active_count() == threads
    assert opened and all(file.closed for file in opened)


def test_a_mapped_model_answers_alike(prose, tmp_path):
    model = NGram(order=4).fit(prose[:400])
    model.save(tmp_path / "m.fastlm")
    mapped = NGram.load(tmp_path / "m.fastlm", mmap=True)
    assert is_mapped(mapped._trie.tables[3].keys)
    release_pages(mapped._trie.tables[3].keys)
    assert mapped.next_words("<s> w1") == model.next_words("<s> w1")
    assert mapped.evaluate(prose) == model.evaluate(prose)


def test_a_mapped_model_pickles_by_its_name(prose, tmp_path):
    NGram().fit(prose).save(path := tmp_path / "m.fastlm")
    mapped = fastlm.load(path, mmap=True)
    pickled = pickle.dumps(mapped)
    assert len(pickled) < 2000 and pickle.loads(pickled).evaluate(prose) == mapped.evaluate(prose)
    assert len(pickle.dumps(mapped.fit(prose[:99]))) > 2000
    mapped.save(path)
    with pytest.raises(FastlmError, match="has changed"):
        pickle.loads(pickled)


def test_a_mapped_file_without_indexes_builds_them_only_for_much_text(prose, tmp_path, monkeypatch):
    monkeypatch.setattr("fastlm.models.ngram.trie._KEYS_PER_SEARCH", 1)
    (model := NGram().fit(prose)).save(path := tmp_path / "m.fastlm")
    assert is_mapped(NGram.load(path, mmap=True)._trie.indexes[0].slots)
    with open_container(path) as contents:
        del contents.facts["index_shifts"]
    write_container(path, contents)
    mapped = NGram.load(path, mmap=True)
    assert mapped.evaluate(prose[:9]) == model.evaluate(prose[:9]) and not mapped._trie.is_indexed
    assert mapped.evaluate(prose * 3) == model.evaluate(prose * 3) and mapped._trie.is_indexed


def test_a_private_map_keeps_its_pages(tmp_path):
    np.zeros(9999).tofile(tmp_path / "zeros")
    (changed := np.memmap(tmp_path / "zeros", float, "c"))[:] = 1
    release_pages(changed)
    assert changed.all()


@pytest.mark.parametrize("name", ["keys_2", "keys_3", "logs_3", "backoffs_2", "slots_3"])
@pytest.mark.parametrize("bits", [12, 63])
def test_a_damaged_mapped_file_gives_an_answer_or_an_error(prose, tmp_path, name, bits):
    NGram().fit(prose).save(path := tmp_path / "m.fastlm")
    with open_container(path) as contents:
        good = contents.arrays[name].tobytes()
    bad = np.random.default_rng(0).integers(-(2**bits), 2**bits, len(good) // 8).tobytes()
    path.write_bytes(path.read_bytes().replace(good, bad))
    with pytest.raises(FastlmError, match="damaged"):
        NGram.load(path, mmap=True, verify=True)
    model = NGram.load(path, mmap=True)
    for use in (
        lambda: model.sample(3),
        lambda: model.evaluate(prose),
        lambda: model.next_words("w1 w2"),
        lambda: model.save_arpa(tmp_path / "m.arpa"),
    ):
        try:
            use()
        except FastlmError as error:
            assert "damaged" in str(error)


def test_another_kind_of_file_is_refused(tmp_path):
    fastlm.TfIdf().fit(["a b"]).save(tmp_path / "m.fastlm")
    with pytest.raises(FastlmError, match="no saved NGram"):
        NGram.load(tmp_path / "m.fastlm", mmap=True)


def test_the_loader_of_all_kinds_maps_those_that_can_be(prose, tmp_path):
    NGram().fit(prose).save(path := tmp_path / "m.fastlm")
    assert is_mapped(fastlm.load(path, mmap=True)._trie.tables[2].keys)
    fastlm.TfIdf().fit(["a b"]).save(other := tmp_path / "other.fastlm")
    with pytest.raises(FastlmError, match="`mmap` is for"):
        fastlm.load(other, mmap=True)
