import gzip
import os

import pytest

from fastlm import FastlmError
from fastlm._base.files import check_writable, write_bytes
from fastlm._base.memory import aligned_zeros, parse_budget

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "out").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), write_bytes(tmp_path / "out") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_the_suffix_compresses(tmp_path):
    with write_bytes(tmp_path / "out.txt.GZ") as file:
        file.write(b"text")
    assert gzip.decompress((tmp_path / "out.txt.GZ").read_bytes()) == b"text"


@posix
def test_replacing_keeps_the_mode_and_follows_a_link(tmp_path):
    (tmp_path / "real").touch(0o640)
    (tmp_path / "link").symlink_to("real")
    with write_bytes(tmp_path / "link") as file:
        file.write(b"new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_bytes() == b"new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o640


@posix
def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with write_bytes(tmp_path / "pipe") as file:
        file.write(b"text")
    assert os.read(reader, 9) == b"text" and (tmp_path / "pipe").is_fifo()
    os.close(reader)


@pytest.mark.parametrize("name", ["missing/out", ".", "new/"])
def test_a_path_that_cannot_be_written_is_named(tmp_path, name):
    with pytest.raises(OSError) as refusal:
        check_writable(f"{tmp_path}/{name}")
    assert refusal.value.filename == f"{tmp_path}/{name}" and not list(tmp_path.iterdir())


def test_budgets():
    sizes = [parse_budget(size) for size in (2000, "2000", "256MB", "1.5 GiB", "2g")]
    assert sizes == [2000, 2000, 256 << 20, 3 << 29, 2 << 30]
    for bad in ("lots", "0MB", 256, "9" * 400, -1, 1.5):
        with pytest.raises(FastlmError, match="`memory`"):
            parse_budget(bad)


def test_rows_start_on_cache_lines():
    matrix = aligned_zeros(3, 100)
    assert matrix.shape == (3, 112) and matrix.ctypes.data % 64 == 0 and not matrix.any()
