// Dot products and norms of vectors of any length.
#pragma once
#include <cmath>
#include <cstdint>

#include "../simd/simd.h"

namespace norms {

constexpr double MIN_NORM = 1e-38, MAX_NORM = 3e38;  // about the range of float32

static inline float dot(const float* a, const float* b, int64_t size) {
  using namespace simd;
  Vec sums[4] = {};  // four chains, so that no addition waits for the last
  int64_t j = 0;
  for (; j + 4 * LANES <= size; j += 4 * LANES)
    UNROLL for (int i = 0; i < 4; i++)
      sums[i] = fma(load(a + j + i * LANES), load(b + j + i * LANES), sums[i]);
  for (; j + LANES <= size; j += LANES) sums[0] = fma(load(a + j), load(b + j), sums[0]);
  float total = sum(add(add(sums[0], sums[1]), add(sums[2], sums[3])));
  for (; j < size; j++) total += a[j] * b[j];
  return total;
}

// No product of floats overflows or underflows here.
static inline double exact_dot(const float* a, const float* b, int64_t size) {
  double total = 0;
  for (int64_t j = 0; j < size; j++) total += double(a[j]) * b[j];
  return total;
}

// Whether a float32 sum of squares is far from underflow and overflow.
static inline bool fits_float(float squares) { return squares > 1e-30f && squares < 1e30f; }

// Returns 0 for a zero vector, whose cosine with anything is 0, and NaN if the norm is not finite.
static inline float inverse_norm(const float* values, int64_t size) {
  const float squares = dot(values, values, size);
  if (fits_float(squares)) return 1 / std::sqrt(squares);
  const double norm = std::sqrt(exact_dot(values, values, size));
  return norm <= MIN_NORM ? 0 : norm < MAX_NORM ? float(1 / norm) : NAN;
}

}  // namespace norms
