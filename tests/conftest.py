import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from fastlm._native.isa import available_isas
from fastlm.cli import main

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(params=available_isas())
def isa(request, monkeypatch):
    """Run a test once for each instruction set that this CPU has."""
    monkeypatch.setenv("FASTLM_ISA", request.param)
    return request.param


@pytest.fixture
def data():
    """The folder of public corpora and evaluation sets."""
    if "FASTLM_DATA" not in os.environ:
        pytest.skip("FASTLM_DATA is not set")
    return Path(os.environ["FASTLM_DATA"])


@pytest.fixture(scope="session")
def sentences():
    """Token lists on four topics. Word c3 is the fourth of topic c, and meets only its topic."""
    random = np.random.default_rng(0)
    return [
        [f"{topic}{number}" for number in random.integers(10, size=12)]
        for topic in random.choice(list("abcd"), 1500)
    ]


@pytest.fixture
def corpus_file(sentences, tmp_path):
    path = tmp_path / "corpus.txt"
    path.write_text("".join(" ".join(sentence) + "\n" for sentence in sentences), newline="\n")
    return path


@dataclass
class Run:
    code: int
    out: str
    err: str

    def refusal(self):
        """Check that the command failed with one line, and return that line."""
        assert self.code != 0
        assert self.err.startswith("fastlm: error: ") and self.err.count("\n") == 1, self.err
        return self.err


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Run(stop.value.code, *capsys.readouterr())

    return run
