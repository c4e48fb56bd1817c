// Small matrix products (GEMMs), as register-blocked micro-kernels. A BLAS would first have to
// gather the scattered rows of a step; these take a pointer to each row and work in place.
//
// A row is VECTORS SIMD vectors long, and loops over it are unrolled. If VECTORS is 0, it has
// `length` floats, a multiple of LANES. A `pitch` is the distance between the rows of a matrix.
#pragma once
#include <algorithm>
#include <type_traits>

#include "simd.h"

namespace simd {

using Rows = float* const*;
template <int NUMBER>
using Known = std::integral_constant<int, NUMBER>;  // a constant that a lambda can take

constexpr int MAX_STRIP = 13;  // vectors of a row that are in registers at once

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
    Vec input[INPUTS];
    UNROLL for (int i = 0; i < INPUTS; i++) input[i] = load_once(x[i] + c);
    UNROLL for (int j = 0; j < OUTPUTS; j++) {
      Vec output = INPUTS > 1 ? load_once(u[j] + c) : load(u[j] + c);
      UNROLL for (int i = 0; i < INPUTS; i++) {
        Vec& sum = sums[i * ROW + j];
        sum = in_register(is_first ? mul(input[i], output) : fma(input[i], output, sum));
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

// scores = inputs . outputs^T, in tiles of INPUTS inputs. What is left over takes smaller tiles.
template <int VECTORS, int INPUTS = REGISTERS == 32 ? 4 : 2>
INLINE void dot_all(Rows inputs, int m, Rows outputs, int n, int length, float* scores, int pitch) {
  for (; m >= INPUTS; m -= INPUTS, inputs += INPUTS, scores += int64_t{INPUTS} * pitch) {
    int j = 0;
    auto add_tile = [&](auto count) INLINED {
      constexpr int OUTPUTS = decltype(count)::value;
      dot_tile<VECTORS, INPUTS, OUTPUTS>(inputs, outputs + j, length, scores + j, pitch);
      j += OUTPUTS;
    };
    if constexpr (INPUTS == 1)
      while (j + 4 < n) add_tile(Known<8>());
    if constexpr (INPUTS == 2) {  // a tile of 2 by 2 has too few sums to hide the FMA's latency
      while (j + 6 < n || j + 4 == n) add_tile(Known<4>());
      if (j + 6 == n) add_tile(Known<6>());
      if (j + 5 == n) add_tile(Known<5>());
    } else {
      while (j + 3 < n) add_tile(Known<4>());
    }
    if (j + 2 < n) add_tile(Known<3>());
    if (j < n) add_tile(Known<2>());
  }
  if constexpr (INPUTS > 1)
    if (m > 0) dot_all<VECTORS, INPUTS / 2>(inputs, m, outputs, n, length, scores, pitch);
}

// Calls `tile(width, column)` for strips of at most WIDEST vectors that cover the row. They are of
// even width where that is known, since a narrow one has too few sums to hide the FMA's latency.
template <int VECTORS, int WIDEST, class Tile>
INLINE void for_each_strip(int length, Tile tile, int column = 0) {
  if constexpr (VECTORS > 0) {
    constexpr int STRIPS = (VECTORS + WIDEST - 1) / WIDEST, WIDTH = (VECTORS + STRIPS - 1) / STRIPS;
    tile(Known<WIDTH>(), column);
    if constexpr (STRIPS > 1)
      for_each_strip<VECTORS - WIDTH, WIDEST>(length, tile, column + WIDTH * LANES);
  } else {
    for (; column + WIDEST * LANES <= length; column += WIDEST * LANES)
      tile(Known<WIDEST>(), column);
    if constexpr (WIDEST > 1)
      if (column < length) for_each_strip<0, (WIDEST > 6 ? 6 : WIDEST - 1)>(length, tile, column);
  }
}

// A strided matrix, so that it can be a transpose: the coefficient of source s in target t.
struct Coefficients {
  const float* values;
  int target_stride, source_stride;  // ints, so that the struct is passed in two registers
};

// Adding last, a row at a time, gives both updates to a row that is a target twice.
template <bool ADD, int WIDTH>
INLINE void store_strip(float* target, const Vec (&sums)[WIDTH]) {
  UNROLL for (int c = 0; c < WIDTH; c++)
    store(target + c * LANES, ADD ? add(sums[c], load(target + c * LANES)) : sums[c]);
}

// A strip of WIDTH vectors from `column` on, of TARGETS rows, all accumulated in registers.
template <bool ADD, int TARGETS, int WIDTH>
INLINE void weighted_sum_tile(Rows targets, Rows sources, int n, Coefficients a, int column) {
  Vec sums[TARGETS][WIDTH] = {};
  NO_UNROLL for (int64_t s = 0; s < n; s++, a.values += a.source_stride) {
    Vec weight[TARGETS];
    UNROLL for (int t = 0; t < TARGETS; t++) weight[t] = splat(a.values[t * a.target_stride]);
    const float* source = sources[s] + column;
    UNROLL for (int c = 0; c < WIDTH; c++) {
      Vec x = TARGETS > 1 ? load_once(source + c * LANES) : load(source + c * LANES);
      UNROLL for (int t = 0; t < TARGETS; t++) sums[t][c] = fma(weight[t], x, sums[t][c]);
    }
  }
  UNROLL for (int t = 0; t < TARGETS; t++) store_strip<ADD>(targets[t] + column, sums[t]);
}

// targets = a . sources, or += if ADD.
template <bool ADD, int VECTORS, int TARGETS = 2>
INLINE void weighted_sums(Rows targets, int m, Rows sources, int n, Coefficients a, int length) {
  constexpr int WIDEST = std::min(MAX_STRIP, (REGISTERS - 3) / TARGETS);
  for (; m >= TARGETS; m -= TARGETS, targets += TARGETS, a.values += TARGETS * a.target_stride)
    for_each_strip<VECTORS, WIDEST>(length, [&](auto width, int column) INLINED {
      weighted_sum_tile<ADD, TARGETS, decltype(width)::value>(targets, sources, n, a, column);
    });
  if constexpr (TARGETS > 1)
    if (m > 0) weighted_sums<ADD, VECTORS, TARGETS - 1>(targets, m, sources, n, a, length);
}

// targets += a . sources, for so few SOURCES that it is they that stay in registers.
template <int VECTORS, int SOURCES>
INLINE void low_rank_update(Rows targets, int m, Rows sources, Coefficients a, int length) {
  constexpr int WIDEST = std::min(MAX_STRIP, (REGISTERS - 3) / SOURCES);
  for_each_strip<VECTORS, WIDEST>(length, [&](auto width, int column) INLINED {
    constexpr int WIDTH = decltype(width)::value;
    Vec x[SOURCES][WIDTH];
    UNROLL for (int s = 0; s < SOURCES; s++)
      UNROLL for (int c = 0; c < WIDTH; c++) x[s][c] = load_once(sources[s] + column + c * LANES);
    const float* values = a.values;
    NO_UNROLL for (int64_t t = 0; t < m; t++, values += a.target_stride) {
      Vec weight[SOURCES];
      UNROLL for (int s = 0; s < SOURCES; s++) weight[s] = splat(values[s * a.source_stride]);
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
