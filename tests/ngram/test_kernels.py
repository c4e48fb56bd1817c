from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from twins import ngram as twin

from fastlm import NGram, Vocabulary
from fastlm._native.files.arpa import parse_entries
from fastlm._native.ngram.counting import add_boundaries, sort_unique
from fastlm._native.ngram.lookup import hash_slots
from fastlm._native.text.tokens import StringTable

pytestmark = pytest.mark.filterwarnings("ignore:the text is too small")


@pytest.mark.parametrize("size", [0, 1, 3000])
@pytest.mark.parametrize("bits", [0, 3, 12, 40, 63])
def test_sorting_unique_keys(size, bits):
    random = np.random.default_rng(bits)
    pool = np.append(random.integers(2**bits, size=500), [-1, -(2**62)] * 20)
    keys, (counts, payloads) = random.choice(pool, size), random.integers(2**40, size=(2, size))
    expected = twin.sort_unique(keys.tolist(), counts.tolist(), payloads.tolist())
    assert tuple(array.tolist() for array in sort_unique(keys, counts, payloads)) == expected
    assert (
        sort_unique(keys, None, None)[1].tolist() == twin.sort_unique(keys, [1] * size, payloads)[1]
    )


@pytest.mark.parametrize("step", [1, 2, 7, 1000])
def test_spans_join_up_to_the_whole_text(step):
    random = np.random.default_rng(0)
    lines = [
        [1] * opens + random.integers(3, 9, length).tolist() + [2] * closes
        for opens, length, closes in random.integers([2, 7, 2], size=(80, 3))
    ]
    ids = np.array([id for line in lines for id in line], np.int32)
    offsets, same = np.cumsum([0, *map(len, lines)]), np.arange(9, dtype=np.int32)
    joined = []
    for start, stop in pairwise([*range(0, len(ids), step), len(ids)]):
        tokens, overlap, misplaced = add_boundaries(ids, offsets, same, start, stop, 3)
        assert misplaced == -1 and tokens[:overlap].tolist() == joined[len(joined) - overlap :]
        assert not len(tokens) or tokens[0] == 1 or overlap == 3
        joined += tokens[overlap:].tolist()
    assert joined == twin.with_boundaries(lines)


def test_words_that_differ_in_any_byte_are_distinct():
    words = ["a" * before + last + "a" * after for before in range(20) for after in range(20)
             for last in "b\0é"]  # fmt: skip
    known, asked = Vocabulary.of(words[::2]), Vocabulary.of(words)
    spans = np.column_stack([asked.offsets[:-1], asked.offsets[1:]])
    found = StringTable.of(known.text, known.offsets).find_spans(asked.text, *spans.T)
    assert found.tolist() == [known.index.get(word, -1) for word in words]


def test_fields_end_only_at_spaces_and_tabs():
    words = ["x" * size + odd + "y" for size in range(18) for odd in ("", "\x0b", "\0", "!", "é")]
    text = "".join(f"-1 {word}\t{word}\n" for word in words).encode()
    spans, _, lines, length = parse_entries(np.frombuffer(text + b"\\end\\\n", np.uint8), 2)
    assert [text[start:stop].decode() for start, stop in spans[::2]] == words
    assert (lines, length) == (len(words), len(text))


@pytest.mark.parametrize("smoothing", ["kneser-ney", "add-k", "mle"])
def test_searches_with_and_without_indexes(prose, smoothing, monkeypatch):
    monkeypatch.setattr("fastlm.models.ngram.trie._KEYS_PER_GROUP", 16)  # so that some overflow
    model = NGram(order=4, smoothing=smoothing).fit(prose)
    trie = model._trie
    table, random = twin.table_of(trie), np.random.default_rng(1)
    grams = random.permutation(np.array([gram for gram in table if len(gram) == 4], np.int32))[:700]
    grams = np.where(random.random(grams.shape) < 0.15, grams[::-1], grams)

    def mislead():  # to another key of the group, as a near tag does
        for (keys, _, _), index in zip(trie.tables[1:], trie.indexes, strict=True):
            groups = np.split(keys, index.starts[1:-1])
            index.slots[:] = hash_slots(np.concatenate([g[::-1] for g in groups]), index.starts)

    assert not trie.is_indexed
    for change in (int, partial(trie.build_indexes, model._limits), mislead):
        change()
        for length in range(1, 5):
            rows = list(map(tuple, (part := grams[:, :length]).tolist()))
            assert trie.searcher.nodes(part).tolist() == [table.get(row, [-1])[0] for row in rows]
            expected = [twin.score(trie, table, row) for row in rows]
            np.testing.assert_array_equal(trie.searcher.score_last(part), expected)
    with pytest.raises(IndexError):
        trie.searcher.score_last(grams + trie.vocab_size)
