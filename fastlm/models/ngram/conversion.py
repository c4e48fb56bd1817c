"""Converts between a back-off trie and an ARPA file, whose n-grams may be unsorted or pruned."""

import sys
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Float32s, Float64s, Int32s, Int64s
from fastlm._base.errors import InputError, SettingError
from fastlm._base.pages import release_pages
from fastlm._base.threads import map_slices
from fastlm._native.ngram.checks import SPECIAL_TOKENS
from fastlm._native.text.tokens import StringTable
from fastlm.formats.arpa import ArpaReader, check_words, write_arpa
from fastlm.io.files import PathLike
from fastlm.models.ngram.external_sort import ExternalSort, Workspace
from fastlm.models.ngram.sentences import END, START, UNKNOWN, with_special_tokens
from fastlm.models.ngram.trie import BackoffTrie, NGramTable
from fastlm.text.corpora.resources import Resources
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.vocabulary import Vocabulary

_CMU_UNKNOWN = "<UNK>"  # as the CMU toolkit writes <unk>
_STEP = 1 << 18  # n-grams in each task of a thread
_MAPPED_NGRAMS = 1 << 19  # that are written between two releases of a mapped model's pages


class _Block(NamedTuple):
    """Some n-grams of one order."""

    keys: Int64s  # negative where the trie lacks the context
    values: Float32s  # log probabilities beside back-offs
    orphans: Int32s  # the word ids of the n-grams whose keys are negative


def check_exportable(words: Vocabulary, tokenizer: Tokenizer) -> None:
    """Refuse a model that would give other scores as an ARPA file."""
    if tokenizer.phrases:
        raise SettingError(
            "an ARPA file cannot keep the `phrases`, so it would give other scores: save the "
            "model as a .fastlm file, or fit it on text whose phrases are joined already"
        )
    if words.find(_CMU_UNKNOWN) is not None:
        raise InputError(
            "kenlm takes the word <UNK> for <unk>, so an ARPA file would give other scores: write "
            "<unk> in the text, or save the model as a .fastlm file"
        )
    check_words(words)


def trie_to_arpa(path: PathLike, trie: BackoffTrie, lexicon: Lexicon, threads: int) -> None:
    def entries(order: int, rows: slice) -> tuple[Int32s, Float64s, Float64s]:
        if rows.start % _MAPPED_NGRAMS == 0:
            release_pages(*chain(*trie.tables))
        table = trie.tables[order - 1]
        return trie.ngrams(order, rows), table.log_probs[rows], table.backoffs[rows]

    words = lexicon.vocabulary
    check_exportable(words, lexicon.tokenizer)
    words = with_special_tokens(words)
    write_arpa(path, words, lexicon.tokenizer, trie.sizes, entries, threads)


def arpa_to_trie(arpa: ArpaReader, threads: int) -> tuple[BackoffTrie, Vocabulary]:
    """Return the trie, and its words without the special tokens."""
    listed, values = arpa.read_unigrams()
    special = list(SPECIAL_TOKENS)
    if listed.find(special[END]) is None:
        raise InputError(f"{arpa.name} has no </s> among its 1-grams, so no sentence can end")
    if listed.find(special[UNKNOWN]) is None and listed.find(_CMU_UNKNOWN) is not None:
        special[UNKNOWN] = _CMU_UNKNOWN
    words = Vocabulary.of(special).plus(listed)
    index = StringTable.of(words.text, words.offsets)
    size = len(words)
    ids = index.find_all(listed.text, listed.offsets)
    unigrams = NGramTable(np.arange(size, dtype=np.int64), np.full(size, -np.inf), np.zeros(size))
    unigrams.log_probs[ids], unigrams.backoffs[ids] = values.T
    trie = BackoffTrie([unigrams], backs_off=True, start_log_prob=unigrams.log_probs[START])
    unigrams.log_probs[START] = -np.inf

    def make_block(ngrams: Int32s, values: Float32s) -> _Block:
        keys = trie.searcher.nodes(ngrams[:, :-1]) * size + ngrams[:, -1]
        return _Block(keys, values, ngrams[keys < 0])

    for order, count in enumerate(arpa.sizes[1:], 2):
        trie.build_indexes(_unlimited(threads))
        blocks = arpa.read_ngrams(order, index, make_block)
        orphans = np.concatenate([block.orphans for block in blocks])
        table = _concatenate(blocks, order < len(arpa.sizes), threads)
        if len(orphans):
            _restore_contexts(trie, orphans, table.keys, threads)
        if not all(map_slices(partial(_ascends, table.keys), count, _STEP, threads)):
            permutation, duplicate = _sort(table.keys, threads)
            if duplicate is not None:
                context, word = divmod(duplicate, size)
                ngram = [*trie.ngrams(order - 1, np.array([context]))[0], word]
                raise arpa.duplicate_error(words.take(ngram).words)
            table = NGramTable(table.keys, *(_take(a, permutation, threads) for a in table[1:]))
            del permutation
        trie.replace_from(order - 1, table)
    trie.replace_from(len(arpa.sizes) - 1, trie.tables[-1]._replace(backoffs=np.empty(0)))
    trie.build_indexes(_unlimited(threads))
    return trie, words.take(np.arange(len(special), size))


def _unlimited(threads: int) -> Resources:
    return Resources(threads, sys.maxsize, None)


def _concatenate(blocks: list[_Block], has_backoffs: bool, threads: int) -> NGramTable:
    """Move the blocks into one table, freeing each as soon as it is copied."""
    starts = np.cumsum([0, *(len(block.keys) for block in blocks)])
    size = starts[-1]
    pending = dict(enumerate(blocks))
    blocks.clear()
    table = NGramTable(np.empty(size, np.int64), np.empty(size), np.empty(size * has_backoffs))

    def move(one: slice) -> None:
        block = pending.pop(one.start)
        rows = slice(starts[one.start], starts[one.stop])
        table.keys[rows] = block.keys
        table.log_probs[rows] = block.values[:, 0]
        if has_backoffs:
            table.backoffs[rows] = block.values[:, 1]

    map_slices(move, len(pending), 1, threads)
    return table


def _ascends(keys: Int64s, part: slice) -> bool:
    keys = keys[part.start : part.stop + 1]
    return bool((keys[1:] > keys[:-1]).all())


def _sort(keys: Int64s, threads: int) -> tuple[Int64s, int | None]:
    """Sort the unique keys to the front, in place. Return their old indices, and any duplicate."""
    workspace = Workspace(len(keys), 0, _unlimited(threads))
    blocks = workspace.slices(len(keys))
    sort = ExternalSort(workspace, [block.stop - block.start for block in blocks], np.int32)

    def add_run(run: int) -> None:
        block = blocks[run]
        sort.add_run(run, keys[block], np.arange(block.start, block.stop, dtype=np.int64))

    workspace.run(add_run, range(len(blocks)))
    permutation = np.empty_like(keys)
    duplicates = []
    for part, unique, counts, origins in sort.merge(reply=False):
        keys[part] = unique
        permutation[part] = origins
        duplicates += unique[counts > 1][:1].tolist()
    return permutation[: part.stop], min(duplicates, default=None)


def _take(values: Float64s, indices: Int64s, threads: int) -> Float64s:
    out = np.empty_like(values)
    map_slices(lambda p: values.take(indices[p], out=out[p], mode="clip"), len(out), _STEP, threads)
    return out


def _restore_contexts(trie: BackoffTrie, orphans: Int32s, keys: Int64s, threads: int) -> None:
    """Insert the contexts that pruning has removed, and correct the `keys` of the next order."""
    lost = np.flatnonzero(keys < 0)

    def prefixes(length: int) -> Int64s:
        parts = map_slices(
            lambda p: trie.searcher.nodes(orphans[p, :length]), len(orphans), _STEP, threads
        )
        return np.concatenate(parts)

    for length in range(2, orphans.shape[1]):
        missing = np.flatnonzero(prefixes(length) < 0)
        if len(missing):
            new = prefixes(length - 1)[missing] * trie.vocab_size + orphans[missing, length - 1]
            origins, _ = _sort(new, threads)
            children = trie.tables[length].keys if length < len(trie.tables) else keys
            ngrams = orphans[missing[origins], :length]
            _insert(trie, new[: len(origins)], ngrams, children, threads)
    keys[lost] = prefixes(orphans.shape[1] - 1) * trie.vocab_size + orphans[:, -1]


def _insert(
    trie: BackoffTrie, keys: Int64s, ngrams: Int32s, children: Int64s, threads: int
) -> None:
    """Add n-grams with the probabilities that backing off gives them, which changes no score."""
    depth = ngrams.shape[1] - 1
    size = trie.vocab_size
    scores = map_slices(lambda p: trie.searcher.score_last(ngrams[p]), len(ngrams), _STEP, threads)
    added = keys, np.minimum(np.concatenate(scores), 0), np.zeros(len(keys))
    indices = np.searchsorted(trie.tables[depth].keys, keys)
    table = NGramTable(*map(np.insert, trie.tables[depth], [indices] * 3, added))

    def renumber(part: slice) -> None:  # the nodes that the children's keys refer to have moved
        children[part] += np.searchsorted(indices, children[part] // size, "right") * size

    map_slices(renumber, len(children), _STEP, threads)
    trie.replace_from(depth, table, *trie.tables[depth + 1 :])
    trie.build_indexes(_unlimited(threads))
