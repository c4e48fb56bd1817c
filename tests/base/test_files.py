import gzip
import os
import shutil
import sys

import pytest

from fastlm import Corpus, FastlmError, load
from fastlm._base.arrays import aligned_zeros
from fastlm._base.memory import parse_budget
from fastlm.io.files import check_writable, open_bytes, write_bytes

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


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
def test_an_empty_compressed_file_is_valid_and_needs_no_smart_open(tmp_path, monkeypatch, suffix):
    monkeypatch.setitem(sys.modules, "smart_open", None)
    path = tmp_path / f"out{suffix}"
    with write_bytes(path):
        pass
    with open_bytes(path) as file:
        assert file.read() == b"" and path.stat().st_size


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


def test_a_name_is_not_taken_for_a_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("[1] 语料：甲.txt.gz", *(["part:1.txt"] if os.name == "posix" else [])):
        with write_bytes(name) as file:
            file.write(b"ox\n")
        assert list(Corpus(name)) == [["ox"]]


def test_a_url_is_read_and_not_written(tmp_path):
    (tmp_path / "text.gz").write_bytes(gzip.compress(b"ox\n"))
    assert list(Corpus(f"file://{tmp_path / 'text.gz'}")) == [["ox"]]
    with pytest.raises(FastlmError, match="no URL that can be read"):
        Corpus("nosuch://text")
    with pytest.raises(FastlmError, match="write a local file"):
        check_writable(f"file://{tmp_path / 'out'}")


def test_a_missing_transport_or_codec_is_explained(tmp_path, monkeypatch):
    def lacking(*_, **__):
        raise ImportError("pip install\nsmart_open[s3]")

    monkeypatch.setattr("smart_open.open", lacking)
    with pytest.raises(FastlmError, match=r"install smart_open\[s3\]"):
        Corpus("s3://bucket/text")
    monkeypatch.setitem(sys.modules, "bz2", None)
    with pytest.raises(FastlmError, match="not installed"), write_bytes(tmp_path / "out.bz2"):
        pass
    assert not list(tmp_path.iterdir())


def test_a_tilde_is_the_home_folder_for_every_file(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    Corpus(["ox elk"]).save_text("~/text")
    Corpus("~/text").save("~/saved")
    assert list(load("~/saved")) == list(Corpus("~/saved")) == [["ox", "elk"]]
    assert sorted(os.listdir(tmp_path)) == ["saved", "text"]


@pytest.mark.parametrize("form", ["zip", "tar", "gztar"])
def test_an_archive_is_no_text(form, tmp_path):
    (tmp_path / "inside").write_text("ox elk\n")
    with pytest.raises(FastlmError, match=r"not utf-8 text.*unpack it"):
        Corpus(shutil.make_archive(str(tmp_path / "download"), form, tmp_path, "inside"))


@pytest.mark.parametrize(
    ("start", "message"),
    [("version https://git-lfs.github.com/spec/v1", "git lfs pull"), ("%PDF-1.4", "not utf-8")],
)
def test_a_git_lfs_pointer_or_a_pdf_is_no_text(tmp_path, start, message):
    (tmp_path / "a.txt").write_text(f"{start}\nox elk\n")
    with pytest.raises(FastlmError, match=message):
        Corpus(tmp_path / "a.txt")


def test_zstandard_with_a_long_window_is_read(tmp_path):
    zstd = pytest.importorskip(
        f"{'compression' if sys.version_info >= (3, 14) else 'backports'}.zstd"
    )
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    (tmp_path / "text.zst").write_bytes(packer.compress(b"a b\n") + packer.flush())
    assert list(Corpus(tmp_path / "text.zst")) == [["a", "b"]]
