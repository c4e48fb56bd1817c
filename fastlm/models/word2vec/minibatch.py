"""Plans the minibatches: their output rows, and how many predictions a step makes at once.

A step takes all its gradients at the old weights. A row that gets many of them together overshoots,
where single steps would have corrected each other. So minibatches are as large as the rate allows.
"""

import math
from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Float64s, Int64s
from fastlm._native.training import records
from fastlm._native.training.records import HierarchicalSoftmax, NegativeSampling, Paths
from fastlm.models.word2vec import sampling
from fastlm.models.word2vec.huffman import huffman_paths
from fastlm.models.word2vec.rates import negative_weight
from fastlm.models.word2vec.settings import Word2VecSettings, adapts_rates, mean_context_size

# The limit on the summed rates of one row's gradients in a step. It is empirical: a step may make
# 24 predictions at the rate 0.05, and 12 at 0.1.
MAX_STEP_RATE = 1.22
CENTRES = 3  # that share negatives in skip-gram: with 5 negatives, they fill 8 lanes
POOL_SETS = 4  # sets of negatives that are used in rotation
USES = 8  # of each of those sets
WHOLE_SENTENCE_INPUTS = 2  # that share a set of negatives, where the windows are whole sentences
PLAIN_CBOW_USES = 1  # with more, it is faster but scores below gensim, most of all on inflections
TOP_NODES = 8  # as in the kernel
_TOP_NODES_WINDOW = 63  # at most, since the kernel counts a window's branches in signed bytes
_PATH_PADDING = (0, 16)  # entries that the kernel may read past the last path
_UNLIMITED = 2**20  # inputs
_WIDE_CONTEXT = 8  # words, beyond which a step is split instead of having fewer centres
_OVERSHOOT = 1.3  # allowed to the rare step whose windows are all widest, as splitting is slow


class MinibatchPlan(NamedTuple):
    objective: NegativeSampling | HierarchicalSoftmax | None
    centres: int  # that share a set of negatives, or 0
    max_inputs: int  # of a step
    output_visits: Float64s  # the expected visits to each output row, for one centre
    untrained_loss: float  # of a prediction


def plan_minibatches(
    settings: Word2VecSettings,
    counts: Int64s,
    frequencies: Float64s,
    rate: float,
    has_bags: bool = False,
    whole_sentences: bool = False,
    paths: Paths | None = None,
) -> MinibatchPlan:
    """`frequencies` has each word's fraction of the tokens that subsampling keeps.

    Hierarchical softmax takes `paths`, or else those of the Huffman tree of `counts`.
    """
    if settings.objective not in ("softmax", "hierarchical"):
        plan = _plan_negative_sampling(settings, counts, frequencies, rate, has_bags)
        if whole_sentences and settings.architecture == "skipgram" and not adapts_rates(settings):
            # All inputs of such a step are alike, and would push each negative the same way.
            return plan._replace(centres=0, max_inputs=min(plan.max_inputs, WHOLE_SENTENCE_INPUTS))
        return plan
    max_inputs = int(np.clip(MAX_STEP_RATE / rate / 2, 1, _UNLIMITED))
    if settings.objective == "softmax":
        return MinibatchPlan(None, 0, max_inputs, np.ones(len(counts)), math.log(len(counts)))
    paths = paths or huffman_paths(counts)
    visits = np.bincount(paths.nodes, np.repeat(frequencies, np.diff(paths.offsets))).astype(float)
    batches_top = settings.architecture == "skipgram" and settings.window <= _TOP_NODES_WINDOW
    tree = split_top_nodes(paths, max_inputs // mean_context_size(settings) if batches_top else 0)
    return MinibatchPlan(tree, 0, max_inputs, visits, visits.sum() * math.log(2))


def _plan_negative_sampling(
    settings: Word2VecSettings, counts: Int64s, frequencies: Float64s, rate: float, has_bags: bool
) -> MinibatchPlan:
    """Skip-gram on bags shares negatives less: they all push the common n-gram rows one way."""
    noise = sampling.negative_probabilities(counts, settings.ns_exponent)
    weight = negative_weight(settings)
    table = sampling.negative_table(noise)
    objective = NegativeSampling(table, settings.negative, POOL_SETS, USES, weight)
    visits = frequencies + settings.negative * noise
    loss = (1 + settings.negative * weight) * math.log(2)
    if settings.fresh_negatives:
        return MinibatchPlan(objective._replace(pool_sets=2, uses=1), 0, 1, visits, loss)
    predictions = MAX_STEP_RATE / rate / max(1, visits.max())  # a set may repeat a dominant word
    context = min(mean_context_size(settings), _WIDE_CONTEXT)
    centres = int(np.clip(predictions // context, 1, 2 if has_bags else CENTRES))
    fits = centres * 2 * settings.window <= _OVERSHOOT * predictions
    max_inputs = _UNLIMITED if fits else int(np.clip(predictions // centres, 1, _UNLIMITED))
    if settings.architecture == "cbow":
        centres = 2
        if not (has_bags or adapts_rates(settings)):
            objective = objective._replace(uses=PLAIN_CBOW_USES)
    elif has_bags or settings._input_kind() == "nodes":  # reuse would add too much noise
        objective = objective._replace(uses=1)
    return MinibatchPlan(objective, centres, max_inputs, visits, loss)


def split_top_nodes(paths: Paths, batch_size: int) -> HierarchicalSoftmax:
    """Take the top nodes out of the paths, to be trained in minibatches, unless the size is 0."""
    offsets, nodes, signs = paths
    words = len(offsets) - 1
    top_nodes = None
    if batch_size and words > TOP_NODES:
        is_top = nodes < TOP_NODES
        indices = np.flatnonzero(is_top)
        leaves = np.searchsorted(offsets, indices, "right") - 1
        branches = np.zeros((words, 2 * TOP_NODES), np.uint8)
        branches[leaves, nodes[indices] + TOP_NODES * (signs[indices] < 0)] = 1
        top_nodes = records.TopNodeBranches(branches, batch_size)
        offsets = offsets - np.searchsorted(indices, offsets)
        nodes, signs = nodes[~is_top], signs[~is_top]
    padded = Paths(offsets, np.pad(nodes, _PATH_PADDING), np.pad(signs, _PATH_PADDING))
    return HierarchicalSoftmax(padded, top_nodes)
