// The rows nearest to one query. Reading the matrix is the cost, so a sketch of it in 8 bits says
// which rows cannot be among the best, and only the others are read.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "../simd/simd.h"

namespace nearest {

constexpr int AHEAD_BYTES = 4096;
constexpr int STRETCH = 64;  // rows that are bounded at once
constexpr int GROUP = 4;     // columns whose codes fill a lane

struct Rows {
  const float* values;
  const float* scales;  // 1 / length, or 0
  int64_t count, size;
};

// A row at unit length is `step * codes`, plus a rest that is `error` long. The codes of a
// stretch of rows are stored group by group, so that a lane is a row.
struct Sketch {
  int8_t* codes;
  float *steps, *errors;
};

// Both ranges keep float products far from underflow and overflow, which the bound leaves out.
static inline bool is_moderate(double length) { return length > 1e-9 && length < 1e9; }

static inline int64_t in_groups(int64_t size) { return (size + GROUP - 1) / GROUP * GROUP; }

static inline float largest(const float* values, int64_t size) {
  float top = 0;
  for (int64_t j = 0; j < size; j++) top = std::max(top, std::fabs(values[j]));
  return top;
}

static void sketch_rows(Rows rows, Sketch sketch) {
  for (int64_t row = 0; row < rows.count; row++) {
    const float* values = rows.values + row * rows.size;
    int8_t* codes = sketch.codes + (row - row % STRETCH) * in_groups(rows.size);
    const double scale = rows.scales[row];
    if (!is_moderate(scale)) {
      sketch.steps[row] = 0, sketch.errors[row] = scale == 0 ? 0 : INFINITY;
      continue;
    }
    const float step = float(largest(values, rows.size) * scale / 127);
    const double factor = scale / step;
    double squares = 0;
    for (int64_t j = 0; j < rows.size; j++) {
      const double wanted = values[j] * factor;
      const int code = int(wanted + 128.5) - 128;
      codes[(j / GROUP * STRETCH + row % STRETCH) * GROUP + j % GROUP] = int8_t(code);
      squares += (wanted - code) * (wanted - code);
    }
    sketch.steps[row] = step, sketch.errors[row] = float(step * std::sqrt(squares));
  }
}

// Bounds a query's scores from above. With the query q = t p + d, where p is in whole numbers, and
// a unit row u = s c + e,
//
//   q . u  =  s t (p . c)  +  d . s c  +  q . e  <=  s t (p . c)  +  |d| (|u| + |e|)  +  |q| |e|
//
// where |s c| <= 2 |u| and |t p| <= 2 |q|, since no code is further off than 0 would be. Rounding
// moves a computed score by under (size + 1) 2^-24 |q| |u|, and this bound by under
// (4 size + 64) 2^-24 |q| |u|. `slack` has more than their sum. |u| is below 1.01 for up to 2^16
// dimensions.
class Bound {
  static constexpr int TOP = 64;  // of p, so that two products with a byte fit in 16 bits
  std::vector<int8_t> query;
  int total = 0;  // of p
  float step = 0, length = 0, slack = INFINITY;

#if defined(__AVX2__)
#if defined(__AVX512F__)
  using Ints = __m512i;
#define OP(name) _mm512_##name
#define XOR _mm512_xor_si512
#else
  using Ints = __m256i;
#define OP(name) _mm256_##name
#define XOR _mm256_xor_si256
#endif
  // Only unsigned bytes multiply signed ones, so the codes are raised by 128.
  void multiply(const int8_t* codes, float* products) const {
    using namespace simd;
    const Ints raise = OP(set1_epi8)(-128), ones = OP(set1_epi16)(1);
    Ints sums[STRETCH / LANES];
    UNROLL for (Ints& sum : sums) sum = OP(set1_epi32)(-128 * total);
    for (size_t j = 0; j < query.size(); j += GROUP) {
      int32_t four;
      std::memcpy(&four, &query[j], GROUP);
      UNROLL for (int r = 0; r < STRETCH / LANES; r++, codes += LANES * GROUP) {
        // Into the first cache: `prefetch` stops at the second, which here is slower than none.
        if (r * LANES % LINE == 0) _mm_prefetch((const char*)codes + AHEAD_BYTES, _MM_HINT_T0);
        Ints bytes;
        std::memcpy(&bytes, codes, sizeof bytes);
        const Ints pairs = OP(maddubs_epi16)(XOR(bytes, raise), OP(set1_epi32)(four));
        sums[r] = OP(add_epi32)(sums[r], OP(madd_epi16)(pairs, ones));
      }
    }
    UNROLL for (int r = 0; r < STRETCH / LANES; r++)
      store(products + LANES * r, OP(cvtepi32_ps)(sums[r]));
  }
#undef OP
#undef XOR
#else
  void multiply(const int8_t* codes, float* products) const {
    using namespace simd;
    for (int first = 0; first < STRETCH; first += 8) {
      Vec sums[8] = {};
      for (size_t j = 0; j < query.size(); j += LANES) {
        const int8_t* group = codes + j / GROUP * GROUP * STRETCH + first * GROUP + j % GROUP;
        const Vec own = load_bytes(&query[j]);
        prefetch(group + query.size() * STRETCH);
        UNROLL for (int r = 0; r < 8; r++)
          sums[r] = fma(own, load_bytes(group + r * GROUP), sums[r]);
      }
      store_sums(products + first, sums[0], sums[1], sums[2], sums[3]);
      store_sums(products + first + 4, sums[4], sums[5], sums[6], sums[7]);
    }
  }
#endif

 public:
  Bound(const float* values, int64_t size) : query(in_groups(size)) {
    double squares = 0, rests = 0;
    for (int64_t j = 0; j < size; j++) squares += double(values[j]) * values[j];
    if (size > 1 << 16 || !is_moderate(std::sqrt(squares))) return;
    step = largest(values, size) / TOP;
    for (int64_t j = 0; j < size; j++) {
      total += query[j] = int8_t(std::lrint(values[j] / step));
      const double rest = values[j] - double(step) * query[j];
      rests += rest * rest;
    }
    length = float(std::sqrt(squares) + std::sqrt(rests));
    slack = float(1.01 * std::sqrt(rests) + length * (size + 16.0) / (1 << 21));
  }

  bool holds() const { return slack < INFINITY; }

  // Returns the highest of the `bounds`.
  float of_stretch(Sketch sketch, int64_t first, float* bounds) const {
    using namespace simd;
    multiply(sketch.codes + first * query.size(), bounds);
    Vec highest = splat(-INFINITY);
    for (int at = 0; at < STRETCH; at += LANES) {
      const Vec rest = fma(splat(length), load(sketch.errors + first + at), splat(slack));
      const Vec product = mul(load(bounds + at), splat(step));
      store(bounds + at, fma(load(sketch.steps + first + at), product, rest));
      highest = max(highest, load(bounds + at));
    }
    float lanes[LANES];
    store(lanes, highest);
    UNROLL for (int half = LANES / 2; half; half /= 2)
      UNROLL for (int i = 0; i < half; i++) lanes[i] = std::max(lanes[i], lanes[i + half]);
    return lanes[0];
  }
};

static inline float dot(const float* a, const float* b, int64_t size) {
  constexpr int WIDTH = 16;
  float sums[WIDTH] = {}, total = 0;
  int64_t j = 0;
  for (; j + WIDTH <= size; j += WIDTH)
    for (int lane = 0; lane < WIDTH; lane++) sums[lane] += a[j + lane] * b[j + lane];
  for (; j < size; j++) total += a[j] * b[j];
  for (int lane = 0; lane < 4; lane++)
    total += (sums[lane] + sums[lane + 4]) + (sums[lane + 8] + sums[lane + 12]);
  return total;
}

// A score and minus its place, so that of equal scores the earlier is greater.
using Hit = std::pair<float, int64_t>;

// Writes the k best rows and their scores, best first. The stretches with the highest bounds go
// first, after which few others can hold a winner. A sketch without codes is none. It only skips
// rows that would lose, so it changes no bit.
static void search(const float* query, Rows rows, Sketch sketch, int64_t k, int64_t* best,
                   float* scores) {
  const Bound bound(query, rows.size);
  float bounds[STRETCH];
  const auto bound_stretch = [&](int64_t first) {
    if (sketch.codes && bound.holds() && first + STRETCH <= rows.count)
      return bound.of_stretch(sketch, first, bounds);
    std::fill(bounds, bounds + STRETCH, INFINITY);
    return bounds[0];
  };
  std::vector<Hit> stretches((rows.count + STRETCH - 1) / STRETCH);
  for (size_t i = 0; i < stretches.size(); i++)
    stretches[i] = Hit(bound_stretch(i * STRETCH), -int64_t(i * STRETCH));
  const std::greater<Hit> better;
  const auto likeliest = stretches.begin() + std::min<int64_t>(k, stretches.size());
  std::partial_sort(stretches.begin(), likeliest, stretches.end(), better);

  std::vector<Hit> heap(k, Hit(-INFINITY, 1));  // the worst is on top
  for (const Hit& stretch : stretches) {
    if (stretch < heap[0]) continue;
    const int64_t first = -stretch.second, stop = std::min(first + STRETCH, rows.count);
    bound_stretch(first);
    for (int64_t row = first; row < stop; row++) {
      if (bounds[row - first] < heap[0].first) continue;
      const float score = dot(query, rows.values + row * rows.size, rows.size) * rows.scales[row];
      if (score >= heap[0].first && Hit(score, -row) > heap[0]) {
        std::pop_heap(heap.begin(), heap.end(), better);
        heap.back() = Hit(score, -row);
        std::push_heap(heap.begin(), heap.end(), better);
      }
    }
  }
  std::sort(heap.begin(), heap.end(), better);
  for (int64_t i = 0; i < k; i++) scores[i] = heap[i].first, best[i] = -heap[i].second;
}

}  // namespace nearest
