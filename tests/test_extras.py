"""The core needs no extra, and what needs one says how to install it."""

import re
import subprocess
import sys
from importlib import metadata

import pytest

OPTIONAL = ["dask", "distributed", "gensim", "matplotlib", "pandas", "plotly", "rjieba", "sklearn"]
USES = {
    "fastlm.Corpus(['你好'], tokenizer='chinese')": "rjieba",
    "main(['plot', 'vectors.txt', '-o', 'map.png'])": "matplotlib",
    "main(['plot', 'vectors.txt', '-o', 'map.html'])": "plotly",
    "main(['train', 'cbow', 'corpus.txt', '-o', 'v.txt', '--scheduler', 'inproc://x'])": "dask",
    "import fastlm.compat.sklearn": "scikit-learn",
}


def python(code, folder):
    command = [sys.executable, "-c", f"import sys, fastlm; from fastlm.cli import main\n{code}"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_the_public_names_load_no_optional_dependency(tmp_path):
    run = python("[getattr(fastlm, name) for name in dir(fastlm)]; print(*sys.modules)", tmp_path)
    loaded = set(run.stdout.split())
    assert "fastlm.distributed" in loaded, run.stderr
    assert not loaded & {*OPTIONAL, "pyarrow"}


@pytest.mark.parametrize(("use", "package"), USES.items(), ids=USES.values())
def test_the_advice_for_a_missing_package_would_install_it(corpus_file, tmp_path, use, package):
    (tmp_path / "vectors.txt").write_text("a 1 0 2\nb 0 1 3\nc 1 1 0\nd 2 1 1\n")
    absent = {"scikit-learn": ["sklearn"], "dask": ["dask", "distributed"]}.get(package, [package])
    run = python(f"sys.modules.update(dict.fromkeys({absent}))\n{use}", tmp_path)
    advice = re.search(r'pip install "\.\[([\w-]+)\]"', run.stderr.splitlines()[-1])
    assert run.returncode and advice, run.stderr
    brought = [line for line in metadata.requires("fastlm") if f'extra == "{advice[1]}"' in line]
    assert any(line.startswith(package) for line in brought)
