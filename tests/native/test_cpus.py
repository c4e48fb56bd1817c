"""One x86-64 build picks the kernels that a CPU can run, and trains the same vectors with each."""

import json
import os
import platform
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fastlm import WordVectors
from fastlm._native.cpu import instruction_sets

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs Linux on x86-64"
)
needs_qemu = pytest.mark.skipif(
    not shutil.which("qemu-x86_64") or "FASTLM_SANITIZE" in os.environ,
    reason="needs qemu-user, which cannot map the sanitizer's terabytes",
)


def python_on(cpu, code):
    command = ["qemu-x86_64", "-cpu", cpu, sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_instruction_sets_are_those_that_linux_reports():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    assert ("avx2" in instruction_sets()) == ({"avx2", "fma", "bmi2"} <= flags)
    assert ("avx512" in instruction_sets()) == ({"avx512f", "avx512dq"} <= flags)


@needs_qemu
@pytest.mark.parametrize("cpu", ["SandyBridge", "Haswell,-fma", "Haswell,-xsave"])
def test_part_of_avx2_is_not_enough(cpu):
    run = python_on(cpu, "from fastlm._native.cpu import *; print(*instruction_sets())")
    assert run.stdout == "baseline\n", run.stderr


@needs_qemu
def test_the_emulator_refuses_what_its_cpu_lacks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # for a core dump
    run = python_on("Nehalem", "import fastlm._native.kernels_avx2")
    assert run.returncode == -signal.SIGILL


@needs_qemu
@pytest.mark.parametrize(("cpu", "widest"), [("Nehalem", "baseline"), ("Haswell", "avx2")])
def test_an_old_cpu_trains_the_same_vectors(cli, corpus_file, monkeypatch, cpu, widest):
    for override in ("FASTLM_ISA", "OPENBLAS_CORETYPE"):  # they describe the real CPU
        monkeypatch.delenv(override, raising=False)
    options = [corpus_file.name, "--workers=1", "--epochs=2", "--vector-size=20", "--window=3"]
    trainings = [["train", model, *options, "-o", model] for model in ("skipgram", "glove")]
    # One process runs all the commands, since imports are slow under the emulator.
    commands = [["info", "--json"], *trainings]
    code = f"from fastlm.cli.app import app\nfor c in {commands}: app(c, standalone_mode=False)"
    run = python_on(cpu, code)
    assert run.returncode == 0, run.stderr
    assert json.JSONDecoder().raw_decode(run.stdout)[0]["isa"] == widest
    for training in trainings:
        old = WordVectors.load(training[-1])
        assert cli(*training[:-1], "native").code == 0
        np.testing.assert_allclose(old.matrix, WordVectors.load("native").matrix, atol=1e-3)
