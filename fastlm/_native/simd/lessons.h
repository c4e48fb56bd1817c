// Whole logistic steps, each in one call. Their scores lie by output with no gaps, so fewer lanes
// idle, and the pass begins while the last outputs are still being judged. They return the loss.
#pragma once
#include "exchange.h"
#include "losses.h"

namespace simd {

constexpr int MOST_AT_ONCE = 12;  // inputs

// All that a step needs beside its inputs.
struct Lesson {
  float** outputs;  // with 3 spare rows
  int n;
  const float* labels;  // for each output in turn, those of all inputs
  float* scores;  // room for as many
  Coming coming;
  float rate;
};

// Scores some outputs against the inputs from FIRST on, in tiles that fit the registers. The last
// tile goes first: it stores in fours, and so may write over the start of the next output's scores.
template <int OUTPUTS, int INPUTS, int FIRST = 0>
INLINE void score_outputs(Rows outputs, Rows inputs, int length, float* scores) {
  constexpr int LEFT = INPUTS - FIRST, NOW = OUTPUTS * (LEFT + 1) + 1 < REGISTERS ? LEFT : 4;
  if constexpr (NOW < LEFT)
    score_outputs<OUTPUTS, INPUTS, FIRST + NOW>(outputs, inputs, length, scores);
  dot_tile<0, OUTPUTS, NOW, NOW == INPUTS>(outputs, inputs + FIRST, length, scores + FIRST, INPUTS);
}

// Skip-gram, for outputs that are all different.
template <int INPUTS>
static float learn(Rows inputs, Rows targets, const Lesson& lesson, int length) {
  const auto [outputs, n, labels, scores, coming, rate] = lesson;
  constexpr int TILE = 4 * INPUTS + 5 <= REGISTERS ? 4 : 2;  // outputs
  int j = 0;
  if constexpr (TILE == 4)
    for (; j + 2 < n; j += 4)
      score_outputs<4, INPUTS>(outputs + j, inputs, length, scores + j * INPUTS);
  for (; j < n; j += 2) score_outputs<2, INPUTS>(outputs + j, inputs, length, scores + j * INPUTS);
  float loss = logistic_steps(scores, labels, n * INPUTS, rate);
  exchange_rows<true, 0, INPUTS>(inputs, targets, outputs, n, {scores, 1, INPUTS}, coming, length);
  return loss;
}

// The rows in two overlapping windows.
struct Contexts {
  float **sources, **targets;
  int count;
  const float *shares, *marks;  // of each row in the first window and, `pitch` later, the second
  int pitch;
  float** room;  // for two means and their errors
};

// CBOW. A repeated output gives its newer value to the errors.
template <int VECTORS>
INLINE float learn_means(const Contexts& contexts, const Lesson& lesson, bool moves, int length) {
  const auto [sources, targets, count, shares, marks, pitch, room] = contexts;
  const auto [outputs, n, labels, scores, coming, rate] = lesson;
  alignas(64) float own[4][std::max(VECTORS, 1) * LANES];  // which registers hold, if they can
  auto row = [&, room = room](int i) INLINED { return VECTORS ? own[i] : room[i]; };
  float *const means[] = {row(0), row(1)}, *const errors[] = {row(2), row(3)};

  mix_rows<false, VECTORS>(means, 2, sources, count, {shares, pitch, 1}, length);
  for (int j = 0; j < n; j += 4)
    dot_tile<VECTORS, 4, 2, true>(outputs + j, means, length, scores + j * 2, 2);
  float loss = logistic_steps(scores, labels, n * 2, rate);
  if (moves)
    exchange_rows<false, VECTORS, 2>(means, errors, outputs, n, {scores, 1, 2}, coming, length);
  else
    mix_rows<false, VECTORS>(errors, 2, outputs, n, {scores, 1, 2}, length);
  spread_rows<VECTORS, 2>(targets, count, errors, {marks, 1, pitch}, length);
  return loss;
}

}  // namespace simd
