"""The core needs no extra, and what needs one says how to install it."""

import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

import fastlm
from fastlm._base.extras import import_extra

# The package that brings each optional module.
PACKAGES = {
    "distributed": "dask[distributed]",
    "faiss": "faiss-cpu",
    "gensim": "gensim",
    "lz4": "lz4",
    "matplotlib": "matplotlib",
    "plotly": "plotly",
    "pyarrow": "pyarrow",
    "python_calamine": "python-calamine",
    "requests": "requests",
    "rjieba": "rjieba",
    "sklearn": "scikit-learn",
}
IMPORTS = {
    call
    for source in Path(fastlm.__file__).parent.rglob("*.py")
    for call in re.findall(r'import_extra\(\s*"(\w+)[^"]*",\s*"(.+?)"', source.read_text("utf-8"))
}
USES = {
    "fastlm.Corpus(['你好'], tokenizer='chinese')": "rjieba",
    "main(['plot', 'vectors.txt', '-o', 'map.png'])": "matplotlib",
    "main(['plot', 'vectors.txt', '-o', 'map.html'])": "plotly",
    "main('train cbow corpus.txt -o v.txt --scheduler inproc://x'.split())": "distributed",
    "import fastlm.compat.sklearn": "sklearn",
}


def python(code, folder):
    command = [sys.executable, "-c", f"import sys, fastlm; from fastlm.cli import main\n{code}"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_the_public_names_load_no_optional_dependency(tmp_path):
    run = python("[getattr(fastlm, name) for name in dir(fastlm)]; print(*sys.modules)", tmp_path)
    loaded = set(run.stdout.split())
    assert "fastlm.distributed" in loaded, run.stderr
    assert not loaded & {*PACKAGES, "dask", "pandas"}


def test_every_optional_import_names_an_extra_that_brings_it(monkeypatch):
    assert ("sklearn", "plot") in IMPORTS
    for module, extra in IMPORTS:
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(fastlm.MissingExtraError) as error:
            import_extra(module, extra)
        assert f'"{PACKAGES[module]}' in str(error.value)
        assert f'pip install ".[{extra}]"' in str(error.value)


@pytest.mark.parametrize(("use", "module"), USES.items(), ids=USES.values())
def test_a_feature_gives_the_command_before_anything_else_fails(corpus_file, tmp_path, use, module):
    (tmp_path / "vectors.txt").write_text("a 1 0 2\nb 0 1 3\nc 1 1 0\nd 2 1 1\n")
    run = python(f"sys.modules.update(dict.fromkeys(['dask', '{module}']))\n{use}", tmp_path)
    assert run.returncode and f'"{PACKAGES[module]}' in run.stderr.splitlines()[-1], run.stderr


def test_a_clone_that_was_never_installed_names_the_extra(monkeypatch):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "requires", absent)
    with pytest.raises(fastlm.MissingExtraError, match=r'run pip install "\.\[zh\]" in a clone'):
        import_extra("no_such_module", "zh")
