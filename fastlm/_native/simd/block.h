// The arithmetic of a Word2Vec step, in which a block of input rows meets a block of output rows.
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

// The dot products of INPUTS rows with OUTPUTS rows, all summed in registers.
template <int VECTORS, int INPUTS, int OUTPUTS>
INLINE void dot_tile(Rows inputs, Rows outputs, int length, float* scores, int pitch) {
  Vec sums[INPUTS][(OUTPUTS + 3) / 4 * 4] = {};
  const float *x[INPUTS], *u[OUTPUTS];
  UNROLL for (int i = 0; i < INPUTS; i++) x[i] = inputs[i];
  UNROLL for (int j = 0; j < OUTPUTS; j++) u[j] = outputs[j];
  auto add_column = [&](int64_t c) INLINED {
    Vec own[INPUTS];
    UNROLL for (int i = 0; i < INPUTS; i++) own[i] = load_once(x[i] + c);
    UNROLL for (int j = 0; j < OUTPUTS; j++) {
      Vec other = INPUTS > 1 ? load_once(u[j] + c) : load(u[j] + c);
      UNROLL for (int i = 0; i < INPUTS; i++) sums[i][j] = pinned(fma(own[i], other, sums[i][j]));
    }
  };
  if constexpr (VECTORS > 0) {
    UNROLL for (int c = 0; c < VECTORS; c++) add_column(c * LANES);
  } else {
    NO_UNROLL for (int64_t c = 0; c < length; c += LANES) add_column(c);
  }
  UNROLL for (int i = 0; i < INPUTS; i++)
    UNROLL for (int j = 0; j < OUTPUTS; j += 4)
      store_sums(scores + i * pitch + j, sums[i][j], sums[i][j + 1], sums[i][j + 2],
                 sums[i][j + 3]);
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

// So few INPUTS that they and their errors stay in registers. They are the targets of `steps`.
template <bool ADD, int VECTORS, int INPUTS>
INLINE void exchange_rows(Rows inputs, Rows errors, Rows outputs, int n, Mix steps, int length) {
  constexpr int SPARE = REGISTERS - INPUTS - std::min(INPUTS, 2);
  constexpr int WIDEST = std::clamp(SPARE / (2 * INPUTS), 1, 13);
  in_strips<VECTORS, WIDEST>(length, [&](auto width, int column) INLINED {
    constexpr int WIDTH = decltype(width)::value;
    constexpr int CHAINS = WIDTH == 1 && INPUTS > 3 ? 2 : 1;  // one long sum would leave units idle
    Vec x[INPUTS][WIDTH], sums[INPUTS][WIDTH] = {};
    UNROLL for (int i = 0; i < INPUTS; i++)
      UNROLL for (int c = 0; c < WIDTH; c++) x[i][c] = load_once(inputs[i] + column + c * LANES);
    NO_UNROLL for (int64_t j = 0; j < n; j++) {
      Vec step[INPUTS];
      float* output = outputs[j] + column;
      UNROLL for (int c = 0; c < WIDTH; c++) {
        Vec u = load_once(output + c * LANES), moved[2] = {u};
        UNROLL for (int i = 0; i < INPUTS; i++) {
          if (c == 0) step[i] = pinned(splat(steps.weights[i * steps.per_target + j]));
          sums[i][c] = pinned(fma(step[i], u, sums[i][c]));
          Vec& chain = moved[i % CHAINS];
          chain = 0 < i && i < CHAINS ? mul(step[i], x[i][c]) : fma(step[i], x[i][c], chain);
        }
        store(output + c * LANES, CHAINS > 1 ? add(moved[0], moved[1]) : moved[0]);
      }
    }
    UNROLL for (int i = 0; i < INPUTS; i++) deliver<ADD>(errors[i] + column, sums[i]);
  });
}

constexpr int MOST_EXCHANGED = 6;  // inputs: all that 16 registers hold

// The same with one loop for rows of all lengths: unrolled, these narrow strips would be long.
template <bool ADD, int INPUTS>
static void exchange_any(Rows inputs, Rows errors, Rows outputs, int n, Mix steps, int length) {
  exchange_rows<ADD, 0, INPUTS>(inputs, errors, outputs, n, steps, length);
}

// All that the Word2Vec kernel does to rows.
struct RowOps {
  bool trains = false;  // then a row that is prefetched will be written
  virtual ~RowOps() = default;
  virtual void begin_step() {}
  // scores[i * pitch + j] = inputs[i] . outputs[j]. The pitch is n rounded up to a multiple of 4,
  // and `outputs` must have 3 spare rows.
  virtual void dots(Rows inputs, int m, Rows outputs, int n, float* scores, int pitch) = 0;
  // A mix sets or adds, for each of m targets, the weighted sum of n sources.
  virtual void set_mixes(Rows targets, int m, Rows sources, int n, Mix mix) = 0;
  virtual void add_mixes(Rows targets, int m, Rows sources, int n, Mix mix) = 0;
  virtual void add_rows(Rows targets, Rows sources, int m) = 0;
  // Both mixes of 1 or 2 inputs in one pass: sets their errors, and updates each output in turn.
  virtual void exchange(Rows inputs, Rows errors, int m, Rows outputs, int n, Mix steps) = 0;
  // The same for MOST_EXCHANGED inputs.
  virtual void exchange_most(Rows inputs, Rows errors, Rows outputs, int n, Mix steps) = 0;
  // The same for 1 to MOST_EXCHANGED inputs, whose errors are added to `targets`.
  virtual void descend(Rows inputs, Rows targets, int m, Rows outputs, int n, Mix steps) = 0;
  // Adds `share` of what `own` has learnt since `base` to `shared`, and restarts both from there.
  virtual void merge(float* shared, float* own, float* base, float share) = 0;
  virtual void prefetch(const float* row) = 0;
};

template <int VECTORS>
struct RowsOf final : RowOps {
  int any_length;
  explicit RowsOf(int length) : any_length(length) {}
  int length() const { return VECTORS ? VECTORS * LANES : any_length; }

  void dots(Rows inputs, int m, Rows outputs, int n, float* scores, int pitch) override {
    dot_all<VECTORS>(inputs, m, outputs, n, length(), scores, pitch);
  }
  void set_mixes(Rows targets, int m, Rows sources, int n, Mix mix) override {
    mix_rows<false, VECTORS>(targets, m, sources, n, mix, length());
  }
  void add_mixes(Rows targets, int m, Rows sources, int n, Mix mix) override {
    if (n == 1) return spread_rows<VECTORS, 1>(targets, m, sources, mix, length());
    if (n == 2) return spread_rows<VECTORS, 2>(targets, m, sources, mix, length());
    mix_rows<true, VECTORS>(targets, m, sources, n, mix, length());
  }
  void add_rows(Rows targets, Rows sources, int m) override {
    for (int i = 0, end = length(); i < m; i++) {
      float *target = targets[i], *source = sources[i];
      for (int c = 0; c < end; c += LANES)
        store(target + c, add(load(target + c), load(source + c)));
    }
  }
  void exchange(Rows inputs, Rows errors, int m, Rows outputs, int n, Mix steps) override {
    if (m == 1) exchange_rows<false, VECTORS, 1>(inputs, errors, outputs, n, steps, length());
    if (m == 2) exchange_rows<false, VECTORS, 2>(inputs, errors, outputs, n, steps, length());
  }
  void exchange_most(Rows inputs, Rows errors, Rows outputs, int n, Mix steps) override {
    exchange_any<false, MOST_EXCHANGED>(inputs, errors, outputs, n, steps, any_length);
  }
  void descend(Rows inputs, Rows targets, int m, Rows outputs, int n, Mix steps) override {
    static constexpr decltype(&exchange_any<true, 1>) each[MOST_EXCHANGED] = {
        exchange_any<true, 1>, exchange_any<true, 2>, exchange_any<true, 3>,
        exchange_any<true, 4>, exchange_any<true, 5>, exchange_any<true, 6>};
    each[m - 1](inputs, targets, outputs, n, steps, length());
  }
  void merge(float* shared, float* own, float* base, float share) override {
    for (int c = 0, end = length(); c < end; c += LANES) {
      Vec merged = fma(sub(load(own + c), load(base + c)), splat(share), load(shared + c));
      for (float* row : {shared, own, base}) store(row + c, merged);
    }
  }
  void prefetch(const float* row) override {
    trains ? claim_row(row, length()) : prefetch_row(row, length());
  }
};

// Short rows are the ones that feel the cost of a loop, so each such length gets its own code.
template <int VECTORS = LANES >= 8 ? 128 / LANES : 0>
static RowOps* new_row_ops(int size) {
  int vectors = (size + LANES - 1) / LANES;
  if constexpr (VECTORS > 0)
    if (vectors != VECTORS) return new_row_ops<VECTORS - 1>(size);
  return new RowsOf<VECTORS>(vectors * LANES);
}

}  // namespace simd
