import os
import pickle

import numpy as np
import pytest
import safetensors.numpy

import fastlm
from fastlm import FastlmError, Word2Vec
from fastlm.io import container
from fastlm.io.container import Contents, open_container, write_container


@pytest.fixture
def saved(tmp_path):
    Word2Vec(vector_size=2, min_count=1).fit(["ox elk"] * 9).save(tmp_path / "model")
    return tmp_path / "model"


def test_it_is_a_plain_safetensors_file_even_for_strided_arrays(tmp_path):
    rows = np.arange(12, dtype=np.float32).reshape(3, 4)[:, :2]
    write_container(tmp_path / "f", Contents("test", {"n": np.int64(1)}, {"rows": rows}))
    assert (safetensors.numpy.load_file(tmp_path / "f")["rows"] == rows).all()
    with open_container(tmp_path / "f", mapped=True) as contents:
        assert contents.facts == {"n": 1} and (contents.arrays["rows"] == rows).all()
        assert not contents.arrays["rows"].flags.writeable


@pytest.mark.parametrize("mapped", [False, True])
def test_numbers_of_every_width_come_back(tmp_path, mapped):
    arrays = {
        t: np.arange(-1, 4).astype(t)
        for t in ["i1", "u1", "i2", "u2", "f2", "i4", "u4", "f4", "i8", "u8", "f8"]
    }
    write_container(tmp_path / "f", Contents("test", {}, arrays))
    with open_container(tmp_path / "f", mapped=mapped) as contents:
        for found in (contents.arrays, safetensors.numpy.load_file(tmp_path / "f")):
            for name, array in arrays.items():
                np.testing.assert_array_equal(found[name], array, strict=True)


def test_a_load_reads_one_file_though_a_save_replaces_it_meanwhile(tmp_path, monkeypatch):
    path, parse = tmp_path / "vectors", container.json.loads
    fastlm.WordVectors(["a"], [[1]], tokenizer="words").save(path)

    def parse_while_saving(text):
        fastlm.WordVectors(["b", "c"], [[2], [3]]).save(path)
        return parse(text)

    monkeypatch.setattr(container.json, "loads", parse_while_saving)
    loaded = fastlm.WordVectors.load(path)
    assert (loaded.words, loaded.tokenizer.name) == (["a"], "words")


def test_its_mode_is_that_of_any_new_file(saved):
    saved.with_name("other").touch()
    assert os.stat(saved).st_mode == os.stat(saved.with_name("other")).st_mode


def test_a_file_cut_anywhere_is_refused(saved):
    data = saved.read_bytes()
    for size in range(0, len(data), 13):
        saved.write_bytes(data[:size])
        with pytest.raises(FastlmError):
            fastlm.load(saved)


def test_no_flipped_bit_changes_what_is_loaded(saved):
    data, good = saved.read_bytes(), fastlm.load(saved)
    for place in range(len(data)):
        damaged = bytearray(data)
        damaged[place] ^= 1 << place % 8
        saved.write_bytes(damaged)
        try:
            model = fastlm.load(saved)
        except FastlmError:
            continue
        assert model.get_params() == good.get_params() and model.history == good.history
        assert (model.vectors.matrix == good.vectors.matrix).all()


def test_a_newer_version_is_refused_by_name(tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(container, "FORMAT_VERSION", 99)
        write_container(tmp_path / "f", Contents("word2vec"))
    with pytest.raises(FastlmError, match=r"version 99.*Upgrade"):
        fastlm.load(tmp_path / "f")


def test_other_files_are_explained(tmp_path):
    (tmp_path / "pickle").write_bytes(pickle.dumps(["gensim"], 4))
    (tmp_path / "text").write_text("1 1\nox 1\n")
    safetensors.numpy.save_file({"a": np.zeros(1)}, tmp_path / "foreign")
    for name, message in [("pickle", "gensim"), ("text", "WordVectors"), ("foreign", "not one")]:
        with pytest.raises(FastlmError, match=message):
            fastlm.load(tmp_path / name)
    with pytest.raises(FileNotFoundError):
        fastlm.load(tmp_path / "missing")


def test_a_plain_load_maps_nothing_so_that_windows_can_replace_the_file(saved, monkeypatch):
    monkeypatch.setattr(container, "mmap", None)
    assert fastlm.load(saved).vectors.words == fastlm.WordVectors.load(saved).words == ["ox", "elk"]
