// Whole steps with a logistic loss, each in one call: forward pass, loss, backward pass and update.
// Their scores are stored by output with no padding, so fewer lanes idle, and the CPU can begin the
// backward pass while the last gradients are still being computed. Both return the loss.
#pragma once
#include "backward.h"
#include "losses.h"

namespace simd {

constexpr int MAX_FUSED_INPUTS = 12;

// All that a step needs beside its inputs.
struct StepArgs {
  float** outputs;  // followed by 3 spare rows
  int n;
  const float* labels;  // for each output in turn, those of all inputs
  float* scores;  // a buffer of the same shape
  PrefetchList upcoming;
  float rate;
  const float* output_rates;  // as multiples of `rate`; or null, as skip-gram needs
  float* scores_by_rate;  // a buffer for the scores' gradients times those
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

// Skip-gram, for outputs that are all distinct. The gradient of inputs[i] is added to updated[i].
template <int INPUTS>
static float skipgram_step(Rows inputs, Rows updated, const StepArgs& args, int length) {
  const auto [outputs, n, labels, scores, ahead, rate, output_rates, scores_by_rate] = args;
  constexpr int TILE = 4 * INPUTS + 5 <= REGISTERS ? 4 : 2;  // outputs
  int j = 0;
  if constexpr (TILE == 4)
    for (; j + 2 < n; j += 4)
      score_outputs<4, INPUTS>(outputs + j, inputs, length, scores + j * INPUTS);
  for (; j < n; j += 2) score_outputs<2, INPUTS>(outputs + j, inputs, length, scores + j * INPUTS);
  float loss = logistic_gradients(scores, labels, n * INPUTS, rate);
  backward_rows<true, 0, INPUTS>(inputs, updated, outputs, n, {scores, 1, INPUTS}, ahead, length);
  return loss;
}

// The input rows in the overlapping windows of two centre words.
struct CbowContexts {
  float **inputs, **updated;
  int count;
  const float *mean_weights, *masks;  // of each row in the first window; `pitch` later, the second
  int pitch;
  float** buffers;  // for two hidden vectors and their gradients
};

// Multiplies each of n pairs by its factor. Whole blocks vectorise, so it does up to 7 more.
INLINE void scale_pairs(float* __restrict products, const float* __restrict pairs,
                        const float* __restrict factors, int n) {
  constexpr int BLOCK = 8;
  NO_UNROLL for (; n > 0; n -= BLOCK, products += 2 * BLOCK, pairs += 2 * BLOCK, factors += BLOCK)
    NO_UNROLL for (int j = 0; j < BLOCK; j++)
      UNROLL for (int i = 0; i < 2; i++) products[2 * j + i] = pairs[2 * j + i] * factors[j];
}

// CBOW for two centre words. An output that occurs twice gives its updated value the second time.
template <int VECTORS>
INLINE float cbow_step(const CbowContexts& contexts, const StepArgs& args, int length) {
  const auto [inputs, updated, count, mean_weights, masks, pitch, buffers] = contexts;
  const auto [outputs, n, labels, scores, ahead, rate, output_rates, scores_by_rate] = args;
  alignas(64) float local[4][std::max(VECTORS, 1) * LANES];  // in registers, if they fit
  auto row = [&, buffers = buffers](int i) INLINED { return VECTORS ? local[i] : buffers[i]; };
  float *const hidden[] = {row(0), row(1)}, *const gradients[] = {row(2), row(3)};

  weighted_sums<false, VECTORS>(hidden, 2, inputs, count, {mean_weights, pitch, 1}, length);
  for (int j = 0; j < n; j += 4)
    dot_tile<VECTORS, 4, 2, true>(outputs + j, hidden, length, scores + j * 2, 2);
  float loss = logistic_gradients(scores, labels, n * 2, rate);
  if (output_rates) {
    scale_pairs(scores_by_rate, scores, output_rates, n);
    backward_at_row_rates<VECTORS>(hidden, gradients, outputs, n, scores, scores_by_rate, ahead,
                                   length);
  } else {
    backward_rows<false, VECTORS, 2>(hidden, gradients, outputs, n, {scores, 1, 2}, ahead, length);
  }
  low_rank_update<VECTORS, 2>(updated, count, gradients, {masks, 1, pitch}, length);
  return loss;
}

}  // namespace simd
