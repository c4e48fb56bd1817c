"""Makes a trie's next level of listed n-grams: in any order, and pruned or not."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Float32s, Float64s, Int32s, Int64s
from fastlm._base.threads import map_slices, run_in_threads
from fastlm.models.ngram.external_sort import Runs
from fastlm.models.ngram.trie import Level, Trie
from fastlm.models.ngram.workspace import Workspace
from fastlm.text.corpora.encoder import Resources

_STEP = 1 << 18


class Entries(NamedTuple):
    keys: Int64s
    """Negative where the trie lacks the context."""
    values: Float32s
    """Log probabilities beside back-offs."""
    orphans: Int32s
    """The ids of the n-grams whose keys are negative."""


def keyed(trie: Trie, grams: Int32s, values: Float32s) -> Entries:
    keys = trie.nodes(grams[:, :-1]) * trie.width + grams[:, -1]
    return Entries(keys, values, grams[keys < 0])


def add_level(trie: Trie, parts: list[Entries], is_top: bool, threads: int) -> list[int] | None:
    """Empty `parts` into a new level. If they have an n-gram twice, return its ids instead."""
    orphans = np.concatenate([part.orphans for part in parts])
    level = _joined(parts, is_top, threads)
    if len(orphans):
        _adopt(trie, orphans, level.keys, threads)

    def ascends(part: slice) -> bool:
        keys = level.keys[part.start : part.stop + 1]
        return bool((keys[1:] > keys[:-1]).all())

    if not all(map_slices(ascends, len(level.keys), _STEP, threads)):
        places, again = _sort(level.keys, threads)
        if again is not None:
            context, word = divmod(again, trie.width)
            return [*trie.grams(len(trie.levels), np.array([context]))[0], word]
        level = Level(level.keys, *(_taken(values, places, threads) for values in level[1:]))
    trie.replace_from(len(trie.levels), level)
    return None


def _joined(parts: list[Entries], is_top: bool, threads: int) -> Level:
    size = sum(len(part.keys) for part in parts)
    level = Level(np.empty(size, np.int64), np.empty(size), np.empty(0 if is_top else size))

    def copy(start: int, part: Entries) -> None:
        place = slice(start, start + len(part.keys))
        level.keys[place], level.logs[place] = part.keys, part.values[:, 0]
        if not is_top:
            level.backoffs[place] = part.values[:, 1]

    def copies() -> Iterator[partial[None]]:
        end = size
        while parts:
            yield partial(copy, end := end - len(parts[-1].keys), parts.pop())

    run_in_threads(copies(), min(threads, len(parts)))
    return level


def _sort(keys: Int64s, threads: int) -> tuple[Int64s, int | None]:
    """Put the distinct keys first, in order. Return where each was, and the first repeat."""
    workspace = Workspace(len(keys), 0, Resources(threads, sys.maxsize, None))
    blocks, places, repeated = workspace.slices(len(keys)), np.empty_like(keys), list[int]()
    runs = Runs(workspace, [block.stop - block.start for block in blocks], np.int32)

    def add(number: int) -> None:
        block = blocks[number]
        runs.add(number, keys[block], np.arange(block.start, block.stop, dtype=np.int64))

    def take(part: slice, merged: Int64s, counts: Int64s, origins: Int64s) -> None:
        keys[part], places[part] = merged, origins
        repeated.extend(merged[counts > 1][:1].tolist())

    workspace.run(add, range(len(blocks)))
    size = runs.merge(take, answer=False)[-1]
    return places[:size], min(repeated, default=None)


def _taken(values: Float64s, places: Int64s, threads: int) -> Float64s:
    taken = np.empty_like(values)
    map_slices(
        lambda p: values.take(places[p], out=taken[p], mode="clip"), len(values), _STEP, threads
    )
    return taken


def _adopt(trie: Trie, orphans: Int32s, keys: Int64s, threads: int) -> None:
    """Put back the contexts that pruning has removed, and mend the `keys` of the next level."""
    lost = np.flatnonzero(keys < 0)

    def nodes(length: int) -> Int64s:
        parts = map_slices(lambda p: trie.nodes(orphans[p, :length]), len(orphans), _STEP, threads)
        return np.concatenate(parts)

    for length in range(2, orphans.shape[1]):
        if len(missing := np.flatnonzero(nodes(length) < 0)):
            wanted = nodes(length - 1)[missing] * trie.width + orphans[missing, length - 1]
            places, _ = _sort(wanted, threads)
            above = trie.levels[length].keys if length < len(trie.levels) else keys
            _insert(trie, wanted[: len(places)], orphans[missing[places], :length], above, threads)
    keys[lost] = nodes(orphans.shape[1] - 1) * trie.width + orphans[:, -1]


def _insert(trie: Trie, keys: Int64s, grams: Int32s, children: Int64s, threads: int) -> None:
    """List n-grams at the probability that backing off gives them, which changes no score."""
    depth = grams.shape[1] - 1
    logs = np.concatenate(
        map_slices(lambda p: trie.score_last(grams[p]), len(grams), _STEP, threads)
    )
    level = trie.levels[depth]
    places = np.searchsorted(level.keys, keys)
    added = keys, np.minimum(logs, 0), np.zeros(len(keys))
    level = Level(*(np.insert(old, places, new) for old, new in zip(level, added, strict=True)))

    def renumber(part: slice) -> None:  # the nodes that their keys refer to have moved
        children[part] += (
            np.searchsorted(places, children[part] // trie.width, "right") * trie.width
        )

    map_slices(renumber, len(children), _STEP, threads)
    trie.replace_from(depth, level, *trie.levels[depth + 1 :])
    trie.prepare(len(children), threads)
