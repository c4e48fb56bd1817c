// Arithmetic over all topics at once. Rows have `length` values, a multiple of LANES.
#pragma once
#include <bitset>

#include "../simd/simd.h"

namespace topics {
using namespace simd;

//   as_floats(p)              loads integers
//   find_lane(a, share)       finds the lane in which the running sum of a passes that share of its
//                             total, and leaves in `share` how far into that lane it does

#if defined(__AVX2__) || defined(__AVX512F__)

#if defined(__AVX512F__)
INLINE Vec as_floats(const int32_t* p) { return _mm512_cvtepi32_ps(_mm512_loadu_si512(p)); }
template <int N>
INLINE Vec plus_shifted(Vec a) {
  __m512i shifted = _mm512_alignr_epi32(_mm512_castps_si512(a), _mm512_setzero_si512(), 16 - N);
  return add(a, _mm512_castsi512_ps(shifted));
}
INLINE Vec running_sums(Vec a) {
  return plus_shifted<8>(plus_shifted<4>(plus_shifted<2>(plus_shifted<1>(a))));
}
INLINE Vec last_lane(Vec a) { return _mm512_permutexvar_ps(_mm512_set1_epi32(15), a); }
INLINE unsigned at_most(Vec a, Vec b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); }
#else
INLINE Vec as_floats(const int32_t* p) {
  return _mm256_cvtepi32_ps(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(p)));
}
INLINE Vec running_sums(Vec a) {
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

INLINE int find_lane(Vec a, float& share) {
  Vec sums = running_sums(a), target = mul(last_lane(sums), splat(share));
  const int lane = int(std::bitset<LANES - 1>(at_most(sums, target)).count());
  float rests[LANES];
  store(rests, add(sub(target, sums), a));
  share = rests[lane];
  return lane;
}

#else

INLINE Vec as_floats(const int32_t* p) {
  float floats[LANES];
  UNROLL for (int i = 0; i < LANES; i++) floats[i] = float(p[i]);
  return load(floats);
}

INLINE int find_lane(Vec a, float& share) {
  float sums[LANES + 1] = {0};
  store(sums + 1, a);
  UNROLL for (int i = 1; i < LANES; i++) sums[i + 1] += sums[i];
  share *= sums[LANES];
  int lane = 0;
  UNROLL for (int i = 1; i < LANES; i++) lane += sums[i] <= share;
  share -= sums[lane];
  return lane;
}

#endif

// A token's weight for topic k is (document[k] + alphas[k]) (word[k] + beta) scales[k].
struct Weights {
  const float *alphas, *scales;
  float beta;
  int length;
};

// Stores the running sums of a token's weights, each lane by itself. Fetches two later rows.
INLINE void sum_weights(Weights w, const int32_t* document, const int32_t* word, float* sums,
                        const int32_t* later_document, const int32_t* later_word) {
  Vec running = splat(0);
  for (int k = 0; k < w.length; k += LANES) {
    if (k % 16 == 0) prefetch(later_document + k), prefetch(later_word + k);
    Vec chance = mul(add(as_floats(word + k), splat(w.beta)), load(w.scales + k));
    running = fma(add(as_floats(document + k), load(w.alphas + k)), chance, running);
    store(sums + k, running);
  }
}

// For each of `count` tokens, finds the topic at a share of its total weight: first the lane, and
// then the place in it by bisection. No branch depends on the data, and the tokens' steps overlap.
INLINE void find_topics(const float* sums, int length, int count, float* shares, int* at) {
  for (int i = 0; i < count; i++)
    at[i] = i * length + find_lane(load(sums + (i + 1) * length - LANES), shares[i]);
  for (int left = length / LANES; left > 1; left -= left / 2) {
    const int step = left / 2 * LANES;
    for (int i = 0; i < count; i++) at[i] += -(sums[at[i] + step - LANES] <= shares[i]) & step;
  }
  for (int i = 0; i < count; i++) at[i] -= i * length;
}

// Shares a word's `count` tokens anew among the topics, given the document's other tokens.
// `expected` is the document's count of each topic, and `shares` this word's part in it.
INLINE void share_word(const float* chances, const float* alphas, float count, int length,
                       float* shares, float* expected) {
  auto weight = [&](int k) INLINED {
    Vec others = max(sub(load(expected + k), load(shares + k)), splat(0));
    return mul(add(others, load(alphas + k)), load(chances + k));
  };
  Vec total = splat(0);
  for (int k = 0; k < length; k += LANES) total = add(total, weight(k));
  const Vec scale = splat(1 / sum(total));
  for (int k = 0; k < length; k += LANES) {
    Vec share = mul(weight(k), scale);
    store(expected + k, fma(sub(share, load(shares + k)), splat(count), load(expected + k)));
    store(shares + k, share);
  }
}

}  // namespace topics
