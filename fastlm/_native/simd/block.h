// The products of a Word2Vec step, in which a block of input rows meets a block of output rows.
// Rows are given by pointer, so nothing is gathered. A row has VECTORS vectors, whose loops are
// unrolled; or, for 0, `length` floats, a multiple of LANES.
#pragma once
#include <algorithm>
#include <type_traits>

#include "simd.h"

namespace simd {

using Rows = float* const*;
template <int NUMBER>
using Known = std::integral_constant<int, NUMBER>;

// The dot products of INPUTS rows with OUTPUTS rows, all summed in registers. They are stored in
// fours: those of each input or, if DENSE, all in a row.
template <int VECTORS, int INPUTS, int OUTPUTS, bool DENSE = false>
INLINE void dot_tile(Rows inputs, Rows outputs, int length, float* scores, int pitch) {
  constexpr int ROW = DENSE ? OUTPUTS : (OUTPUTS + 3) / 4 * 4;
  Vec sums[INPUTS * ROW + 3] = {};
  const float *x[INPUTS], *u[OUTPUTS];
  UNROLL for (int i = 0; i < INPUTS; i++) x[i] = inputs[i];
  UNROLL for (int j = 0; j < OUTPUTS; j++) u[j] = outputs[j];
  auto add_column = [&](int64_t c, bool is_first) INLINED {
    Vec own[INPUTS];
    UNROLL for (int i = 0; i < INPUTS; i++) own[i] = load_once(x[i] + c);
    UNROLL for (int j = 0; j < OUTPUTS; j++) {
      Vec other = INPUTS > 1 ? load_once(u[j] + c) : load(u[j] + c);
      UNROLL for (int i = 0; i < INPUTS; i++) {
        Vec& sum = sums[i * ROW + j];
        sum = pinned(is_first ? mul(own[i], other) : fma(own[i], other, sum));
      }
    }
  };
  add_column(0, true);
  if constexpr (VECTORS > 0) {
    UNROLL for (int c = 1; c < VECTORS; c++) add_column(c * LANES, false);
  } else {
    NO_UNROLL for (int64_t c = LANES; c < length; c += LANES) add_column(c, false);
  }
  UNROLL for (int k = 0; k < INPUTS * ROW; k += 4)
    store_sums(scores + k / ROW * pitch + k % ROW, sums[k], sums[k + 1], sums[k + 2], sums[k + 3]);
}

// Takes INPUTS inputs at a time, and those that are left in one smaller tile. Outputs likewise.
template <int VECTORS, int INPUTS = REGISTERS == 32 ? 4 : 2>
INLINE void dot_all(Rows inputs, int m, Rows outputs, int n, int length, float* scores, int pitch) {
  for (; m >= INPUTS; m -= INPUTS, inputs += INPUTS, scores += int64_t{INPUTS} * pitch) {
    int j = 0;
    auto take = [&](auto count) INLINED {
      constexpr int OUTPUTS = decltype(count)::value;
      dot_tile<VECTORS, INPUTS, OUTPUTS>(inputs, outputs + j, length, scores + j, pitch);
      j += OUTPUTS;
    };
    if constexpr (INPUTS == 1)
      while (j + 4 < n) take(Known<8>());
    if constexpr (INPUTS == 2) {  // a tile of 2 by 2 has too few sums to keep the units busy
      while (j + 6 < n || j + 4 == n) take(Known<4>());
      if (j + 6 == n) take(Known<6>());
      if (j + 5 == n) take(Known<5>());
    } else {
      while (j + 3 < n) take(Known<4>());
    }
    if (j + 2 < n) take(Known<3>());
    if (j < n) take(Known<2>());
  }
  if constexpr (INPUTS > 1)
    if (m > 0) dot_all<VECTORS, INPUTS / 2>(inputs, m, outputs, n, length, scores, pitch);
}

// Calls `tile(width, column)` for strips of at most WIDEST vectors that cover the row. They are of
// even width where that is known, since a narrow one has too few sums to keep the units busy.
template <int VECTORS, int WIDEST, class Tile>
INLINE void in_strips(int length, Tile tile, int column = 0) {
  if constexpr (VECTORS > 0) {
    constexpr int STRIPS = (VECTORS + WIDEST - 1) / WIDEST, WIDTH = (VECTORS + STRIPS - 1) / STRIPS;
    tile(Known<WIDTH>(), column);
    if constexpr (STRIPS > 1)
      in_strips<VECTORS - WIDTH, WIDEST>(length, tile, column + WIDTH * LANES);
  } else {
    for (; column + WIDEST * LANES <= length; column += WIDEST * LANES)
      tile(Known<WIDEST>(), column);
    if constexpr (WIDEST > 1)
      if (column < length) in_strips<0, (WIDEST > 6 ? 6 : WIDEST - 1)>(length, tile, column);
  }
}

// A matrix of weights, or its transpose: the weight of source s in target t.
struct Mix {
  const float* weights;
  int per_target, per_source;  // so that all fits in two registers
};

// Adding last, a row at a time, gives both updates to a row that is a target twice.
template <bool ADD, int WIDTH>
INLINE void deliver(float* target, const Vec (&sums)[WIDTH]) {
  UNROLL for (int c = 0; c < WIDTH; c++)
    store(target + c * LANES, ADD ? add(sums[c], load(target + c * LANES)) : sums[c]);
}

// WIDTH vectors from `column` on, of TARGETS rows, all held in registers.
template <bool ADD, int TARGETS, int WIDTH>
INLINE void mix_tile(Rows targets, Rows sources, int n, Mix mix, int column) {
  Vec sums[TARGETS][WIDTH] = {};
  NO_UNROLL for (int64_t s = 0; s < n; s++, mix.weights += mix.per_source) {
    Vec weight[TARGETS];
    UNROLL for (int t = 0; t < TARGETS; t++) weight[t] = splat(mix.weights[t * mix.per_target]);
    const float* source = sources[s] + column;
    UNROLL for (int c = 0; c < WIDTH; c++) {
      Vec x = TARGETS > 1 ? load_once(source + c * LANES) : load(source + c * LANES);
      UNROLL for (int t = 0; t < TARGETS; t++) sums[t][c] = fma(weight[t], x, sums[t][c]);
    }
  }
  UNROLL for (int t = 0; t < TARGETS; t++) deliver<ADD>(targets[t] + column, sums[t]);
}

template <bool ADD, int VECTORS, int TARGETS = 2>
INLINE void mix_rows(Rows targets, int m, Rows sources, int n, Mix mix, int length) {
  constexpr int WIDEST = std::min(13, (REGISTERS - 3) / TARGETS);
  for (; m >= TARGETS; m -= TARGETS, targets += TARGETS, mix.weights += TARGETS * mix.per_target)
    in_strips<VECTORS, WIDEST>(length, [&](auto width, int column) INLINED {
      mix_tile<ADD, TARGETS, decltype(width)::value>(targets, sources, n, mix, column);
    });
  if constexpr (TARGETS > 1)
    if (m > 0) mix_rows<ADD, VECTORS, TARGETS - 1>(targets, m, sources, n, mix, length);
}

// The same sums for so few SOURCES that it is they that stay in registers.
template <int VECTORS, int SOURCES>
INLINE void spread_rows(Rows targets, int m, Rows sources, Mix mix, int length) {
  constexpr int WIDEST = std::min(13, (REGISTERS - 3) / SOURCES);
  in_strips<VECTORS, WIDEST>(length, [&](auto width, int column) INLINED {
    constexpr int WIDTH = decltype(width)::value;
    Vec x[SOURCES][WIDTH];
    UNROLL for (int s = 0; s < SOURCES; s++)
      UNROLL for (int c = 0; c < WIDTH; c++) x[s][c] = load_once(sources[s] + column + c * LANES);
    const float* weights = mix.weights;
    NO_UNROLL for (int64_t t = 0; t < m; t++, weights += mix.per_target) {
      Vec weight[SOURCES];
      UNROLL for (int s = 0; s < SOURCES; s++) weight[s] = splat(weights[s * mix.per_source]);
      float* target = targets[t] + column;
      UNROLL for (int c = 0; c < WIDTH; c++) {
        Vec sum = load(target + c * LANES);
        UNROLL for (int s = 0; s < SOURCES; s++) sum = fma(weight[s], x[s][c], sum);
        store(target + c * LANES, sum);
      }
    }
  });
}

}  // namespace simd
