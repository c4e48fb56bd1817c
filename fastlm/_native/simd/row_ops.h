// The operations on rows behind one interface, most with code for each short length.
#pragma once
#include <array>
#include <initializer_list>
#include <utility>

#include "lessons.h"

namespace simd {

// An array of `make(Known<1>())`, `make(Known<2>())` and so on.
template <class Make, int... INDICES>
constexpr auto counting_up(Make make, std::integer_sequence<int, INDICES...>) {
  return std::array{make(Known<INDICES + 1>())...};
}

// All that the Word2Vec kernel does to rows.
struct RowOps {
  bool trains = false;  // the outputs; and a row that is prefetched will be written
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
  virtual void exchange(Rows inputs, Rows errors, int m, Rows outputs, int n, Mix steps,
                        Coming coming) = 0;
  // The same for MOST_EXCHANGED inputs. Here and in the next, `per_source` must be 1.
  virtual void exchange_most(Rows inputs, Rows errors, Rows outputs, int n, Mix steps,
                             Coming coming) = 0;
  // The same for 1 to MOST_EXCHANGED inputs, whose errors are added to `targets`.
  virtual void descend(Rows inputs, Rows targets, int m, Rows outputs, int n, Mix steps) = 0;
  // The steps of lessons.h, with 1 to MOST_AT_ONCE inputs or with two means.
  virtual float learn(Rows inputs, Rows targets, int m, const Lesson& lesson) = 0;
  virtual float learn_means(const Contexts& contexts, const Lesson& lesson) = 0;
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
  void exchange(Rows inputs, Rows errors, int m, Rows outputs, int n, Mix steps,
                Coming coming) override {
    if (m == 1)
      exchange_rows<false, VECTORS, 1>(inputs, errors, outputs, n, steps, coming, length());
    if (m == 2)
      exchange_rows<false, VECTORS, 2>(inputs, errors, outputs, n, steps, coming, length());
  }
  void exchange_most(Rows inputs, Rows errors, Rows outputs, int n, Mix steps,
                     Coming coming) override {
    exchange_any<false, MOST_EXCHANGED>(inputs, errors, outputs, n, steps.weights, steps.per_target,
                                        coming, any_length);
  }
  void descend(Rows inputs, Rows targets, int m, Rows outputs, int n, Mix steps) override {
    static constexpr auto each =
        counting_up([](auto count) { return &exchange_any<true, decltype(count)::value>; },
                    std::make_integer_sequence<int, MOST_EXCHANGED>());
    each[m - 1](inputs, targets, outputs, n, steps.weights, steps.per_target, {}, any_length);
  }
  float learn(Rows inputs, Rows targets, int m, const Lesson& lesson) override {
    static constexpr auto each =
        counting_up([](auto count) { return &simd::learn<decltype(count)::value>; },
                    std::make_integer_sequence<int, MOST_AT_ONCE>());
    return each[m - 1](inputs, targets, lesson, any_length);
  }
  float learn_means(const Contexts& contexts, const Lesson& lesson) override {
    return simd::learn_means<VECTORS>(contexts, lesson, trains, length());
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
