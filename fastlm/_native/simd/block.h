// The arithmetic of a Word2Vec step, in which a block of input rows meets a block of output rows.
// Rows are given by pointer, so nothing is gathered. `length` is a multiple of LANES.
#pragma once
#include "simd.h"

namespace simd {

// The dot products of INPUTS (1 or 2) rows with OUTPUTS rows, all summed in registers.
template <int INPUTS, int OUTPUTS>
INLINE void dot_tile(float* const* inputs, float* const* outputs, int length, float* scores,
                     int pitch) {
  Vec sums[INPUTS][OUTPUTS + OUTPUTS % 2] = {};
  NO_UNROLL for (int c = 0; c < length; c += LANES) {
    Vec x[INPUTS];
    UNROLL for (int i = 0; i < INPUTS; i++) x[i] = load_once(inputs[i] + c);
    UNROLL for (int j = 0; j < OUTPUTS; j++) {
      Vec u = load_once(outputs[j] + c);
      UNROLL for (int i = 0; i < INPUTS; i++) sums[i][j] = fma(x[i], u, sums[i][j]);
    }
  }
  constexpr int LAST = INPUTS - 1;
  UNROLL for (int j = 0; j < OUTPUTS; j += 2)
    sum_pairs(sums[0][j], sums[0][j + 1], sums[LAST][j], sums[LAST][j + 1], scores + j,
              scores + LAST * pitch + j);
}

// scores[i * pitch + j] = inputs[i] . outputs[j], where `pitch` is n rounded up to even.
// Takes OUTPUTS outputs at a time, and those that are left in one smaller tile.
template <int OUTPUTS = REGISTERS == 32 ? 8 : 4>
INLINE void dot_all(float* const* inputs, int m, float* const* outputs, int n, int length,
                    float* scores, int pitch) {
  for (; n >= OUTPUTS; n -= OUTPUTS, outputs += OUTPUTS, scores += OUTPUTS) {
    int64_t i = 0;
    for (; i + 2 <= m; i += 2)
      dot_tile<2, OUTPUTS>(inputs + i, outputs, length, scores + i * pitch, pitch);
    if (i < m) dot_tile<1, OUTPUTS>(inputs + i, outputs, length, scores + i * pitch, pitch);
  }
  if constexpr (OUTPUTS > 1)
    if (n > 0) dot_all<OUTPUTS - 1>(inputs, m, outputs, n, length, scores, pitch);
}

// A matrix of weights, or its transpose: the weight of source s in target t.
struct Mix {
  const float* weights;
  int per_target, per_source;
  float at(int64_t t, int64_t s) const { return weights[t * per_target + s * per_source]; }
};

// WIDTH vectors from `column` on, of TARGETS rows from `first` on, all held in registers.
template <bool ADD, int TARGETS, int WIDTH>
INLINE void mix_tile(float* const* targets, int first, float* const* sources, int n, Mix mix,
                     int column) {
  Vec sums[TARGETS][WIDTH] = {};
  for (int s = 0; s < n; s++) {
    Vec weight[TARGETS];
    UNROLL for (int t = 0; t < TARGETS; t++) weight[t] = splat(mix.at(first + t, s));
    const float* source = sources[s] + column;
    UNROLL for (int c = 0; c < WIDTH; c++) {
      Vec x = load_once(source + c * LANES);
      UNROLL for (int t = 0; t < TARGETS; t++) sums[t][c] = fma(weight[t], x, sums[t][c]);
    }
  }
  // Adding last, a row at a time, gives both updates to a row that is a target twice.
  UNROLL for (int t = 0; t < TARGETS; t++) {
    float* target = targets[first + t] + column;
    UNROLL for (int c = 0; c < WIDTH; c++)
      store(target + c * LANES, ADD ? add(sums[t][c], load(target + c * LANES)) : sums[t][c]);
  }
}

// The same sums for so few SOURCES that it is they that stay in registers.
template <int SOURCES, int WIDTH>
INLINE void spread_tile(float* const* targets, int m, float* const* sources, Mix mix, int column) {
  Vec x[SOURCES][WIDTH];
  UNROLL for (int s = 0; s < SOURCES; s++)
    UNROLL for (int c = 0; c < WIDTH; c++) x[s][c] = load_once(sources[s] + column + c * LANES);
  for (int t = 0; t < m; t++) {
    Vec weight[SOURCES];
    UNROLL for (int s = 0; s < SOURCES; s++) weight[s] = splat(mix.at(t, s));
    float* target = targets[t] + column;
    UNROLL for (int c = 0; c < WIDTH; c++) {
      Vec sum = load(target + c * LANES);
      UNROLL for (int s = 0; s < SOURCES; s++) sum = fma(weight[s], x[s][c], sum);
      store(target + c * LANES, sum);
    }
  }
}

constexpr int WIDEST = REGISTERS == 32 ? 10 : 5;  // strip that leaves registers for two rows

// Covers the row with strips of WIDTH vectors, and what is left with one narrower strip.
template <bool ADD, int WIDTH>
INLINE void mix_rows(float* const* targets, int m, float* const* sources, int n, Mix mix,
                     int length, int column = 0) {
  for (; column + WIDTH * LANES <= length; column += WIDTH * LANES) {
    if (ADD && n == 1) {
      spread_tile<1, WIDTH>(targets, m, sources, mix, column);
    } else if (ADD && n == 2) {
      spread_tile<2, WIDTH>(targets, m, sources, mix, column);
    } else {
      int t = 0;
      for (; t + 2 <= m; t += 2) mix_tile<ADD, 2, WIDTH>(targets, t, sources, n, mix, column);
      if (t < m) mix_tile<ADD, 1, WIDTH>(targets, t, sources, n, mix, column);
    }
  }
  if constexpr (WIDTH > 1)
    if (column < length) mix_rows<ADD, WIDTH - 1>(targets, m, sources, n, mix, length, column);
}

// Operations on rows of one length. A mix sets or adds, for each of m targets, the sum over n
// sources of mix.at(t, s) * sources[s].
struct RowOps {
  using Rows = float* const*;
  virtual ~RowOps() = default;
  virtual void dots(Rows inputs, int m, Rows outputs, int n, float* scores, int pitch) const = 0;
  virtual void set_mixes(Rows targets, int m, Rows sources, int n, Mix mix) const = 0;
  virtual void add_mixes(Rows targets, int m, Rows sources, int n, Mix mix) const = 0;
  virtual void add_rows(Rows targets, Rows sources, int m) const = 0;
  virtual void prefetch(const float* row) const = 0;
};

// Rows of so many VECTORS, whose loops the compiler unrolls; or, for 0, of any length.
template <int VECTORS>
struct RowsOf final : RowOps {
  static constexpr int STRIP = VECTORS && VECTORS < WIDEST ? VECTORS : WIDEST;
  int any_length;
  explicit RowsOf(int length) : any_length(length) {}
  int length() const { return VECTORS ? VECTORS * LANES : any_length; }

  void dots(Rows inputs, int m, Rows outputs, int n, float* scores, int pitch) const override {
    dot_all(inputs, m, outputs, n, length(), scores, pitch);
  }
  void set_mixes(Rows targets, int m, Rows sources, int n, Mix mix) const override {
    mix_rows<false, STRIP>(targets, m, sources, n, mix, length());
  }
  void add_mixes(Rows targets, int m, Rows sources, int n, Mix mix) const override {
    mix_rows<true, STRIP>(targets, m, sources, n, mix, length());
  }
  void add_rows(Rows targets, Rows sources, int m) const override {
    for (int i = 0; i < m; i++) {
      float *target = targets[i], *source = sources[i];
      for (int c = 0; c < length(); c += LANES)
        store(target + c, add(load(target + c), load(source + c)));
    }
  }
  void prefetch(const float* row) const override { prefetch_row(row, length()); }
};

// Short rows are the ones that feel the cost of a loop, so each such length gets its own code.
template <int VECTORS = LANES >= 8 ? 128 / LANES : 0>
static RowOps* new_row_ops(int size) {
  int vectors = (size + LANES - 1) / LANES;
  if constexpr (VECTORS > 0)
    if (vectors != VECTORS) return new_row_ops<VECTORS - 1>(size);
  return new RowsOf<VECTORS>(vectors * LANES);
}

// Adds `share` of what `own` has learnt since `base` to `shared`, and restarts both from there.
INLINE void merge_row(float* shared, float* own, float* base, float share, int length) {
  for (int c = 0; c < length; c += LANES) {
    Vec merged = fma(sub(load(own + c), load(base + c)), splat(share), load(shared + c));
    store(shared + c, merged);
    store(own + c, merged);
    store(base + c, merged);
  }
}

}  // namespace simd
