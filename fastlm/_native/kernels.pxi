# One source for every instruction set: each kernels_*.pyx is this file under other flags.
# The included files share one namespace, with these imports. Start reading at word2vec.pxi.

cimport cython
from libc.math cimport expf, isfinite, log, logf, sqrt
from libc.stdint cimport UINT64_MAX, int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset
from libcpp.algorithm cimport fill, upper_bound
from libcpp.memory cimport unique_ptr
from libcpp.vector cimport vector

from fastlm._native cimport simd
from fastlm._native.classifier.rankings cimport Prediction, Ranking
from fastlm._native.classifier.sparse_rows cimport add_sparse_row
from fastlm._native.classifier.texts cimport (
    TEXT_END, TextBatch, Word, WordSlot, WordSplitter, hash_word,
)
from fastlm._native.counts.cell cimport Cell
from fastlm._native.simd cimport bags as bag_ops
from fastlm._native.simd.bags cimport BagEntry, ScoredLabel, TopLabels, UnweightedEntry
from fastlm._native.simd.draws cimport GOLDEN_GAMMA, below, key_from, random_bits
from fastlm._native.text.hashes cimport SHORT_NGRAM, add_ngram_hashes_between, hash_short_ngrams

import numpy as np

from fastlm._base.arrays import aligned_zeros
from fastlm._base.errors import InputError
from fastlm._native.classifier.records import LINK_LIMIT, OBJECTIVES, SparseRows
from fastlm._native.training.records import HierarchicalSoftmax, NegativeSampling

include "training/hogwild.pxi"
include "training/row_rates.pxi"
include "training/windows.pxi"
include "training/step.pxi"
include "training/negative_sampling.pxi"
include "training/hierarchical_softmax.pxi"
include "training/objectives.pxi"
include "training/cbow.pxi"
include "training/subwords.pxi"
include "training/worker.pxi"
include "training/word2vec.pxi"
include "training/tags.pxi"
include "training/doc2vec.pxi"
include "training/glove.pxi"
include "algebra/products.pxi"
include "algebra/nearest.pxi"
include "topics/gibbs.pxi"
include "topics/cvb0.pxi"
include "classifier/features.pxi"
include "classifier/training.pxi"
include "classifier/prediction.pxi"
include "algebra/centroids.pxi"
include "encoder/encoding.pxi"
include "encoder/contrastive.pxi"
