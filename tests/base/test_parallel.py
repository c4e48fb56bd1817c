import os
import threading
import zlib

import numpy as np
import pytest

from fastlm._base import crc32 as checksums
from fastlm._base.pages import is_mapped
from fastlm._base.spill import SpillArray, concatenate_chunks, empty_chunk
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


@pytest.mark.parametrize("memory", [0, 100, 2**30])
def test_a_spill_array_is_the_same_in_memory_and_in_a_file(tmp_path, memory):
    with SpillArray(np.int64, memory, tmp_path) as array:
        assert [array.extend(np.arange(10)) for _ in range(3)] == [0, 10, 20]
        array[8:12] = np.full(4, -1)
        assert array[7:13].tolist() == [7, -1, -1, -1, -1, 2]
        whole = array.finish(21)
    assert whole[18:].tolist() == [8, 9, 0] and is_mapped(whole) == (memory < 240)


def test_arrays_are_set_aside_without_a_copy_while_they_fit():
    values = np.arange(10, dtype=np.int64)
    with SpillArray(np.int64, 100, None) as array:
        kept = [array.set_aside(values, np.array([0, 7, 10])) for _ in range(3)]
        assert [each.values is values for each in kept] == [True, False, False]
        assert [each.read(1).tolist() for each in kept] == [[7, 8, 9]] * 3


def test_an_error_comes_in_its_turn_and_stops_the_threads():
    before, seen = threading.active_count(), []
    with pytest.raises(ZeroDivisionError):
        for result in map_in_threads(lambda n: 6 // (3 - n), range(100), 4):
            seen.append(result)
    assert seen == [2, 3, 6] and threading.active_count() == before


def test_all_threads_work_at_once():
    barrier = threading.Barrier(4, timeout=30)
    assert sorted(map_in_threads(lambda _: barrier.wait(), range(4), 4)) == [0, 1, 2, 3]
