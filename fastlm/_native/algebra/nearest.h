// The rows nearest to one query. Reading the matrix is the cost, so a sketch of it in 8 bits says
// which rows cannot be among the best, and only the others are read.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "simd/simd.h"

namespace nearest {

constexpr int AHEAD_BYTES = 4096;
constexpr int STRETCH = 64;  // rows that are bounded at once

struct Rows {
  const float* values;
  const float* scales;  // 1 / length, or 0
  int64_t count, size;
};

// A row at unit length is `step * codes`, plus a rest that is `error` long. The codes of a
// stretch of rows are stored column by column, so that a lane is a row.
struct Sketch {
  int8_t* codes;
  float *steps, *errors;
};

// Both ranges keep float products far from underflow and overflow, which the bound leaves out.
static inline bool is_moderate(double length) { return length > 1e-9 && length < 1e9; }

static void sketch_rows(Rows rows, Sketch sketch) {
  for (int64_t row = 0; row < rows.count; row++) {
    const float* values = rows.values + row * rows.size;
    int8_t* codes = sketch.codes + row / STRETCH * STRETCH * rows.size + row % STRETCH;
    const double scale = rows.scales[row];
    if (!is_moderate(scale)) {
      sketch.steps[row] = 0, sketch.errors[row] = scale == 0 ? 0 : INFINITY;
      continue;
    }
    float top = 0;
    for (int64_t j = 0; j < rows.size; j++) top = std::max(top, std::fabs(values[j]));
    const float step = float(top * scale / 127);
    const double factor = scale / step;
    double squares = 0;
    for (int64_t j = 0; j < rows.size; j++) {
      const double wanted = values[j] * factor;
      const int code = int(wanted + 128.5) - 128;
      codes[j * STRETCH] = int8_t(code), squares += (wanted - code) * (wanted - code);
    }
    sketch.steps[row] = step, sketch.errors[row] = float(step * std::sqrt(squares));
  }
}

// Bounds a query's scores from above. With the query q and a unit row u = s * c + e,
//
//   q . u  =  s (q . c)  +  q . e  <=  s (q . c)  +  |q| |e|
//
// where |s c| <= 2 |u|, since no code is further off than 0 would be. Rounding moves a computed
// score by under (size + 1) 2^-24 |q| |u|, and this bound by under (2 size + 32) 2^-24 |q| |u|.
// `slack` has over twice their sum. |u| is below 1.01 for up to 2^16 dimensions.
class Bound {
  const float* query;
  int64_t size;
  float length = 0, slack = INFINITY;

 public:
  Bound(const float* query, int64_t size) : query(query), size(size) {
    double squares = 0;
    for (int64_t j = 0; j < size; j++) squares += double(query[j]) * query[j];
    if (size > 1 << 16 || !is_moderate(std::sqrt(squares))) return;
    length = float(std::sqrt(squares));
    slack = float(length * (size + 16.0) / (1 << 21));
  }

  bool holds() const { return slack < INFINITY; }

  void of_stretch(Sketch sketch, int64_t first, float* bounds) const {
    using namespace simd;
    constexpr int WIDTH = std::min(8, STRETCH / LANES);
    for (int strip = 0; strip < STRETCH; strip += WIDTH * LANES) {
      const int8_t* codes = sketch.codes + first * size + strip;
      Vec sums[WIDTH] = {};
      for (int64_t j = 0; j < size; j++, codes += STRETCH) {
        prefetch(codes + AHEAD_BYTES);
        UNROLL for (int c = 0; c < WIDTH; c++)
          sums[c] = fma(splat(query[j]), load_bytes(codes + c * LANES), sums[c]);
      }
      UNROLL for (int c = 0; c < WIDTH; c++) {
        const int at = strip + c * LANES;
        const Vec rest = fma(splat(length), load(sketch.errors + first + at), splat(slack));
        store(bounds + at, fma(load(sketch.steps + first + at), sums[c], rest));
      }
    }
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

// Writes the k best rows and their scores, best first; of equal scores the earlier row is better.
// A sketch without codes is none. It only skips rows that would lose, so it changes no bit.
static void search(const float* query, Rows rows, Sketch sketch, int64_t k, int64_t* best,
                   float* scores) {
  using Hit = std::pair<float, int64_t>;  // a score, and minus the row
  const std::greater<Hit> better;
  std::vector<Hit> heap(k, Hit(-INFINITY, 1));  // the worst is on top
  const Bound bound(query, rows.size);
  float bounds[STRETCH];
  for (int64_t first = 0; first < rows.count; first += STRETCH) {
    const int count = int(std::min<int64_t>(STRETCH, rows.count - first));
    if (sketch.codes && bound.holds() && count == STRETCH) bound.of_stretch(sketch, first, bounds);
    else std::fill(bounds, bounds + STRETCH, INFINITY);
    int hopeful = 0;
    for (int i = 0; i < STRETCH; i++) hopeful += bounds[i] > heap[0].first;
    for (int i = 0; hopeful && i < count; i++) {
      if (bounds[i] <= heap[0].first) continue;
      const int64_t row = first + i;
      const float score = dot(query, rows.values + row * rows.size, rows.size) * rows.scales[row];
      if (score > heap[0].first) {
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
