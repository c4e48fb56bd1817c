// The operations on rows behind one interface, so that the loops need not know the row length.
// Each short length has its own unrolled code.
#pragma once
#include <array>
#include <initializer_list>
#include <utility>

#include "fused_step.h"

namespace simd {

// An array of `make(Known<1>())`, `make(Known<2>())` and so on.
template <class Make, int... INDICES>
constexpr auto dispatch_table(Make make, std::integer_sequence<int, INDICES...>) {
  return std::array{make(Known<INDICES + 1>())...};
}

struct RowOps {
  bool trains_outputs = true;  // then rows are also prefetched for writing
  virtual ~RowOps() = default;
  virtual void begin_step() {}
  // The forward pass: scores[i * pitch + j] = inputs[i] . outputs[j]. The pitch is n rounded up to
  // a multiple of 4, and `outputs` must be followed by 3 spare rows.
  virtual void dots(Rows inputs, int m, Rows outputs, int n, float* scores, int pitch) = 0;
  // A GEMM: each of m targets is set to, or increased by, a weighted sum of n sources.
  virtual void set_weighted_sums(Rows targets, int m, Rows sources, int n, Coefficients a) = 0;
  virtual void add_weighted_sums(Rows targets, int m, Rows sources, int n, Coefficients a) = 0;
  virtual void add_rows(Rows targets, Rows sources, int m) = 0;
  // For 1 or 2 inputs: sets their gradients, and updates each output in turn. See backward.h.
  virtual void backward_pass(Rows inputs, Rows gradients, int m, Rows outputs, int n,
                             Coefficients g, PrefetchList upcoming) = 0;
  // For exactly MAX_BACKWARD_INPUTS inputs. Here and in the next, `g.source_stride` must be 1.
  virtual void backward_widest(Rows inputs, Rows gradients, Rows outputs, int n, Coefficients g,
                               PrefetchList upcoming) = 0;
  // For 1 to MAX_BACKWARD_INPUTS inputs, whose gradients are added to the rows `updated`.
  virtual void backward_and_update(Rows inputs, Rows updated, int m, Rows outputs, int n,
                                   Coefficients g) = 0;
  // The steps of fused_step.h. Skip-gram takes 1 to MAX_FUSED_INPUTS inputs.
  virtual float skipgram_step(Rows inputs, Rows updated, int m, const StepArgs& args) = 0;
  virtual float cbow_step(const CbowContexts& contexts, const StepArgs& args) = 0;
  // shared += fraction * (local - snapshot). Then the other two are set to the result.
  virtual void merge(float* shared, float* local, float* snapshot, float fraction) = 0;
  virtual void prefetch(const float* row) = 0;
};

// For rows of VECTORS vectors or, if that is 0, of any length.
template <int VECTORS>
struct SizedRowOps final : RowOps {
  int any_length;
  explicit SizedRowOps(int length) : any_length(length) {}
  int length() const { return VECTORS ? VECTORS * LANES : any_length; }

  void dots(Rows inputs, int m, Rows outputs, int n, float* scores, int pitch) override {
    dot_all<VECTORS>(inputs, m, outputs, n, length(), scores, pitch);
  }
  void set_weighted_sums(Rows targets, int m, Rows sources, int n, Coefficients a) override {
    weighted_sums<false, VECTORS>(targets, m, sources, n, a, length());
  }
  void add_weighted_sums(Rows targets, int m, Rows sources, int n, Coefficients a) override {
    if (n == 1) return low_rank_update<VECTORS, 1>(targets, m, sources, a, length());
    if (n == 2) return low_rank_update<VECTORS, 2>(targets, m, sources, a, length());
    weighted_sums<true, VECTORS>(targets, m, sources, n, a, length());
  }
  void add_rows(Rows targets, Rows sources, int m) override {
    for (int i = 0, end = length(); i < m; i++) add_to(targets[i], sources[i], end);
  }
  void backward_pass(Rows inputs, Rows gradients, int m, Rows outputs, int n, Coefficients g,
                     PrefetchList ahead) override {
    if (m == 1) backward_rows<false, VECTORS, 1>(inputs, gradients, outputs, n, g, ahead, length());
    if (m == 2) backward_rows<false, VECTORS, 2>(inputs, gradients, outputs, n, g, ahead, length());
  }
  void backward_widest(Rows inputs, Rows gradients, Rows outputs, int n, Coefficients g,
                       PrefetchList upcoming) override {
    backward_any_length<false, MAX_BACKWARD_INPUTS>(inputs, gradients, outputs, n, g.values,
                                                    g.target_stride, upcoming, any_length);
  }
  void backward_and_update(Rows inputs, Rows updated, int m, Rows outputs, int n,
                           Coefficients g) override {
    static constexpr auto by_inputs =
        dispatch_table([](auto size) { return &backward_any_length<true, decltype(size)::value>; },
                       std::make_integer_sequence<int, MAX_BACKWARD_INPUTS>());
    by_inputs[m - 1](inputs, updated, outputs, n, g.values, g.target_stride, {}, any_length);
  }
  float skipgram_step(Rows inputs, Rows updated, int m, const StepArgs& args) override {
    static constexpr auto by_inputs =
        dispatch_table([](auto size) { return &simd::skipgram_step<decltype(size)::value>; },
                       std::make_integer_sequence<int, MAX_FUSED_INPUTS>());
    return by_inputs[m - 1](inputs, updated, args, any_length);
  }
  float cbow_step(const CbowContexts& contexts, const StepArgs& args) override {
    return simd::cbow_step<VECTORS>(contexts, args, length());
  }
  void merge(float* shared, float* local, float* snapshot, float fraction) override {
    for (int c = 0, end = length(); c < end; c += LANES) {
      Vec merged = fma(sub(load(local + c), load(snapshot + c)), splat(fraction), load(shared + c));
      for (float* row : {shared, local, snapshot}) store(row + c, merged);
    }
  }
  void prefetch(const float* row) override {
    trains_outputs ? prefetch_row_to_write(row, length()) : prefetch_row(row, length());
  }
};

// Loop overhead matters for short rows, so each length up to 128 floats gets its own code.
template <int VECTORS = LANES >= 8 ? 128 / LANES : 0>
static RowOps* new_row_ops(int size) {
  int vectors = (size + LANES - 1) / LANES;
  if constexpr (VECTORS > 0)
    if (vectors != VECTORS) return new_row_ops<VECTORS - 1>(size);
  return new SizedRowOps<VECTORS>(vectors * LANES);
}

}  // namespace simd
