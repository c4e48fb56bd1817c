import os
import threading
import zlib

import numpy as np
import pytest

from fastlm._base import crc32 as checksums
from fastlm._base.pages import is_mapped
from fastlm._base.spill import concatenate_chunks, empty_chunk
from fastlm._base.threads import map_in_threads


@pytest.mark.parametrize("size", [0, 1, 25, 1001])
def test_checksums_of_parts_combine(monkeypatch, size):
    monkeypatch.setattr(checksums, "PART_BYTES", 100)
    array = np.random.default_rng(0).integers(2**31, size=size, dtype=np.int32)
    assert checksums.crc32(array, 3) == zlib.crc32(array.data)


@pytest.mark.parametrize("memory", [0, 200_000, 2**30])
@pytest.mark.parametrize("can_allocate", [True, False])
def test_chunks_are_concatenated(tmp_path, monkeypatch, memory, can_allocate):
    def refuse(*_):
        raise OSError

    if not can_allocate:
        monkeypatch.setattr(os, "posix_fallocate", refuse, raising=False)
    parts = [empty_chunk(size) for size in (0, 7, 40_000, 0, 1025, 50_001, 1)]
    for part in parts:
        part[:] = np.random.default_rng(len(part)).integers(2**31, size=len(part))
    whole = concatenate_chunks(iter(parts), memory, tmp_path, 3)
    assert np.array_equal(whole, np.concatenate(parts)) and whole.flags.writeable
    assert is_mapped(whole) == (memory < whole.nbytes)


def test_an_error_comes_in_its_turn_and_stops_the_threads():
    before, seen = threading.active_count(), []
    with pytest.raises(ZeroDivisionError):
        for result in map_in_threads(lambda n: 6 // (3 - n), range(100), 4):
            seen.append(result)
    assert seen == [2, 3, 6] and threading.active_count() == before


def test_all_threads_work_at_once():
    barrier = threading.Barrier(4, timeout=30)
    assert sorted(map_in_threads(lambda _: barrier.wait(), range(4), 4)) == [0, 1, 2, 3]
