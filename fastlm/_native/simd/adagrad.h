// The arithmetic of a GloVe step, with AdaGrad (Duchi, Hazan and Singer, 2011).
// `length` is a multiple of LANES.
#pragma once
#include "simd.h"

namespace simd {

constexpr float LN_2 = 0.69314718f;
constexpr float GRADIENT_CLIP = 100;  // as in Stanford's code

// Splits a positive count into 2^exponent * (1 + fraction).
INLINE void split_count(double count, float* exponent, float* fraction) {
  uint64_t bits;
  std::memcpy(&bits, &count, 8);
  *exponent = static_cast<float>(static_cast<int>(bits >> 52) - 1023);
  *fraction = static_cast<float>(static_cast<int>(bits >> 28 & 0xFFFFFF)) * (1.f / (1 << 24));
}

// Turns split counts, in place, into ln X and the weight f(X) = min(1, (X / x_max)^alpha).
INLINE void logs_and_weights(float* logs, float* weights, int count, float log_x_max, float alpha) {
  for (int k = 0; k < count; k += LANES) {
    Vec log = fma(load(logs + k), splat(LN_2), log_one_plus(load(weights + k)));
    store(logs + k, log);
    Vec log_weight = min(mul(sub(log, splat(log_x_max)), splat(alpha)), splat(0));
    store(weights + k, exp_of_negative(log_weight));
  }
}

INLINE float dot(const float* a, const float* b, int length) {
  Vec even = splat(0), odd = splat(0);
  int c = 0;
  for (; c + 2 * LANES <= length; c += 2 * LANES) {
    even = fma(load(a + c), load(b + c), even);
    odd = fma(load(a + c + LANES), load(b + c + LANES), odd);
  }
  if (c < length) even = fma(load(a + c), load(b + c), even);
  return sum(add(even, odd));
}

// Updates the weights `at`, whose sums of squared steps are `sums_offset` floats further on.
INLINE void adagrad(float* at, int sums_offset, Vec weights, Vec gradient, Vec rate) {
  Vec step = mul(max(min(gradient, splat(GRADIENT_CLIP)), splat(-GRADIENT_CLIP)), rate);
  Vec squares = load_once(at + sums_offset);
  store(at, sub(weights, mul(step, rsqrt(squares))));
  store(at + sums_offset, fma(step, step, squares));
}

// Updates two rows, given the loss's `gradient` by their dot product. Each column has its own rate.
INLINE void adagrad_pair(float* w, float* u, const float* w_rates, const float* u_rates,
                         float gradient, int length, int sums_offset) {
  for (int c = 0; c < length; c += LANES) {
    Vec x = load_once(w + c), y = load_once(u + c);
    adagrad(w + c, sums_offset, x, mul(splat(gradient), y), load(w_rates + c));
    adagrad(u + c, sums_offset, y, mul(splat(gradient), x), load(u_rates + c));
  }
}

}  // namespace simd
