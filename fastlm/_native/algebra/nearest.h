// Exact top-k search for one query. Reading the matrix is the cost, so a copy of it in 8 bits
// (scalar quantisation) bounds each score from above, and only rows that could win are re-ranked.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "../simd/prefetch_l1.h"
#include "../simd/simd.h"
#include "norms.h"

namespace nearest {

constexpr int PREFETCH_BYTES = 4096;
constexpr int BLOCK_ROWS = 64;  // rows that are bounded at once
constexpr int GROUP = 4;  // columns whose codes fill a lane
constexpr int ROWS_AT_ONCE = 4;  // whose cosines are computed side by side
constexpr int MAX_ROW_CODE = 127;
constexpr int MAX_BOUNDED_SIZE = 1 << 16;  // dimensions, for which the proof below holds
constexpr int SCAN_ROWS = 4096;  // rows that are scored before any is ranked

struct Rows {
  const float* values;
  int64_t count, size, stride;

  const float* operator[](int64_t row) const { return values + row * stride; }
  Rows part(int64_t first, int64_t n) const { return {(*this)[first], n, size, stride}; }
};

// A row at unit norm is `step * codes`, plus a residual whose norm is `error`. The codes of a
// block of rows are stored group by group, so that a lane is a row.
struct Int8Rows {
  int8_t* codes;
  float *steps, *errors;
};

// Both ranges keep float products far from underflow and overflow, which the bound leaves out.
static inline bool is_moderate(double norm) { return norm > 1e-9 && norm < 1e9; }

static inline int64_t padded_size(int64_t size) { return (size + GROUP - 1) / GROUP * GROUP; }

static inline float max_abs(const float* values, int64_t size) {
  float top = 0;
  for (int64_t j = 0; j < size; j++) top = std::max(top, std::fabs(values[j]));
  return top;
}

static void quantise_rows(Rows rows, Int8Rows quantised) {
  for (int64_t row = 0; row < rows.count; row++) {
    const float* values = rows[row];
    int8_t* codes = quantised.codes + (row - row % BLOCK_ROWS) * padded_size(rows.size);
    const double inv_norm = norms::inverse_norm(values, rows.size);
    if (!is_moderate(inv_norm)) {
      quantised.steps[row] = 0;
      quantised.errors[row] = inv_norm == 0 ? 0 : INFINITY;
      continue;
    }
    const float step = float(max_abs(values, rows.size) * inv_norm / MAX_ROW_CODE);
    const double factor = inv_norm / step;
    double squares = 0;
    for (int64_t j = 0; j < rows.size; j++) {
      const double scaled = values[j] * factor;
      const int code = int(scaled + 128.5) - 128;
      codes[(j / GROUP * BLOCK_ROWS + row % BLOCK_ROWS) * GROUP + j % GROUP] = int8_t(code);
      squares += (scaled - code) * (scaled - code);
    }
    quantised.steps[row] = step;
    quantised.errors[row] = float(step * std::sqrt(squares));
  }
}

// Bounds a query's scores from above. With the query q = t p + d, where p is in whole numbers, and
// a unit row u = s c + e,
//
//   q . u  =  s t (p . c)  +  d . s c  +  q . e  <=  s t (p . c)  +  |d| (|u| + |e|)  +  |q| |e|
//
// where |s c| <= 2 |u| and |t p| <= 2 |q|, since no code is further off than 0 would be. Rounding
// moves a computed score, with the norm in it and that in u, by under (2 size + 8) 2^-24 |q| |u|,
// and this bound by under (4 size + 64) 2^-24 |q| |u|. `slack` has more than their sum. |u| is
// below 1.01 for up to 2^16 dimensions.
class UpperBound {
  static constexpr int MAX_CODE = 64;  // of p, so that two products with a byte fit in 16 bits
  std::vector<int8_t> query;
  int total = 0;  // of p
  float step = 0, norm = 0, slack = INFINITY;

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
    Ints sums[BLOCK_ROWS / LANES];
    UNROLL for (Ints& sum : sums) sum = OP(set1_epi32)(-128 * total);
    for (size_t j = 0; j < query.size(); j += GROUP) {
      int32_t four;
      std::memcpy(&four, &query[j], GROUP);
      UNROLL for (int r = 0; r < BLOCK_ROWS / LANES; r++, codes += LANES * GROUP) {
        // A prefetch into the second-level cache would be slower here than none.
        if (r * LANES % LINE == 0) prefetch_l1(codes + PREFETCH_BYTES);
        Ints bytes;
        std::memcpy(&bytes, codes, sizeof bytes);
        const Ints pairs = OP(maddubs_epi16)(XOR(bytes, raise), OP(set1_epi32)(four));
        sums[r] = OP(add_epi32)(sums[r], OP(madd_epi16)(pairs, ones));
      }
    }
    UNROLL for (int r = 0; r < BLOCK_ROWS / LANES; r++)
      store(products + LANES * r, OP(cvtepi32_ps)(sums[r]));
  }
#undef OP
#undef XOR
#else
  void multiply(const int8_t* codes, float* products) const {
    using namespace simd;
    for (int first = 0; first < BLOCK_ROWS; first += 8) {
      Vec sums[8] = {};
      for (size_t j = 0; j < query.size(); j += LANES) {
        const int8_t* group = codes + j / GROUP * GROUP * BLOCK_ROWS + first * GROUP + j % GROUP;
        const Vec query_codes = load_bytes(&query[j]);
        prefetch(group + query.size() * BLOCK_ROWS);
        UNROLL for (int r = 0; r < 8; r++)
          sums[r] = fma(query_codes, load_bytes(group + r * GROUP), sums[r]);
      }
      store_sums(products + first, sums[0], sums[1], sums[2], sums[3]);
      store_sums(products + first + 4, sums[4], sums[5], sums[6], sums[7]);
    }
  }
#endif

 public:
  UpperBound(const float* values, int64_t size) : query(padded_size(size)) {
    double squares = 0, residuals = 0;
    for (int64_t j = 0; j < size; j++) squares += double(values[j]) * values[j];
    if (size > MAX_BOUNDED_SIZE || !is_moderate(std::sqrt(squares))) return;
    step = max_abs(values, size) / MAX_CODE;
    for (int64_t j = 0; j < size; j++) {
      query[j] = int8_t(std::lrint(values[j] / step));
      total += query[j];
      const double residual = values[j] - double(step) * query[j];
      residuals += residual * residual;
    }
    norm = float(std::sqrt(squares) + std::sqrt(residuals));
    slack = float(1.01 * std::sqrt(residuals) + norm * (size + 16.0) / (1 << 21));
  }

  bool is_valid() const { return slack < INFINITY; }

  // Returns the highest of the `bounds`.
  float of_block(Int8Rows quantised, int64_t first, float* bounds) const {
    using namespace simd;
    multiply(quantised.codes + first * query.size(), bounds);
    Vec highest = splat(-INFINITY);
    for (int at = 0; at < BLOCK_ROWS; at += LANES) {
      const Vec margin = fma(splat(norm), load(quantised.errors + first + at), splat(slack));
      const Vec product = mul(load(bounds + at), splat(step));
      store(bounds + at, fma(load(quantised.steps + first + at), product, margin));
      highest = max(highest, load(bounds + at));
    }
    float lanes[LANES];
    store(lanes, highest);
    UNROLL for (int half = LANES / 2; half; half /= 2)
      UNROLL for (int i = 0; i < half; i++) lanes[i] = std::max(lanes[i], lanes[i + half]);
    return lanes[0];
  }
};

// Computes a unit query's cosines. A row's norm comes from the same reading as its product, so
// nothing is kept that a write to the rows would make stale. A row that is not finite gets NaN.
class Cosines {
  const float* query;
  int64_t size;
  float tail_mask[simd::LANES];  // the last load ends with the row, and may overlap the one before

  float in_double(const float* row) const {
    const double inv_norm = norms::inverse_norm(row, size);
    return inv_norm == 0 ? 0 : float(norms::exact_dot(query, row, size) * inv_norm);
  }

 public:
  Cosines(const float* query, int64_t size) : query(query), size(size) {
    for (int lane = 0; lane < simd::LANES; lane++)
      tail_mask[lane] = lane >= simd::LANES - size % simd::LANES;
  }

  // A row's result does not depend on its position among the `rows`.
  void of(const float* const* rows, float* cosines) const {
    using namespace simd;
    Vec dots[ROWS_AT_ONCE] = {}, squares[ROWS_AT_ONCE] = {};
    const auto accumulate = [&](int r, Vec values, int64_t at) INLINED {
      dots[r] = fma(values, load(query + at), dots[r]);
      squares[r] = fma(values, values, squares[r]);
    };
    int64_t at = 0;
    for (; at + LANES <= size; at += LANES)
      UNROLL for (int r = 0; r < ROWS_AT_ONCE; r++) accumulate(r, load_once(rows[r] + at), at);
    if (0 < at && at < size)
      UNROLL for (int r = 0; r < ROWS_AT_ONCE; r++)
        accumulate(r, mul(load(rows[r] + size - LANES), load(tail_mask)), size - LANES);
    float products[ROWS_AT_ONCE], sums[ROWS_AT_ONCE];
    store_sums(products, dots[0], dots[1], dots[2], dots[3]);
    store_sums(sums, squares[0], squares[1], squares[2], squares[3]);
    UNROLL for (int r = 0; r < ROWS_AT_ONCE; r++)
      cosines[r] =
          norms::fits_float(sums[r]) ? products[r] / std::sqrt(sums[r]) : in_double(rows[r]);
  }
};

// Writes the cosine of every row, and returns whether all are numbers.
static bool score_all(const float* query, Rows rows, float* scores) {
  const Cosines cosines(query, rows.size);
  bool is_finite = true;
  // Rows that are far apart: memory serves several streams faster than one.
  const int64_t gap = (rows.count + ROWS_AT_ONCE - 1) / ROWS_AT_ONCE;
  for (int64_t first = 0; first < gap; first++) {
    const auto index = [&](int r) { return std::min(first + r * gap, rows.count - 1); };
    const float* chosen[ROWS_AT_ONCE];
    float found[ROWS_AT_ONCE];
    UNROLL for (int r = 0; r < ROWS_AT_ONCE; r++) chosen[r] = rows[index(r)];
    cosines.of(chosen, found);
    UNROLL for (int r = 0; r < ROWS_AT_ONCE; r++) {
      scores[index(r)] = found[r];
      is_finite &= !std::isnan(found[r]);
    }
  }
  return is_finite;
}

// A score and minus its index, so that of equal scores the earlier is greater.
using Hit = std::pair<float, int64_t>;

// The k best rows of those that it has been shown.
class Ranking {
  const float* query;
  Rows rows;
  std::vector<Hit> heap;  // a min-heap

  void push(float score, int64_t row) {
    if (!(score >= worst().first && Hit(score, -row) > worst())) return;
    std::pop_heap(heap.begin(), heap.end(), std::greater<Hit>());
    heap.back() = Hit(score, -row);
    std::push_heap(heap.begin(), heap.end(), std::greater<Hit>());
  }

 public:
  bool is_finite = true;

  Ranking(const float* query, Rows rows, int64_t k)
      : query(query), rows(rows), heap(k, Hit(-INFINITY, 1)) {}

  const Hit& worst() const { return heap[0]; }

  void offer_range(int64_t start, int64_t stop) {
    float scores[SCAN_ROWS];
    for (int64_t first = start; first < stop; first += SCAN_ROWS) {
      const int64_t count = std::min<int64_t>(SCAN_ROWS, stop - first);
      is_finite &= score_all(query, rows.part(first, count), scores);
      for (int64_t i = 0; i < count; i++) push(scores[i], first + i);
    }
  }

  // Offers the rows of a block that their bounds do not rule out, and returns their number.
  int offer_block(int64_t first, const float* bounds) {
    const Cosines cosines(query, rows.size);
    int offered = 0;
    for (int next = 0; next < BLOCK_ROWS;) {
      int64_t chosen[ROWS_AT_ONCE];
      int count = 0;
      for (; next < BLOCK_ROWS && count < ROWS_AT_ONCE; next++)
        if (bounds[next] >= worst().first) chosen[count++] = first + next;
      if (!count) break;
      const float* values[ROWS_AT_ONCE];
      float scores[ROWS_AT_ONCE];
      for (int r = 0; r < ROWS_AT_ONCE; r++) values[r] = rows[chosen[std::min(r, count - 1)]];
      cosines.of(values, scores);
      for (int r = 0; r < count; r++) {
        is_finite &= !std::isnan(scores[r]);
        push(scores[r], chosen[r]);
      }
      offered += count;
    }
    return offered;
  }

  void write(int64_t* best, float* scores) {
    std::sort(heap.begin(), heap.end(), std::greater<Hit>());
    for (size_t i = 0; i < heap.size(); i++) {
      scores[i] = heap[i].first;
      best[i] = -heap[i].second;
    }
  }
};

// Writes the k best rows and their scores, best first. The blocks with the highest bounds go
// first, after which few others can hold a winner. `quantised.codes` may be null. The bound only
// skips rows that would lose, so it changes no bit. Returns how many rows the bound failed to
// skip, or -1 if a row is not finite.
static int64_t search(const float* query, Rows rows, Int8Rows quantised, int64_t k, int64_t* best,
                      float* scores) {
  const UpperBound bound(query, rows.size);
  float bounds[BLOCK_ROWS];
  std::vector<Hit> blocks(quantised.codes && bound.is_valid() ? rows.count / BLOCK_ROWS : 0);
  for (size_t i = 0; i < blocks.size(); i++)
    blocks[i] = Hit(bound.of_block(quantised, i * BLOCK_ROWS, bounds), -int64_t(i * BLOCK_ROWS));
  const auto likeliest = blocks.begin() + std::min<int64_t>(k, blocks.size());
  std::partial_sort(blocks.begin(), likeliest, blocks.end(), std::greater<Hit>());

  Ranking ranking(query, rows, k);
  ranking.offer_range(blocks.size() * BLOCK_ROWS, rows.count);  // those without a bound
  int64_t reranked = 0;
  for (const Hit& block : blocks) {
    if (block < ranking.worst()) continue;
    bound.of_block(quantised, -block.second, bounds);
    reranked += ranking.offer_block(-block.second, bounds);
  }
  ranking.write(best, scores);
  return ranking.is_finite ? reranked : -1;
}

}  // namespace nearest
