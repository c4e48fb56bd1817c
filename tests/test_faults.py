"""Real processes that are killed, interrupted or starved. Nothing may hang or be harmed."""

import os
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import fastlm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")

PATIENCE = 60  # seconds after which a process counts as hung
# Half a second is usual, but the machine may be busy, and the sanitiser slows each step.
CTRL_C_SECONDS = PATIENCE if "FASTLM_SANITIZE" in os.environ else 5
COMMAND = "from fastlm.cli import main; main()"
# A write past this size fails as it does on a full disk.
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))\n"


@pytest.fixture
def start(tmp_path, corpus_file):
    """Start Python in a folder that holds corpus.txt and is its temporary folder too."""
    processes = []

    def start(code, arguments="", **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
        command = [sys.executable, "-B", "-c", textwrap.dedent(code), *arguments.split()]
        environment = {**os.environ, "TMPDIR": str(tmp_path)}
        processes.append(subprocess.Popen(command, cwd=tmp_path, env=environment, **streams))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


def finish(process):
    out, err = process.communicate(timeout=PATIENCE)
    return process.returncode, (out or b"").decode(), err.decode()


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def wait_for(process, text):
    seen = b""
    while text not in seen:
        more = os.read(process.stderr.fileno(), 4096)
        assert more, seen
        seen += more


@pytest.mark.parametrize("model", ["skipgram", "glove"])
def test_another_process_gives_the_same_bits_from_stdin(start, corpus_file, tmp_path, model):
    with corpus_file.open() as stdin:
        assert finish(start(COMMAND, f"train {model} - -o v --workers 1", stdin=stdin))[0] == 0
    here = (fastlm.GloVe if model == "glove" else fastlm.Word2Vec)(workers=1).fit(corpus_file)
    assert (fastlm.WordVectors.load(tmp_path / "v").matrix == here.vectors.matrix).all()


@pytest.mark.parametrize(
    ("arguments", "phase"),
    [
        ("skipgram -", b"reading"),
        ("skipgram corpus.txt --epochs 999999", b"training"),
        ("cbow corpus.txt --vector-size 20000 --negative 5000 --learning-rate 1e-9", b"training"),
        ("glove corpus.txt --epochs 999999 --memory 8kB", b"training"),
        ("glove" + " corpus.txt" * 300 + " --memory 8kB", b"counting:"),
    ],
    ids=["reading", "word2vec", "slow steps", "glove", "counting"],
)
def test_ctrl_c_stops_each_phase(start, tmp_path, arguments, phase):
    # A test run that was started in the background would pass on that Ctrl-C is ignored.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    process = start(listen + COMMAND, f"train {arguments} -o v --progress", stdin=subprocess.PIPE)
    wait_for(process, phase)
    time.sleep(0.2)
    process.send_signal(signal.SIGINT)
    process.wait(CTRL_C_SECONDS)
    code, _, err = finish(process)
    assert code == 130 and "Traceback" not in err and names(tmp_path) == ["corpus.txt"]


@pytest.mark.parametrize("save", ["save", "vectors.save", "vectors.save_word2vec"])
def test_kill_9_while_saving_leaves_the_old_file_and_nothing_else(start, tmp_path, save):
    (tmp_path / "out").write_text("old")
    process = start(f"""
        import os, signal, fastlm
        os.fsync = lambda file: os.kill(os.getpid(), signal.SIGKILL)
        fastlm.GloVe(memory="4kB", epochs=1).fit("corpus.txt").{save}("out")
    """)
    assert finish(process)[0] == -signal.SIGKILL
    assert (tmp_path / "out").read_text() == "old" and names(tmp_path) == ["corpus.txt", "out"]


def test_kill_9_at_any_moment_leaves_a_checkpoint_that_resumes(start, corpus_file, tmp_path):
    process = start(COMMAND, "train glove corpus.txt -o v --epochs 9999 --checkpoint c --workers 1")
    while not (tmp_path / "c").exists():
        assert process.poll() is None
        time.sleep(0.01)
    time.sleep(0.1)
    process.kill()
    process.wait()
    model = fastlm.load(tmp_path / "c")
    epochs = len(model.history) + 1
    resumed = model.set_params(epochs=epochs).resume(corpus_file)
    unbroken = fastlm.GloVe(epochs=epochs, workers=1).fit(corpus_file)
    assert (resumed.vectors.matrix == unbroken.vectors.matrix).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cbow corpus.txt -o out", "out: File too large"),
        ("cbow corpus.txt --save-model out", "out: File too large"),
        ("cbow corpus.txt -o v --checkpoint out", "out: File too large"),
        ("cbow corpus.txt -o out --memory 64kB", "--temp-dir"),
        ("glove corpus.txt -o out --memory 280kB", "--temp-dir"),
    ],
)
def test_a_full_disk_is_one_line_and_harms_nothing(start, tmp_path, arguments, message):
    (tmp_path / "out").write_text("old")
    code, _, err = finish(start(FULL_DISK + COMMAND, f"train {arguments}"))
    assert code == 1 and message in err and err.count("\n") == 1
    assert (tmp_path / "out").read_text() == "old" and names(tmp_path) == ["corpus.txt", "out"]


def test_a_hundred_spills_need_few_open_files_and_no_working_folder(start, corpus_file):
    process = start("""
        import os, resource, fastlm
        corpus = fastlm.Corpus("corpus.txt")
        os.chdir("/proc")  # which not even root can write to
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
        print(fastlm.Cooccurrence(memory=16 * 150).fit(corpus).fingerprint, end="")
    """)
    assert finish(process) == (0, fastlm.Cooccurrence().fit(corpus_file).fingerprint, "")


@pytest.mark.skipif("FASTLM_SANITIZE" in os.environ, reason="the sanitizer maps terabytes")
def test_a_cap_on_memory_is_a_refusal_that_names_the_setting(start, tmp_path):
    (tmp_path / "many.txt").write_text(" ".join(map(str, range(50_000))))
    cap = "import resource; resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))\n"
    arguments = "train cbow many.txt -o v --min-count 1 --vector-size 15000 --workers 2"
    code, _, err = finish(start(cap + COMMAND, arguments))
    assert code == 1 and "--vector-size" in err and err.count("\n") == 1


@pytest.mark.parametrize("command", ["similar v 1 --topn 29999", "convert v -"])
def test_a_closed_pipe_ends_quietly(start, tmp_path, monkeypatch, command):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")  # with which a write may be cut short
    fastlm.WordVectors(range(30_000), np.ones((30_000, 2))).save_word2vec(tmp_path / "v")
    process = start(COMMAND, command)
    process.stdout.readline()
    process.stdout.readline()  # which is part of a write that the pipe cannot hold
    process.stdout.close()
    assert process.wait(PATIENCE) == 1
    assert process.stderr.read() == b""


@pytest.mark.parametrize(
    "code",
    [
        COMMAND,
        "import fastlm; fastlm.WordVectors.load('v').save_word2vec('-')",
    ],
)
def test_a_full_disk_behind_unbuffered_output_is_an_error(start, tmp_path, monkeypatch, code):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    fastlm.WordVectors(range(1000), np.ones((1000, 2))).save_word2vec(tmp_path / "v")
    with open(tmp_path / "out", "wb") as stdout:
        process = start(FULL_DISK + code, "similar v 1 --topn 999 --json", stdout=stdout)
    status, _, err = finish(process)
    assert status == 1 and "too large" in err


def test_two_runs_share_a_temporary_folder(start, tmp_path):
    train = "train glove corpus.txt --memory 8kB --workers 1 --temp-dir . -o "
    runs = [start(COMMAND, train + output) for output in "ab"]
    assert [finish(run)[0] for run in runs] == [0, 0]
    assert names(tmp_path) == ["a", "b", "corpus.txt"]
    assert Path(tmp_path / "a").read_bytes() == Path(tmp_path / "b").read_bytes()


def test_models_train_side_by_side_in_one_process(sentences):
    corpus = fastlm.Corpus(sentences)

    def train(kind):
        return kind(workers=1, epochs=10).fit(corpus).vectors.matrix

    kinds = [fastlm.Word2Vec, fastlm.GloVe] * 2
    with ThreadPoolExecutor(4) as pool:
        for kind, together in zip(kinds, list(pool.map(train, kinds)), strict=True):
            assert (together == train(kind)).all()


def test_a_fork_after_training_trains_its_own_weights(start):
    process = start("""
        import os, fastlm
        model = fastlm.Word2Vec(workers=2).fit("corpus.txt")
        counts = fastlm.Cooccurrence(memory="4kB").fit("corpus.txt")
        before = model.input_weights.copy(), counts.fingerprint
        child = os.fork()
        same = all(counts.fingerprint == before[1] for _ in range(300))
        if child == 0:
            model.input_weights[:] = 0.01
            model.update("corpus.txt").vectors.most_similar_batch(model.vectors.words)
            os._exit(not same)
        print(os.wait()[1], same, (model.input_weights == before[0]).all())
    """)
    assert finish(process)[:2] == (0, "0 True True\n")
