// Word2Vec's objectives on a block of scores: the labels, the losses and their gradients.
#pragma once
#include <algorithm>

#include "simd.h"

namespace simd {

// Marks the places in [left, right) other than `centre` with 1, and the rest of `count` with 0.
// `shares`, if given, gets the same divided by their number and that of some `others`.
INLINE void mark_window(float* marks, float* shares, int count, int left, int centre, int right,
                        int others = 0) {
  static const float lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  Vec before = splat(left - 1), own = splat(centre), after = splat(right), place = load(lanes);
  Vec share = splat(1.f / std::max(right - left - 1 + others, 1));
  // Whole blocks of 16 mostly leave one turn of the loop, which is never mispredicted.
  for (int block = 0; block < count; block += 16)
    UNROLL for (int k = block; k < block + 16; k += LANES, place = add(place, splat(LANES))) {
      Vec inside = min(min(sub(place, before), sub(after, place)), abs(sub(place, own)));
      store(marks + k, if_positive(inside, splat(1), splat(0)));
      if (shares) store(shares + k, if_positive(inside, share, splat(0)));
    }
}

// Lays out a path of n nodes as rows and signs. It goes in whole blocks, which have no branch and
// are vectorised, so it reads and writes up to 15 places too many. Their signs are 0.
INLINE void spell_path(const int32_t* __restrict nodes, const int8_t* __restrict branches, int n,
                       float* const* homes, int hot, uint32_t stride, float** __restrict rows,
                       float* __restrict signs) {
  constexpr int BLOCK = std::max(LANES, 8);
  float *shared = homes[0], *own = homes[1];
  for (; n > 0; n -= BLOCK, nodes += BLOCK, branches += BLOCK, rows += BLOCK, signs += BLOCK) {
    NO_UNROLL for (int j = 0; j < BLOCK; j++)
      rows[j] = (nodes[j] < hot ? own : shared) + uint64_t{uint32_t(nodes[j])} * stride;
    NO_UNROLL for (int j = 0; j < BLOCK; j++)
      signs[j] = static_cast<float>(branches[j] & -(j < n));
  }
}

INLINE void copy(float* target, const float* source, int count) {
  for (int k = 0; k < count; k += LANES) store(target + k, load_once(source + k));
}

INLINE void add_to(float* target, const float* source, int count) {
  for (int k = 0; k < count; k += LANES) store(target + k, add(load(target + k), load(source + k)));
}

// Row i of `labels` becomes the sum over k centres of marks[c][i] * signs[c]. Zeros follow.
INLINE void label_block(float* labels, int m, int pitch, int k, float* const* marks,
                        float* const* signs) {
  for (int64_t i = 0; i < m; i++)
    for (int j = 0; j < pitch; j += LANES) {
      Vec label = splat(0);
      for (int c = 0; c < k; c++) label = fma(splat(marks[c][i]), load(signs[c] + j), label);
      store(labels + i * pitch + j, label);
    }
  store(labels + int64_t{m} * pitch, splat(0));
}

// A label says how many times a score should be high or, if it is negative, low. With the margin
// sign(label) * score, the loss is -|label| ln sigmoid(margin). Replaces each score by the step
// that lowers it, rate * label * sigmoid(-margin), and returns the sum of the losses.
INLINE float logistic_steps(float* scores, const float* labels, int count, float rate) {
  Vec zero = splat(0), one = splat(1), loss = zero;
  for (int k = 0; k < count; k += LANES) {
    Vec label = load(labels + k), score = load(scores + k), margin = mul(label, score);
    Vec odds = exp_of_negative(sub(zero, abs(score)));
    Vec pull = mul(if_positive(margin, odds, one), mul(label, splat(rate)));
    store(scores + k, div(pull, add(one, odds)));
    // In this order, `min` lets a NaN reach the loss.
    loss = fma(abs(label), log_one_plus(odds), sub(loss, min(zero, margin)));
  }
  return sum(loss);
}

// The same for scores that should be high some times, and low some other times.
INLINE float two_way_steps(float* scores, const int8_t* highs, const int8_t* lows, int count,
                           float rate) {
  Vec zero = splat(0), one = splat(1), loss = zero;
  for (int k = 0; k < count; k += LANES) {
    Vec high = load_bytes(highs + k), low = load_bytes(lows + k);
    Vec score = load(scores + k), size = abs(score);
    Vec right = if_positive(score, high, low), wrong = if_positive(score, low, high);
    Vec odds = exp_of_negative(sub(zero, size)), pull = sub(mul(right, odds), wrong);
    Vec signed_rate = if_positive(score, splat(rate), splat(-rate));
    store(scores + k, div(mul(pull, signed_rate), add(one, odds)));
    loss = fma(wrong, size, fma(add(high, low), log_one_plus(odds), loss));
  }
  return sum(loss);
}

// Replaces n scores by rate * (one_hot(target) - softmax(scores)). Returns the loss.
static inline float softmax_steps(float* scores, int n, int target, float rate) {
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
