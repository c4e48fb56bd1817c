// A step's two updates in one pass over its outputs, with all errors in registers.
#pragma once
#include "block.h"

namespace simd {

constexpr int MOST_EXCHANGED = 6;  // inputs: all that 16 registers hold

// Rows to claim during a pass, one beside each output. A burst of prefetches would fill the few
// buffers that a core has for its misses, and the loads of the step would wait behind them.
struct Coming {
  float** rows;
  int count;
};

// The inputs are the targets of `steps`. Their errors are set, or added to.
template <bool ADD, int VECTORS, int INPUTS>
INLINE void exchange_rows(Rows inputs, Rows errors, Rows outputs, int n, Mix steps, Coming coming,
                          int length) {
  constexpr int SPARE = REGISTERS - INPUTS - std::min(INPUTS, 2);
  constexpr int WIDEST = std::clamp(SPARE / (2 * INPUTS), 1, 13);
  constexpr int HELD = std::min(INPUTS, REGISTERS - 4 - INPUTS);  // the others wait in memory
  static_assert(HELD == INPUTS || WIDEST == 1);
  alignas(64) float room[INPUTS * LANES];
  float* waiting = in_memory(room);
  in_strips<VECTORS, WIDEST>(length, [&](auto width, int column) INLINED {
    constexpr int WIDTH = decltype(width)::value;
    constexpr int CHAINS = WIDTH == 1 && INPUTS > 3 ? 2 : 1;  // one long sum would leave units idle
    const bool has_new_line = WIDTH * LANES > LINE / 2 || column % LINE < LINE / 2;
    Vec x[INPUTS][WIDTH], sums[INPUTS][WIDTH] = {};
    UNROLL for (int i = 0; i < INPUTS; i++)
      UNROLL for (int c = 0; c < WIDTH; c++) x[i][c] = load_once(inputs[i] + column + c * LANES);
    UNROLL for (int i = HELD; i < INPUTS; i++) store(waiting + i * LANES, x[i][0]);
    const float* weights = steps.weights;
    NO_UNROLL for (int64_t j = 0; j < n; j++, weights += steps.per_source) {
      if (has_new_line && j < coming.count)
        UNROLL for (int c = (WIDTH - 1) * LANES; c >= 0; c -= LINE)
          claim(coming.rows[j] + column + c);
      Vec step[INPUTS];
      float* output = outputs[j] + column;
      UNROLL for (int c = 0; c < WIDTH; c++) {
        Vec u = load_once(output + c * LANES), moved[2] = {u};
        UNROLL for (int i = 0; i < INPUTS; i++) {
          if (c == 0) step[i] = pinned(splat(weights[i * steps.per_target]));
          sums[i][c] = pinned(fma(step[i], u, sums[i][c]));
          Vec &chain = moved[i % CHAINS], input = i < HELD ? x[i][c] : load(waiting + i * LANES);
          chain = 0 < i && i < CHAINS ? mul(step[i], input) : fma(step[i], input, chain);
        }
        store(output + c * LANES, CHAINS > 1 ? add(moved[0], moved[1]) : moved[0]);
      }
    }
    UNROLL for (int i = 0; i < INPUTS; i++) deliver<ADD>(errors[i] + column, sums[i]);
  });
}

// The same with one loop for rows of all lengths: unrolled, these narrow strips would be long.
template <bool ADD, int INPUTS>
static void exchange_any(Rows inputs, Rows errors, Rows outputs, int n, const float* steps,
                         int pitch, Coming coming, int length) {
  exchange_rows<ADD, 0, INPUTS>(inputs, errors, outputs, n, Mix{steps, pitch, 1}, coming, length);
}

}  // namespace simd
