// LDA's per-token arithmetic, vectorised over the topics: the Gibbs full conditional, drawing from
// it by inverse transform sampling, and the CVB0 update. Rows have `length` values, a multiple of
// LANES, and are padded with zeros.
#pragma once
#include <bitset>

#include "../simd/simd.h"

namespace topics {
using namespace simd;

// Each instruction set defines:
//   as_floats(p)      loads integers as floats
//   find_lane(a, u)   returns the lane in which the prefix sum of `a` passes the fraction `u` of
//                     its total, and replaces `u` by the weight that is left within that lane

#if defined(__AVX2__) || defined(__AVX512F__)

#if defined(__AVX512F__)
INLINE Vec as_floats(const int32_t* p) { return _mm512_cvtepi32_ps(_mm512_loadu_si512(p)); }
template <int N>
INLINE Vec plus_shifted(Vec a) {
  __m512i shifted = _mm512_alignr_epi32(_mm512_castps_si512(a), _mm512_setzero_si512(), 16 - N);
  return add(a, _mm512_castsi512_ps(shifted));
}
INLINE Vec prefix_sums(Vec a) {
  return plus_shifted<8>(plus_shifted<4>(plus_shifted<2>(plus_shifted<1>(a))));
}
INLINE Vec last_lane(Vec a) { return _mm512_permutexvar_ps(_mm512_set1_epi32(15), a); }
INLINE unsigned at_most(Vec a, Vec b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); }
#else
INLINE Vec as_floats(const int32_t* p) {
  return _mm256_cvtepi32_ps(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(p)));
}
INLINE Vec prefix_sums(Vec a) {
  a = add(a, _mm256_castsi256_ps(_mm256_slli_si256(_mm256_castps_si256(a), 4)));
  a = add(a, _mm256_castsi256_ps(_mm256_slli_si256(_mm256_castps_si256(a), 8)));
  Vec ends = _mm256_permute_ps(a, 0xFF);
  return add(a, _mm256_permute2f128_ps(ends, ends, 0x08));
}
INLINE Vec last_lane(Vec a) { return _mm256_permutevar8x32_ps(a, _mm256_set1_epi32(7)); }
INLINE unsigned at_most(Vec a, Vec b) {
  return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LE_OQ));
}
#endif

INLINE int find_lane(Vec a, float& u) {
  Vec sums = prefix_sums(a), target = mul(last_lane(sums), splat(u));
  // Count the lanes below the target. The last is left out, so rounding cannot run past it.
  const int lane = int(std::bitset<LANES - 1>(at_most(sums, target)).count());
  float remainders[LANES];
  store(remainders, add(sub(target, sums), a));
  u = remainders[lane];
  return lane;
}

#else

INLINE Vec as_floats(const int32_t* p) {
  float floats[LANES];
  UNROLL for (int i = 0; i < LANES; i++) floats[i] = float(p[i]);
  return load(floats);
}

INLINE int find_lane(Vec a, float& u) {
  float sums[LANES + 1] = {0};
  store(sums + 1, a);
  UNROLL for (int i = 1; i < LANES; i++) sums[i + 1] += sums[i];
  u *= sums[LANES];
  int lane = 0;
  UNROLL for (int i = 1; i < LANES; i++) lane += sums[i] <= u;
  u -= sums[lane];
  return lane;
}

#endif

// A token's weight for topic k is (document[k] + alphas[k]) (word[k] + beta) inverse_totals[k].
struct FullConditional {
  const float *alphas, *inverse_totals;
  float beta;
  int length;
};

// Stores the cumulative sums of a token's weights, separately in each lane. Prefetches two rows.
INLINE void cumulative_weights(FullConditional p, const int32_t* document, const int32_t* word,
                               float* sums, const int32_t* next_document,
                               const int32_t* next_word) {
  Vec running = splat(0);
  for (int k = 0; k < p.length; k += LANES) {
    if (k % 16 == 0) prefetch(next_document + k), prefetch(next_word + k);  // once a cache line
    Vec phi = mul(add(as_floats(word + k), splat(p.beta)), load(p.inverse_totals + k));
    running = fma(add(as_floats(document + k), load(p.alphas + k)), phi, running);
    store(sums + k, running);
  }
}

// Draws a topic z[i] for each of `count` tokens, given its cumulative weights and a uniform number
// u[i]: first the lane, and then the topic within it by binary search. No branch depends on the
// data, and the searches are interleaved.
INLINE void draw_topics(const float* sums, int length, int count, float* u, int* z) {
  for (int i = 0; i < count; i++)
    z[i] = i * length + find_lane(load(sums + (i + 1) * length - LANES), u[i]);
  for (int left = length / LANES; left > 1; left -= left / 2) {
    const int step = left / 2 * LANES;
    // The branch-free form of: if (sums[...] <= u[i]) z[i] += step.
    for (int i = 0; i < count; i++) z[i] += -(sums[z[i] + step - LANES] <= u[i]) & step;
  }
  for (int i = 0; i < count; i++) z[i] -= i * length;
}

// The CVB0 update for a word that a document has `count` times. `gamma` is the distribution over
// the topic of each of those tokens, and `expected` is the document's expected topic counts.
// gamma[k] becomes proportional to (expected[k] - gamma[k] + alphas[k]) phi[k].
INLINE void cvb0_update(const float* phi, const float* alphas, float count, int length,
                        float* gamma, float* expected) {
  auto weight = [&](int k) INLINED {
    Vec others = max(sub(load(expected + k), load(gamma + k)), splat(0));
    return mul(add(others, load(alphas + k)), load(phi + k));
  };
  Vec total = splat(0);
  for (int k = 0; k < length; k += LANES) total = add(total, weight(k));
  const Vec scale = splat(1 / sum(total));
  for (int k = 0; k < length; k += LANES) {
    Vec updated = mul(weight(k), scale);
    store(expected + k, fma(sub(updated, load(gamma + k)), splat(count), load(expected + k)));
    store(gamma + k, updated);
  }
}

}  // namespace topics
