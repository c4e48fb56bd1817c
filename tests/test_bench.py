"""Every script in bench/ runs to its end on tiny synthetic data. No time is asserted."""

import gzip
import lzma
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import fastlm

BENCH = Path(__file__).parent.parent / "bench"
TOPICS, WORDS_OF_A_TOPIC = 4, 100
CHINESE = [
    "中国",
    "经济",
    "北京",
    "学生",
    "电影",
    "的",
    "和",
    "图书馆",
    "计算机",
    "人民日报",
    "世界",
]
# Each script's arguments, and the packages that it needs beyond the tests' own.
RUNS = {
    "calls": (
        "corpus.txt --data . --seconds 0 --rounds 1",
        "bm25s fasttext gensim kenlm numba sklearn tomotopy",
    ),
    "classifier": ("--data . --sets langid75", "fasttext sklearn"),
    "labels": ("--data . --parts sweep --cases topics:2:20:5 tags:5:4:9", "sklearn"),
    "cluster": ("corpus.txt --data . --cluster 1 --modes cbow", "distributed"),
    "commands": ("--only similar --words 500 --rounds 1", ""),
    "defaults": ("corpus.txt --data . cbow classic epochs=1", ""),
    "doc2vec": ("posts.txt posts.txt --growth corpus.txt", "gensim sklearn"),
    "documents": ("corpus.txt --lines 100", "sklearn"),
    "encoder": ("corpus.txt --data . --fraction 0 --copies 0.2 --workers 1", "sklearn"),
    "filtering": ("models/lid.176.ftz corpus.txt --language 0 --megabytes 0.02", "fasttext"),
    "glove": ("corpus.txt --data .", ""),
    "graphs": ("--data . --graphs ring --large 100", "sklearn"),
    "kernels": ("corpus.txt --threads 4", ""),
    "lda": ("--data . --many 0 --peers tomotopy topica-warp", "sklearn tomotopy topica"),
    "libraries": ("--packages karateclub --communities 2", "gensim networkx sklearn"),
    "ngram": ("corpus.txt --order 3 --copies 2", "kenlm"),
    "phrases": ("corpus.txt", "gensim"),
    "pipelines": (
        "models/lid.176.ftz corpus.txt --texts 50 --label 0",
        "datatrove fasttext ftlangdetect kenlm pyctcdecode",
    ),
    "reading": ("posts.txt:0,1 --megabytes 0.05 --files 20 --rounds 1", ""),
    "replicas": ("corpus.txt --data . --simulated 2 --modes cbow", "distributed"),
    "same_results": ("glove corpus", ""),
    "same_speed": ("corpus.txt posts.txt --checkout . --only read vectors ngram", ""),
    "scale": ("corpus.txt --only copies", ""),
    "search": ("corpus.txt --data . --copies 2 --words 10 --rounds 1", "bm25s numba"),
    "serial": ("corpus.txt --epochs 1", ""),
    "shortcuts": ("index vectors.txt --count 3000", "faiss"),
    "staleness": ("corpus.txt --data . --simulated 4 --modes cbow", ""),
    "subwords": ("corpus.txt --data . --modes cbow --without gensim fastText", ""),
    "sweep": ("--simulated 2 --negatives 5 --tokens 4000 --no-gensim", ""),
    "threads": ("corpus.txt --modes cbow glove", ""),
    "topics": (
        "--data . --at-spaces --topics 4 --passes 1 --workers 1 --measures u_mass",
        "gensim",
    ),
    "traffic": ("corpus.txt --simulated 2", ""),
    "unspaced": ("--data .", "rjieba sklearn"),
    "vectors": (
        "vectors.txt analogy/questions-words.txt --rounds 1 --mapped --mapped-shape 100 8",
        "gensim",
    ),
    "vocabulary": ("corpus.txt --only corpus --stages training joining", ""),
    "word2vec": ("corpus.txt --data . --modes cbow --epochs 1 --defaults 1", "gensim"),
}
# A stand-in for the published package, which cannot be installed beside a recent NumPy.
KARATECLUB = """
from gensim.models import Word2Vec

class DeepWalk:
    def __init__(self, **settings):
        self.settings = settings

    def fit(self, graph):
        self.nodes = list(map(str, graph))
        walks = [list(map(str, [node, *graph[node]])) for node in graph]
        self.model = Word2Vec(walks, min_count=1, **self.settings)

    def get_embedding(self):
        return self.model.wv[self.nodes]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A data folder in the layout of docs/benchmarks.md, with a corpus and its vectors."""
    root, random = tmp_path_factory.mktemp("bench"), np.random.default_rng(0)

    def write(name, lines):
        (root / name).parent.mkdir(exist_ok=True, parents=True)
        data = "".join(f"{line}\n" for line in lines).encode()
        compress = {".xz": lzma.compress, ".gz": gzip.compress}.get(Path(name).suffix, bytes)
        (root / name).write_bytes(compress(data))

    def words(topic, count):
        return [f"t{topic}w{n}" for n in random.choice(WORDS_OF_A_TOPIC, count)]

    topics = random.integers(TOPICS, size=400)
    texts = [" ".join(words(topic, 55)) for topic in topics]
    posts = [f"__label__{topic} {text}" for topic, text in zip(topics, texts, strict=True)]
    write("corpus.txt", texts + 5 * ["broad broader busy busier"])
    write("corpora/wiki-en.txt.xz", texts)
    write("posts.txt", posts)
    write("karateclub.py", [KARATECLUB])
    for name in ("20ng.train", "20ng.test", "langid75.train", "langid75.test"):
        write(f"labelled/{name}.txt.xz", posts)
    write("analogy/questions-words.txt", [": gram", *(" ".join(words(0, 4)) for _ in range(9))])
    for name in ("wordsim353", "simlex999", "men3000", "rw2034"):
        write(f"similarity/{name}.tsv", ["\t".join([*words(0, 2), str(n)]) for n in range(9)])
    for name in ("med", "cran"):
        write(f"retrieval/{name}/docs.tsv", [f"{n}\t{text}" for n, text in enumerate(texts)])
        write(f"retrieval/{name}/queries.tsv", [f"{n}\t{texts[n]}" for n in range(3)])
        write(f"retrieval/{name}/qrels.tsv", [f"{n}\t{n}" for n in range(3)])
    write("pairs/medquad.tsv.gz", [f"{text[:20]}\t{text}" for text in texts[:30]])
    write("graphs/ring.edg", [f"{n}\t{(n + 1) % 20}" for n in range(20)])
    write("graphs/ring.labels.tsv", [f"{n}\t{n // 10}" for n in range(20)])
    chinese = ["".join(random.choice(CHINESE, 12)) for _ in topics]
    headlines = [f"__label__{topic} {text}" for topic, text in zip(topics, chinese, strict=True)]
    write("corpora/wiki-zh.txt.xz", chinese)
    write("labelled/thucnews.train.txt.xz", headlines)
    write("labelled/thucnews.test.txt.xz", headlines)
    write("similarity/zh-wordsim297.tsv", [f"{CHINESE[n]}\t{CHINESE[-1]}\t{n}" for n in range(5)])
    fastlm.Word2Vec(vector_size=16).fit(texts).vectors.save_word2vec(root / "vectors.txt")
    (root / "models").mkdir()
    languages = fastlm.Classifier.classic(vector_size=4).fit(root / "posts.txt")
    languages.quantise().save_fasttext(root / "models/lid.176.ftz")
    return root


def test_no_script_hides_a_package():
    # A script's folder comes first on its path, and the absent peers must not be hidden either.
    packages = {*sys.stdlib_module_names, *packages_distributions(), "node2vec", "karateclub"}
    assert not packages & {path.stem for path in BENCH.glob("*.py")}


def test_every_script_has_a_run():
    scripts = {path.stem for path in BENCH.glob("*.py") if "__main__" in path.read_text("utf-8")}
    assert scripts == {*RUNS, "report"}


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read /proc")
@pytest.mark.parametrize("name", RUNS)
def test_a_tiny_run(name, folder):
    arguments, packages = RUNS[name]
    if missing := [package for package in packages.split() if not find_spec(package)]:
        pytest.skip(f"needs {missing[0]}")
    if name == "vocabulary" and "FASTLM_SANITIZE" in os.environ:
        pytest.skip("the sanitiser cannot run under a limit on data")
    paths = [str(folder), *filter(None, [os.environ.get("PYTHONPATH")])]
    run = subprocess.run(
        [sys.executable, BENCH / f"{name}.py", *shlex.split(arguments)],
        cwd=folder,
        # Compiling bm25s's kernels would take longer than running them on tiny data.
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths), "NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    # A row of a table, or a digest.
    assert re.search(r"---\|\n\|.*\d|^[0-9a-f]{16} ", run.stdout, re.MULTILINE), run.stdout


def test_the_page_runs_every_benchmark():
    page = (BENCH.parent / "docs/benchmarks.md").read_text("utf-8")
    measured = re.findall(r"python bench/(\w+)\.py.*\n```\n\n\|", page)
    assert set(measured) == RUNS.keys() - {"same_results", "same_speed"}


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read /proc")
def test_the_report_replaces_only_the_tables_of_commands_that_succeed(folder, tmp_path):
    pytest.importorskip("matplotlib")
    page, readme = tmp_path / "docs/benchmarks.md", tmp_path / "README.md"
    page.parent.mkdir()
    shutil.copy(BENCH.parent / "README.md", readme)
    stale = (
        "\n```sh\npython bench/threads.py {} --modes cbow\n```\n\n| Stale |\n|---|\n| 1 |\n\nEnd.\n"
    )
    failing, working = stale.format("absent.txt"), stale.format("wiki-en.txt")
    page.write_text(
        (BENCH.parent / "docs/benchmarks.md").read_text("utf-8") + failing + working, "utf-8"
    )
    arguments = ["--data", folder, "--checkout", tmp_path, "--only", "txt --modes cbow"]
    run = subprocess.run(
        [sys.executable, BENCH / "report.py", *arguments], capture_output=True, text=True
    )
    assert run.stderr.endswith("failed:\npython bench/threads.py absent.txt --modes cbow\n")
    redone = page.read_text("utf-8").partition(failing)[2]
    assert re.search(r"```\n\n\| M tokens.*\n.*\n\| cbow \| \d.*\n\nEnd.\n$", redone)
    assert "Skip-gram" in (tmp_path / "docs/speed.svg").read_text("utf-8")

    def tables(path):
        return re.findall(r"^\|.*", path.read_text("utf-8"), re.MULTILINE)

    assert tables(readme) == tables(BENCH.parent / "README.md")  # so it agrees with the page
