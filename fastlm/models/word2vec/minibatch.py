"""The shape of a step: which output rows it meets, and how many predictions it makes at once.

A step takes all its gradients at the old weights. A row that gets many of them together overshoots,
where single steps would have corrected each other. So steps are as large as the rate allows.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastlm._base.arrays import Float64s, Int64s
from fastlm._native.training.records import Crown, NegativeSampling, Paths, Tree
from fastlm.models.word2vec import sampling
from fastlm.models.word2vec.huffman import huffman_paths
from fastlm.models.word2vec.settings import Word2VecSettings, mean_context

STEP_RATE = 1.22  # the most that the rates of one row's gradients may add up to in a step
CENTRES = 3  # that share negatives in skip-gram: with 5 of those, they fill 8 lanes
POOL, USES = 4, 8  # sets of negatives that take turns, and the turns of each
CROWN = 8  # nodes
_SPARE = (0, 16)  # places that the kernel may read past the last path


class Steps(NamedTuple):
    objective: NegativeSampling | Tree | None
    centres: int
    most_inputs: int
    meetings: Float64s  # how often each output row meets a centre
    untrained_loss: float


def plan_steps(
    settings: Word2VecSettings,
    counts: Int64s,
    shares: Float64s,
    rate: float,
    composed: bool = False,
) -> Steps:
    """`shares` holds each word's share of the centres.

    In skip-gram, inputs that are `composed` share fewer negatives: all the words that one meets in
    a run would push their common rows the same way.
    """
    at_once = int(np.clip(STEP_RATE / rate / 2, 1, 2**20))
    if settings.objective == "softmax":
        return Steps(None, 0, at_once, np.ones(len(counts)), math.log(len(counts)))
    if settings.objective == "hierarchical":
        paths = huffman_paths(counts)
        visits: Any = np.bincount(paths.nodes, np.repeat(shares, np.diff(paths.offsets)))
        has_crown = settings.architecture == "skipgram" and settings.window < 64  # bytes count it
        block = at_once // mean_context(settings) if has_crown else 0
        return Steps(cut_tree(paths, block), 0, at_once, visits, visits.sum() * math.log(2))
    chances, size = sampling.negative_probabilities(counts, settings.ns_exponent), settings.negative
    table, meetings = sampling.negative_table(chances), shares + size * chances
    loss = (1 + size) * math.log(2)
    if settings.fresh_negatives:
        return Steps(NegativeSampling(table, size, 2, 1), 0, 1, meetings, loss)
    # A dominating word is in a set several times.
    predictions, context = STEP_RATE / rate / max(1, meetings.max()), mean_context(settings)
    centres = int(np.clip(predictions // min(context, 8), 1, 2 if composed else CENTRES))
    # Splitting a step is slow, so the rare one whose windows are all at their widest may go over.
    fitting = (
        math.inf if centres * 2 * settings.window <= 1.3 * predictions else predictions // centres
    )
    cbow = settings.architecture == "cbow"
    centres = 2 if cbow else centres
    objective = NegativeSampling(table, size, POOL, 1 if composed and not cbow else USES)
    return Steps(objective, centres, int(np.clip(fitting, 1, 2**20)), meetings, loss)


def cut_tree(paths: Paths, block: int) -> Tree:
    """Cut off the crown, if a `block` of inputs can meet it."""
    offsets, nodes, signs = paths
    words, crown = len(offsets) - 1, None
    if block and words > CROWN:
        places = np.flatnonzero(is_top := nodes < CROWN)
        turns = np.zeros((words, 2 * CROWN), np.uint8)
        leaves = np.searchsorted(offsets, places, "right") - 1
        turns[leaves, nodes[places] + CROWN * (signs[places] < 0)] = 1
        offsets, crown = offsets - np.searchsorted(places, offsets), Crown(turns, block)
        nodes, signs = nodes[~is_top], signs[~is_top]
    return Tree(Paths(offsets, np.pad(nodes, _SPARE), np.pad(signs, _SPARE)), crown)
