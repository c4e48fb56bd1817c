"""Endless lines, caps on memory, and a system that has no more threads to give."""

import io
import os
import subprocess
import sys
import threading

import pytest

import fastlm
from fastlm._base import cgroups, memory
from fastlm._base.threads import map_in_threads, usable_cores
from fastlm.compat import LineSentence
from fastlm.io import decoding, files

RECORDS = {
    "vectors": fastlm.WordVectors.load,
    "Stanford": lambda path: fastlm.Cooccurrence.load_stanford(path, path),
    "stop list": lambda path: fastlm.BagOfWords(stop_words=path).fit(["elk"]),
}
PROSE = {
    "custom": lambda path: list(fastlm.Corpus(path, tokenizer=str.split)),
    "whole": lambda path: list(fastlm.Corpus(path, tokenizer=str.split, whole_files=True)),
    "LineSentence": lambda path: list(LineSentence(path)),
    "open bytes": lambda path: list(LineSentence(io.BytesIO(path.read_bytes()))),
    "open text": lambda path: list(LineSentence(io.StringIO(path.read_text()))),
}


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file, for readers that hold 1,000 characters."""
    monkeypatch.setattr(decoding, "MAX_CHARACTERS", 1000)
    monkeypatch.setattr(decoding, "_TEXT_BYTES", 100)
    monkeypatch.setattr(files, "BLOCK_BYTES", 100)

    def write(text):
        (tmp_path / "input").write_text(text)
        return tmp_path / "input"

    return write


@pytest.mark.parametrize("reader", RECORDS)
def test_a_record_is_limited_even_if_it_has_spaces(write, reader):
    with pytest.raises(fastlm.InputError, match=r"line 2: .* too many to hold"):
        RECORDS[reader](write("ox 1\n" + "a " * 501))


def test_a_line_of_an_arpa_file_is_limited(write):
    with pytest.raises(fastlm.InputError, match="too long"):
        fastlm.NGram.load_arpa(write("ox 1\n" + "a " * 1000))


@pytest.mark.parametrize("reader", PROSE)
def test_prose_is_held_while_there_is_room(write, monkeypatch, reader):
    path = write("a " * 1000 + "b" * 1000)
    assert PROSE[reader](path) == [["a"] * 1000 + ["b" * 1000]]
    monkeypatch.setattr(decoding, "usable_memory", lambda: 32_000)
    with pytest.raises(fastlm.InputError, match="too many to hold"):
        PROSE[reader](path)


def test_short_lines_count_together_only_in_a_whole_file(write, monkeypatch):
    monkeypatch.setattr(decoding, "usable_memory", lambda: 0)
    path = write("ox\n" * 1000)
    assert len(PROSE["custom"](path)) == 1000
    with pytest.raises(fastlm.InputError, match="too many to hold"):
        PROSE["whole"](path)


V1, V2, CAP = "memory.limit_in_bytes", "memory.max", 64 << 20


@pytest.mark.parametrize(
    ("own", "caps"),
    [
        ("0::/", {V2: CAP}),
        ("0::/a/b", {f"a/b/{V2}": CAP, f"a/{V2}": "max"}),
        ("0::/a/b", {f"a/b/{V2}": 2 * CAP, f"a/{V2}": CAP, f"c/{V2}": 1}),
        ("5:cpu:/c\n4:memory:/a\n0::/", {f"memory/a/{V1}": CAP, f"memory/c/{V1}": 1}),
        ("4:memory:/docker/id", {f"memory/{V1}": CAP}),
        ("4:cpu,memory:/docker/id/job", {f"memory/job/{V1}": CAP, f"memory/{V1}": 2**63 - 4096}),
    ],
)
def test_budgets_follow_the_control_group(tmp_path, monkeypatch, own, caps):
    for name, content in {"own": own, **caps}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(cgroups, "_PROCESS_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(cgroups, "_CGROUP_MOUNT", tmp_path)
    assert memory.memory_limit() == CAP
    assert memory.counting_budget(fastlm.GloVe().memory) == CAP // 4
    assert memory.counting_budget("1GB") == 1 << 30


@pytest.mark.skipif(sys.platform != "linux" or "FASTLM_SANITIZE" in os.environ, reason="ulimit")
@pytest.mark.parametrize(("limit", "use"), [("AS", "vms"), ("DATA", "data")])
def test_budgets_and_threads_follow_ulimit(limit, use):
    script = f"""if True:
        import resource, numpy, psutil, fastlm
        from fastlm._base.memory import counting_budget
        corpus = fastlm.Corpus(numpy.arange(600_000).reshape(-1, 30) % 5000, workers=1)
        model = fastlm.Word2Vec(workers=64, epochs=1, vector_size=8)
        cap = psutil.Process().memory_info().{use} + (300 << 20)
        resource.setrlimit(resource.RLIMIT_{limit}, (cap, cap))
        print(counting_budget(None) >> 20, model.fit(corpus).history[0].tokens)
    """
    budget, tokens = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert 70 <= budget <= 75 and tokens == 600_000


@pytest.mark.parametrize("given", [0, 1])
def test_each_item_is_done_once_when_threads_run_out(monkeypatch, given):
    start, started, done = threading.Thread.start, [], []
    caller, stood_in = threading.current_thread(), threading.Event()

    def start_few(thread):
        if len(started) == given:
            raise RuntimeError("can't start new thread")
        started.append(thread)
        start(thread)

    def double(item):
        stood_in.set() if threading.current_thread() is caller else stood_in.wait(60)
        done.append(item)
        return 2 * item

    monkeypatch.setattr(threading.Thread, "start", start_few)
    assert list(map_in_threads(double, range(50), 8)) == list(range(0, 100, 2))
    assert sorted(done) == list(range(50))


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/job/step", {"job/cpu.max": "150000 100000", "job/step/cpu.max": "max 100000"}, [2]),
        ("4:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": "5", "cpu/a/cpu.cfs_period_us": "9"}, [1]),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "9"}, []),
    ],
)
def test_the_cpu_quota_is_that_of_the_own_group(tmp_path, monkeypatch, groups, files, cores):
    for name, content in {"own": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(cgroups, "_PROCESS_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(cgroups, "_CGROUP_MOUNT", tmp_path)
    assert list(cgroups.cpu_limits()) == cores
    assert all(usable_cores.__wrapped__() <= quota for quota in cores)
