// The classifier's arithmetic: the forward and backward passes of an embedding bag (a weighted sum
// of scattered rows), softmax, the squared hinge loss, and a heap of the top k labels.
#pragma once
#include <algorithm>

#include "gemm.h"

namespace simd {

struct BagEntry {
  int32_t row;
  float weight;
};

// An entry in half the bytes, for a mean: its caller divides by the size of the bag.
struct UnweightedEntry {
  int32_t row;
  static constexpr float weight = 1;
};

// Calls `tile(width, column)` for as few strips of columns as cover `vectors` SIMD vectors. A strip
// fits in the registers, and takes one pass over the bag.
template <int WIDEST = 8, class Tile>
INLINE void for_each_strip(int vectors, Tile tile, int column = 0) {
  for (; vectors >= WIDEST; vectors -= WIDEST, column += WIDEST * LANES)
    tile(Known<WIDEST>(), column);
  if constexpr (WIDEST > 1)
    if (vectors) for_each_strip<WIDEST - 1>(vectors, tile, column);
}

constexpr int prefetch_distance(int vectors) { return vectors * LANES <= 32 ? 48 : 12; }

template <int WIDTH, class Item>
INLINE void sum_strip(float* out, const char* matrix, int64_t stride, const Item* bag, int64_t n,
                      int64_t bound) {
  // Independent sums hide the latency of the additions in a narrow strip.
  constexpr int SUMS = WIDTH == 1 ? 4 : WIDTH == 2 ? 2 : 1, AHEAD = prefetch_distance(WIDTH);
  Vec sums[SUMS][WIDTH] = {};
  auto row = [&](int64_t i) INLINED {
    return reinterpret_cast<const float*>(matrix + bag[i].row * stride);
  };
  auto accumulate = [&](int64_t i, Vec* sum) INLINED {
    UNROLL for (int c = 0; c < WIDTH; c++)
      sum[c] = fma(splat(bag[i].weight), load(row(i) + c * LANES), sum[c]);
  };
  int64_t i = 0;
  for (int64_t end = std::min(n, bound - AHEAD); i + SUMS <= end; i += SUMS) {
    prefetch(bag + i + 8 * AHEAD);
    UNROLL for (int k = 0; k < SUMS; k++) {
      prefetch_row(row(i + k + AHEAD), WIDTH * LANES);
      accumulate(i + k, sums[k]);
    }
  }
  NO_UNROLL for (; i < n; i++) accumulate(i, sums[0]);
  UNROLL for (int c = 0; c < WIDTH; c++) {
    UNROLL for (int k = 1; k < SUMS; k++) sums[0][c] = add(sums[0][c], sums[k][c]);
    store(out + c * LANES, sums[0][c]);
  }
}

// Sets `out` to the weighted sum of a bag's rows, which have `size` floats and lie `stride` bytes
// apart. They need no padding: the last vector of a row overlaps the one before. Rows are
// prefetched as far as entry `bound`, which may lie in the bags that follow.
template <class Item>
static void sum_bag(float* out, const void* rows, int64_t stride, int size, const Item* bag,
                    int64_t n, int64_t bound) {
  const char* matrix = static_cast<const char*>(rows);
  for_each_strip(size / LANES, [&](auto width, int column) INLINED {
    sum_strip<decltype(width)::value>(out + column, matrix + 4 * column, stride, bag, n, bound);
  });
  if (size > LANES && size % LANES)
    sum_strip<1>(out + size - LANES, matrix + 4 * (size - LANES), stride, bag, n, bound);
  for (int c = 0; size < LANES && c < size; c++) {  // rows shorter than one vector
    float total = 0, value;
    for (int64_t i = 0; i < n; i++) {
      std::memcpy(&value, matrix + bag[i].row * stride + 4 * c, 4);
      total += bag[i].weight * value;
    }
    out[c] = total;
  }
}

// Adds `gradient` to each of a bag's rows, times its weight. The rows must be padded.
template <class Item>
static void add_to_bag(const float* gradient, float* matrix, int64_t stride, int size,
                       const Item* bag, int64_t n) {
  for_each_strip(size / LANES, [&](auto width, int column) INLINED {
    constexpr int WIDTH = decltype(width)::value;
    Vec x[WIDTH];
    UNROLL for (int c = 0; c < WIDTH; c++) x[c] = load(gradient + column + c * LANES);
    auto row_of = [&](int64_t i) INLINED { return matrix + bag[i].row * stride + column; };
    NO_UNROLL for (int64_t i = 0; i < n; i++) {
      prefetch_row_to_write(row_of(std::min(i + prefetch_distance(WIDTH) / 2, n - 1)), WIDTH * LANES);
      float* row = row_of(i);
      Vec weight = splat(bag[i].weight);
      UNROLL for (int c = 0; c < WIDTH; c++)
        store(row + c * LANES, fma(weight, x[c], load(row + c * LANES)));
    }
  });
}

INLINE void scale(float* values, int count, float factor) {
  for (int k = 0; k < count; k += LANES) store(values + k, mul(load(values + k), splat(factor)));
}

INLINE float l1_norm(const float* values, int count) {
  Vec sums = splat(0);
  for (int k = 0; k < count; k += LANES) sums = add(sums, abs(load(values + k)));
  return sum(sums);
}

// Replaces n scores by `factor` times their softmax, and the rest of their last vector by zeros.
// Returns the logarithm of the sum of their exponentials.
static float softmax(float* scores, int n, float factor) {
  int end = (n + LANES - 1) / LANES * LANES;
  std::fill(scores + n, scores + end, -1e30f);
  Vec maxima = load(scores), sums = splat(0);
  for (int k = LANES; k < end; k += LANES) maxima = max(maxima, load(scores + k));
  float lanes[LANES];
  store(lanes, maxima);
  float maximum = lanes[0];
  UNROLL for (float lane : lanes) maximum = std::max(maximum, lane);
  for (int k = 0; k < end; k += LANES) {
    Vec exponentials = exp_of_negative(sub(load(scores + k), splat(maximum)));
    store(scores + k, exponentials);
    sums = add(sums, exponentials);
  }
  float total = sum(sums);
  scale(scores, end, factor / total);
  std::fill(scores + n, scores + end, 0.f);
  return maximum + std::log(total);
}

// The squared hinge loss: the sum of max(0, 1 - sign * score / margin)^2, which is returned.
// Replaces each score by rate * sign * max(0, margin - sign * score), a move down its gradient.
INLINE float squared_hinge_gradients(float* scores, const float* signs, int n, float margin,
                                     float rate) {
  Vec loss = splat(0);
  for (int k = 0; k < n; k += LANES) {
    Vec sign = load(signs + k), gap = mul(sign, sub(mul(sign, splat(margin)), load(scores + k)));
    Vec violation = mul(add(gap, abs(gap)), splat(.5f));  // max(gap, 0), but it keeps a NaN
    store(scores + k, mul(violation, mul(sign, splat(rate))));
    loss = fma(violation, violation, loss);
  }
  return sum(loss) / (margin * margin);
}

struct ScoredLabel {
  float probability;
  int32_t label;
};

// Keeps the k likeliest labels in a min-heap. Ties are broken as in fastText.
struct TopLabels {
  ScoredLabel* heap;  // with room for one more
  int size, k;
  void reset(ScoredLabel* buffer, int count) { *this = {buffer, 0, count}; }
  static bool above(ScoredLabel a, ScoredLabel b) { return a.probability > b.probability; }
  bool admits(float probability) const { return size < k || probability >= heap[0].probability; }
  void add(ScoredLabel candidate) {
    heap[size++] = candidate;
    std::push_heap(heap, heap + size, above);
    if (size > k) std::pop_heap(heap, heap + size--, above);
  }
  void sort() { std::sort_heap(heap, heap + size, above); }
};

INLINE int popcount(uint32_t bits) {
#if defined(__POPCNT__)
  return __builtin_popcount(bits);
#else
  bits -= bits >> 1 & 0x55555555;
  bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
  return ((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24;
#endif
}

// hash % divisor without dividing (Lemire's method), where `inverse` is 2^64 / divisor, rounded up.
INLINE uint32_t fast_modulo(uint32_t hash, uint64_t inverse, uint32_t divisor) {
  uint64_t fraction = inverse * hash;
  return ((fraction >> 32) * divisor + ((fraction & 0xFFFFFFFF) * divisor >> 32)) >> 32;
}

}  // namespace simd
