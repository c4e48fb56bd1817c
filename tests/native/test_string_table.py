import numpy as np

from fastlm._native.text import strings
from fastlm._native.text.tokens import StringTable


def merge(table, words):
    return table.merge(*strings.pack(words), np.ones(len(words), np.int64)).tolist()


def test_empty_strings_are_never_found_and_disturb_no_others():
    table = StringTable()
    assert merge(table, [""] * 20) == list(range(20))  # the table grows while it has no text
    assert merge(table, ["a", "", "a", "b"]) == [20, 21, 20, 22]
    assert table.find_all(*strings.pack(["b", "", "a", "c"])).tolist() == [22, -1, 20, -1]
    assert table.find_all(*strings.pack([""])).tolist() == [-1]
