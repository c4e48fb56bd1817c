// The backward pass of a step. Its two matrix products, for the gradients of the inputs and for the
// update of the outputs, are fused: each output row is read and written once.
#pragma once
#include "gemm.h"

namespace simd {

constexpr int MAX_BACKWARD_INPUTS = 6;  // as many gradients as 16 registers can accumulate

// Rows of later steps, to prefetch during a backward pass: one beside each output. A burst of
// prefetches would occupy the core's few line fill buffers, and the step's own loads would wait.
struct PrefetchList {
  float** rows;
  int count;
};

template <int WIDTH>
INLINE void prefetch_strip(const float* row, int column) {
  UNROLL for (int c = (WIDTH - 1) * LANES; c >= 0; c -= LINE) prefetch_to_write(row + column + c);
}

// With g[i][j] from `score_gradients`, does this for each output j in turn:
//
//   gradients[i] += g[i][j] * outputs[j]     for each input i; from zero, unless ADD
//   outputs[j]   += sum over i of g[i][j] * inputs[i]
template <bool ADD, int VECTORS, int INPUTS>
INLINE void backward_rows(Rows inputs, Rows gradients, Rows outputs, int n,
                          Coefficients score_gradients, PrefetchList upcoming, int length) {
  constexpr int SPARE = REGISTERS - INPUTS - std::min(INPUTS, 2);
  constexpr int WIDEST = std::clamp(SPARE / (2 * INPUTS), 1, MAX_STRIP);
  constexpr int HELD = std::min(INPUTS, REGISTERS - 4 - INPUTS);  // the other inputs are spilled
  static_assert(HELD == INPUTS || WIDEST == 1);
  alignas(64) float stack[INPUTS * LANES];
  float* spilled = in_memory(stack);
  for_each_strip<VECTORS, WIDEST>(length, [&](auto width, int column) INLINED {
    constexpr int WIDTH = decltype(width)::value;
    constexpr int CHAINS = WIDTH == 1 && INPUTS > 3 ? 2 : 1;  // two sums hide the FMA's latency
    const bool has_new_line = WIDTH * LANES > LINE / 2 || column % LINE < LINE / 2;
    Vec x[INPUTS][WIDTH], sums[INPUTS][WIDTH] = {};
    UNROLL for (int i = 0; i < INPUTS; i++)
      UNROLL for (int c = 0; c < WIDTH; c++) x[i][c] = load_once(inputs[i] + column + c * LANES);
    UNROLL for (int i = HELD; i < INPUTS; i++) store(spilled + i * LANES, x[i][0]);
    const float* values = score_gradients.values;
    NO_UNROLL for (int64_t j = 0; j < n; j++, values += score_gradients.source_stride) {
      if (has_new_line && j < upcoming.count) prefetch_strip<WIDTH>(upcoming.rows[j], column);
      Vec g[INPUTS];
      float* output = outputs[j] + column;
      UNROLL for (int c = 0; c < WIDTH; c++) {
        Vec u = load_once(output + c * LANES), updated[2] = {u};
        UNROLL for (int i = 0; i < INPUTS; i++) {
          if (c == 0) g[i] = in_register(splat(values[i * score_gradients.target_stride]));
          sums[i][c] = in_register(fma(g[i], u, sums[i][c]));
          Vec &chain = updated[i % CHAINS], input = i < HELD ? x[i][c] : load(spilled + i * LANES);
          chain = 0 < i && i < CHAINS ? mul(g[i], input) : fma(g[i], input, chain);
        }
        store(output + c * LANES, CHAINS > 1 ? add(updated[0], updated[1]) : updated[0]);
      }
    }
    UNROLL for (int i = 0; i < INPUTS; i++) store_strip<ADD>(gradients[i] + column, sums[i]);
  });
}

// The same for two inputs, where each output has its own rate: the gradients take `g`, and the
// outputs take `g_by_rate`. Both are stored by output. One coefficient is in a register at a time.
template <int VECTORS>
INLINE void backward_at_row_rates(Rows inputs, Rows gradients, Rows outputs, int n, const float* g,
                                  const float* g_by_rate, PrefetchList upcoming, int length) {
  for_each_strip<VECTORS, (REGISTERS - 1) / 5>(length, [&](auto width, int column) INLINED {
    constexpr int WIDTH = decltype(width)::value;
    Vec x[2][WIDTH], sums[2][WIDTH] = {}, u[WIDTH];
    UNROLL for (int i = 0; i < 2; i++)
      UNROLL for (int c = 0; c < WIDTH; c++) x[i][c] = load_once(inputs[i] + column + c * LANES);
    NO_UNROLL for (int64_t j = 0; j < n; j++) {
      if (j < upcoming.count) prefetch_strip<WIDTH>(upcoming.rows[j], column);
      float* output = outputs[j] + column;
      UNROLL for (int c = 0; c < WIDTH; c++) u[c] = load_once(output + c * LANES);
      UNROLL for (int i = 0; i < 2; i++) {
        Vec weight = in_register(splat(g[2 * j + i]));
        UNROLL for (int c = 0; c < WIDTH; c++)
          sums[i][c] = in_register(fma(weight, u[c], sums[i][c]));
      }
      UNROLL for (int i = 0; i < 2; i++) {
        Vec weight = in_register(splat(g_by_rate[2 * j + i]));
        UNROLL for (int c = 0; c < WIDTH; c++) u[c] = in_register(fma(weight, x[i][c], u[c]));
      }
      store_strip<false>(output, u);
    }
    UNROLL for (int i = 0; i < 2; i++) store_strip<false>(gradients[i] + column, sums[i]);
  });
}

// One loop for rows of all lengths. Many inputs leave narrow strips, too many to unroll.
template <bool ADD, int INPUTS>
static void backward_any_length(Rows inputs, Rows gradients, Rows outputs, int n, const float* g,
                                int pitch, PrefetchList upcoming, int length) {
  backward_rows<ADD, 0, INPUTS>(inputs, gradients, outputs, n, {g, pitch, 1}, upcoming, length);
}

}  // namespace simd
