// Word2Vec's objectives on a block of scores: the labels, the losses and their gradients.
#pragma once
#include <algorithm>

#include "simd.h"

namespace simd {

// Writes `value` at the places in [left, right) other than `centre`, and 0 at the rest of `count`.
INLINE void mark_window(float* marks, int count, int left, int centre, int right, float value) {
  static const float lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  for (int k = 0; k < count; k += LANES) {
    Vec place = add(load(lanes), splat(k));
    Vec inside = min(sub(place, splat(left - 1)), sub(splat(right), place));
    store(marks + k, if_positive(min(inside, abs(sub(place, splat(centre)))), splat(value), splat(0)));
  }
}

// Row i of `labels` becomes marks[0][i] * signs[0] + marks[1][i] * signs[1]. Zeros follow.
INLINE void label_block(float* labels, int m, int pitch, float* const* marks, float* const* signs) {
  for (int i = 0; i < m; i++) {
    Vec first = splat(marks[0][i]), second = splat(marks[1][i]);
    for (int j = 0; j < pitch; j += LANES)
      store(labels + i * pitch + j, fma(first, load(signs[0] + j), mul(second, load(signs[1] + j))));
  }
  store(labels + m * pitch, splat(0));
}

// A label says how many times a score should be high or, if it is negative, low. With the margin
// sign(label) * score, the loss is -|label| ln sigmoid(margin). Replaces each score by the step
// that lowers it, rate * label * sigmoid(-margin), and returns the sum of the losses.
INLINE float logistic_steps(float* scores, const float* labels, int count, float rate) {
  Vec zero = splat(0), one = splat(1), loss = zero;
  for (int k = 0; k < count; k += LANES) {
    Vec label = load(labels + k), score = load(scores + k), size = abs(score);
    Vec margin = if_positive(label, score, sub(zero, score));
    Vec odds = exp_of_negative(sub(zero, size));
    Vec pull = mul(if_positive(margin, odds, one), mul(label, splat(rate)));
    store(scores + k, div(pull, add(one, odds)));
    // (size - margin) / 2 is max(-margin, 0), written so that a NaN reaches the loss.
    loss = fma(abs(label), fma(sub(size, margin), splat(.5f), log_one_plus(odds)), loss);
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
