// The classifier's arithmetic: weighted sums of scattered rows, and chances from scores.
#pragma once
#include <algorithm>

#include "block.h"

namespace simd {

struct Entry {
  int32_t row;
  float weight;
};

// An entry in half the bytes, for a mean: its caller divides by the size of the bag.
struct Member {
  int32_t row;
  static constexpr float weight = 1;
};

// Calls `tile(width, column)` for as few strips as cover `vectors`: each one walks a whole bag.
template <int WIDEST = 8, class Tile>
INLINE void in_wide_strips(int vectors, Tile tile, int column = 0) {
  for (; vectors >= WIDEST; vectors -= WIDEST, column += WIDEST * LANES)
    tile(Known<WIDEST>(), column);
  if constexpr (WIDEST > 1)
    if (vectors) in_wide_strips<WIDEST - 1>(vectors, tile, column);
}

constexpr int rows_ahead(int vectors) { return vectors * LANES <= 32 ? 48 : 12; }

template <int WIDTH, class Item>
INLINE void sum_strip(float* out, const char* matrix, int64_t stride, const Item* bag, int64_t n,
                      int64_t reach) {
  constexpr int CHAINS = WIDTH == 1 ? 4 : WIDTH == 2 ? 2 : 1, AHEAD = rows_ahead(WIDTH);
  Vec sums[CHAINS][WIDTH] = {};
  auto row = [&](int64_t i) INLINED {
    return reinterpret_cast<const float*>(matrix + bag[i].row * stride);
  };
  auto take = [&](int64_t i, Vec* sum) INLINED {
    UNROLL for (int c = 0; c < WIDTH; c++)
      sum[c] = fma(splat(bag[i].weight), load(row(i) + c * LANES), sum[c]);
  };
  int64_t i = 0;
  for (int64_t end = std::min(n, reach - AHEAD); i + CHAINS <= end; i += CHAINS) {
    prefetch(bag + i + 8 * AHEAD);
    UNROLL for (int k = 0; k < CHAINS; k++) {
      prefetch_row(row(i + k + AHEAD), WIDTH * LANES);
      take(i + k, sums[k]);
    }
  }
  NO_UNROLL for (; i < n; i++) take(i, sums[0]);
  UNROLL for (int c = 0; c < WIDTH; c++) {
    UNROLL for (int k = 1; k < CHAINS; k++) sums[0][c] = add(sums[0][c], sums[k][c]);
    store(out + c * LANES, sums[0][c]);
  }
}

// Sets `out` to the weighted sum of a bag's rows, which have `size` floats and lie `stride` bytes
// apart. They need no padding: the last vector of a row overlaps the one before. Rows are fetched
// ahead as far as item `reach`, which may lie in the bags that follow.
template <class Item>
static void sum_bag(float* out, const void* rows, int64_t stride, int size, const Item* bag,
                    int64_t n, int64_t reach) {
  const char* matrix = static_cast<const char*>(rows);
  in_wide_strips(size / LANES, [&](auto width, int column) INLINED {
    sum_strip<decltype(width)::value>(out + column, matrix + 4 * column, stride, bag, n, reach);
  });
  if (size > LANES && size % LANES)
    sum_strip<1>(out + size - LANES, matrix + 4 * (size - LANES), stride, bag, n, reach);
  for (int c = 0; size < LANES && c < size; c++) {
    float total = 0, value;
    for (int64_t i = 0; i < n; i++) {
      std::memcpy(&value, matrix + bag[i].row * stride + 4 * c, 4);
      total += bag[i].weight * value;
    }
    out[c] = total;
  }
}

// Adds `step` to each of a bag's rows, by its weight. These rows are padded to whole vectors.
template <class Item>
static void spread_bag(const float* step, float* matrix, int64_t stride, int size, const Item* bag,
                       int64_t n) {
  in_wide_strips(size / LANES, [&](auto width, int column) INLINED {
    constexpr int WIDTH = decltype(width)::value;
    Vec x[WIDTH];
    UNROLL for (int c = 0; c < WIDTH; c++) x[c] = load(step + column + c * LANES);
    auto at = [&](int64_t i) INLINED { return matrix + bag[i].row * stride + column; };
    NO_UNROLL for (int64_t i = 0; i < n; i++) {
      claim_row(at(std::min(i + rows_ahead(WIDTH) / 2, n - 1)), WIDTH * LANES);
      float* row = at(i);
      Vec weight = splat(bag[i].weight);
      UNROLL for (int c = 0; c < WIDTH; c++)
        store(row + c * LANES, fma(weight, x[c], load(row + c * LANES)));
    }
  });
}

INLINE void scale(float* values, int count, float factor) {
  for (int k = 0; k < count; k += LANES) store(values + k, mul(load(values + k), splat(factor)));
}

INLINE float sum_of_sizes(const float* values, int count) {
  Vec sizes = splat(0);
  for (int k = 0; k < count; k += LANES) sizes = add(sizes, abs(load(values + k)));
  return sum(sizes);
}

// Replaces n scores by `factor` times their softmax, and the rest of their last vector by zeros.
// Returns the logarithm of the sum of their exponentials.
static float softmax(float* scores, int n, float factor) {
  int end = (n + LANES - 1) / LANES * LANES;
  std::fill(scores + n, scores + end, -1e30f);
  Vec tops = load(scores), sums = splat(0);
  for (int k = LANES; k < end; k += LANES) tops = max(tops, load(scores + k));
  float lanes[LANES];
  store(lanes, tops);
  float top = lanes[0];
  UNROLL for (float lane : lanes) top = std::max(top, lane);
  for (int k = 0; k < end; k += LANES) {
    Vec odds = exp_of_negative(sub(load(scores + k), splat(top)));
    store(scores + k, odds);
    sums = add(sums, odds);
  }
  float total = sum(sums);
  scale(scores, end, factor / total);
  std::fill(scores + n, scores + end, 0.f);
  return top + std::log(total);
}

// Each score should pass `margin` on the side of its sign. Replaces it by `rate` times what it
// lacks, and returns the sum of the squares of that, counted in margins.
INLINE float hinge_steps(float* scores, const float* signs, int n, float margin, float rate) {
  Vec loss = splat(0);
  for (int k = 0; k < n; k += LANES) {
    Vec sign = load(signs + k), gap = mul(sign, sub(mul(sign, splat(margin)), load(scores + k)));
    Vec lack = mul(add(gap, abs(gap)), splat(.5f));  // so that a NaN reaches the loss
    store(scores + k, mul(lack, mul(sign, splat(rate))));
    loss = fma(lack, lack, loss);
  }
  return sum(loss) / (margin * margin);
}

struct Guess {
  float chance;
  int32_t label;
};

// Keeps the `most` likeliest guesses in a heap. Ties fall as they do in fastText.
struct Best {
  Guess* heap;  // with room for one more
  int size, most;
  static bool above(Guess a, Guess b) { return a.chance > b.chance; }
  bool admits(float chance) const { return size < most || chance >= heap[0].chance; }
  void add(Guess guess) {
    heap[size++] = guess;
    std::push_heap(heap, heap + size, above);
    if (size > most) std::pop_heap(heap, heap + size--, above);
  }
  void sort() { std::sort_heap(heap, heap + size, above); }
};

INLINE int count_bits(uint32_t bits) {
#if defined(__POPCNT__)
  return __builtin_popcount(bits);
#else
  bits -= bits >> 1 & 0x55555555;
  bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
  return ((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24;
#endif
}

// hash % divisor without dividing (Lemire's method), where `inverse` is 2^64 / divisor, rounded up.
INLINE uint32_t remainder_of(uint32_t hash, uint64_t inverse, uint32_t divisor) {
  uint64_t fraction = inverse * hash;
  return ((fraction >> 32) * divisor + ((fraction & 0xFFFFFFFF) * divisor >> 32)) >> 32;
}

}  // namespace simd
