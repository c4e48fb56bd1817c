// The losses of a matrix of scores, their gradients, and the labels that they need.
//
// Here and in all that is computed from them, gradients are stored times -rate. So an update of
// the weights is a plain addition.
#pragma once
#include <algorithm>

#include "simd.h"

namespace simd {

// Sets `mask` to 0 at `centre`, and at the indices below `count` that are not in [left, right). It
// is 1 beside the centre, and `slope` less at each further index. `mean_weights`, if given, gets
// the mask divided by `total`.
INLINE void window_mask(float* mask, float* mean_weights, int count, int left, int centre,
                        int right, float slope, float total) {
  static const float lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  Vec before = splat(left - 1), middle = splat(centre), after = splat(right), index = load(lanes);
  Vec weight = splat(1.f / std::max(total, 1.f));
  // With blocks of 16 the outer loop mostly runs once, so its branch is never mispredicted.
  for (int block = 0; block < count; block += 16)
    UNROLL for (int k = block; k < block + 16; k += LANES, index = add(index, splat(LANES))) {
      Vec distance = abs(sub(index, middle));
      Vec inside = min(min(sub(index, before), sub(after, index)), distance);
      Vec height = if_positive(inside, fma(distance, splat(-slope), splat(1 + slope)), splat(0));
      store(mask + k, height);
      if (mean_weights) store(mean_weights + k, mul(height, weight));
    }
}

// Turns a Huffman path of n nodes into row pointers and labels. `bases` and `hot` are those of
// `HogwildRows`. Whole blocks vectorise without a branch, so it reads and writes up to 15 entries
// past the end. Their labels are 0.
INLINE void expand_path(const int32_t* __restrict nodes, const int8_t* __restrict signs, int n,
                        float* const* bases, int hot, uint32_t stride, float** __restrict rows,
                        float* __restrict labels) {
  constexpr int BLOCK = std::max(LANES, 8);
  float *shared = bases[0], *local = bases[1];
  for (; n > 0; n -= BLOCK, nodes += BLOCK, signs += BLOCK, rows += BLOCK, labels += BLOCK) {
    NO_UNROLL for (int j = 0; j < BLOCK; j++)
      rows[j] = (nodes[j] < hot ? local : shared) + uint64_t{uint32_t(nodes[j])} * stride;
    NO_UNROLL for (int j = 0; j < BLOCK; j++) labels[j] = static_cast<float>(signs[j] & -(j < n));
  }
}

INLINE void copy(float* target, const float* source, int count) {
  for (int k = 0; k < count; k += LANES) store(target + k, load_once(source + k));
}

INLINE void add_to(float* target, const float* source, int count) {
  for (int k = 0; k < count; k += LANES) store(target + k, add(load(target + k), load(source + k)));
}

INLINE void multiply(float* products, const float* a, const float* b, int count) {
  for (int k = 0; k < count; k += LANES) store(products + k, mul(load(a + k), load(b + k)));
}

// A sum of k outer products: labels[i][j] is the sum over centres c of masks[c][i] * signs[c][j].
// A vector of zeros follows the m rows.
INLINE void label_matrix(float* labels, int m, int pitch, int k, float* const* masks,
                         float* const* signs) {
  for (int64_t i = 0; i < m; i++)
    for (int j = 0; j < pitch; j += LANES) {
      Vec label = splat(0);
      for (int c = 0; c < k; c++) label = fma(splat(masks[c][i]), load(signs[c] + j), label);
      store(labels + i * pitch + j, label);
    }
  store(labels + int64_t{m} * pitch, splat(0));
}

// The logistic loss. A label of +k stands for k positive examples, -k for k negative ones, and 0
// for none. With the margin sign(label) * score, the loss is -|label| ln sigmoid(margin). Replaces
// each score by rate * label * sigmoid(-margin), and returns the sum of the losses.
INLINE float logistic_gradients(float* scores, const float* labels, int count, float rate) {
  Vec zero = splat(0), one = splat(1), loss = zero;
  for (int k = 0; k < count; k += LANES) {
    Vec label = load(labels + k), score = load(scores + k), margin = mul(label, score);
    Vec odds = exp_of_negative(sub(zero, abs(score)));
    Vec numerator = mul(if_positive(margin, odds, one), mul(label, splat(rate)));
    store(scores + k, div(numerator, add(one, odds)));
    // In this order, `min` lets a NaN reach the loss.
    loss = fma(abs(label), log_one_plus(odds), sub(loss, min(zero, margin)));
  }
  return sum(loss);
}

// The logistic loss of scores that each have a count of positive and of negative examples.
INLINE float binomial_gradients(float* scores, const int8_t* positives, const int8_t* negatives,
                                int count, float rate) {
  Vec zero = splat(0), one = splat(1), loss = zero;
  for (int k = 0; k < count; k += LANES) {
    Vec high = load_bytes(positives + k), low = load_bytes(negatives + k);
    Vec score = load(scores + k), magnitude = abs(score);
    Vec right = if_positive(score, high, low), wrong = if_positive(score, low, high);
    Vec odds = exp_of_negative(sub(zero, magnitude)), numerator = sub(mul(right, odds), wrong);
    Vec signed_rate = if_positive(score, splat(rate), splat(-rate));
    store(scores + k, div(mul(numerator, signed_rate), add(one, odds)));
    loss = fma(wrong, magnitude, fma(add(high, low), log_one_plus(odds), loss));
  }
  return sum(loss);
}

// The cross-entropy loss. Replaces n scores by rate * (one_hot(target) - softmax(scores)).
static inline float softmax_gradients(float* scores, int n, int target, float rate) {
  float top = *std::max_element(scores, scores + n), gap = top - scores[target];
  int whole = n - n % LANES;
  Vec sums = splat(0);
  for (int j = 0; j < whole; j += LANES) {
    Vec odds = exp_of_negative(sub(load(scores + j), splat(top)));
    store(scores + j, odds);
    sums = add(sums, odds);
  }
  float total = sum(sums);
  for (int j = whole; j < n; j++) total += scores[j] = std::exp(scores[j] - top);
  for (int j = 0; j < n; j++) scores[j] *= -rate / total;
  scores[target] += rate;
  return gap + std::log(total);
}

}  // namespace simd
