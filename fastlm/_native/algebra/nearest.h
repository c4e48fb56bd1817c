// The rows nearest to one query. Reading the matrix is the cost, so a sketch of it in 8 bits says
// which rows cannot be among the best, and only the others are read.
//
// The loops are plain, for the compiler to vectorise.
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
constexpr int GROUP = 4;     // rows that share each load of the query
constexpr int STRETCH = 64;  // rows that are bounded at once

struct Rows {
  const float* values;
  const float* scales;  // 1 / length, or 0
  int64_t count, size;
};

// A row at unit length is `step * codes`, plus a rest that is `error` long.
struct Sketch {
  int8_t* codes;
  float *steps, *errors;
  int64_t stride;
};

// Both ranges keep float products far from underflow and overflow, which the bound leaves out.
static inline bool is_moderate(double length) { return length > 1e-9 && length < 1e9; }

static void sketch_rows(Rows rows, Sketch sketch) {
  for (int64_t row = 0; row < rows.count; row++) {
    const float* values = rows.values + row * rows.size;
    int8_t* codes = sketch.codes + row * sketch.stride;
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
      codes[j] = int8_t(code), squares += (wanted - code) * (wanted - code);
    }
    sketch.steps[row] = step, sketch.errors[row] = float(step * std::sqrt(squares));
  }
}

// Bounds a query's scores from above. With the query q = t * k + f and a unit row u = s * c + e,
//
//   q . u  =  t s (k . c)  +  q . e  +  f . s c  <=  t s (k . c)  +  |q| |e|  +  |f| |s c|
//
// where k . c is exact in integers, and |s c| <= 2 |u| since no code is further off than 0 would
// be. Rounding moves a computed score by under (size + 1) 2^-24 |q| |u|, and this bound by under
// 32 * 2^-24 |q|. `slack` has over twice their sum. |u| is below 1.01 for up to 2^16 dimensions.
class Bound {
  std::vector<int16_t> codes;
  float step = 0, length = 0, slack = INFINITY;

 public:
  Bound(const float* query, int64_t size, int64_t stride) : codes(stride) {
    double top = 0, sum = 0, squares = 0, rest = 0;
    for (int64_t j = 0; j < size; j++) {
      const double value = std::fabs(query[j]);
      top = std::max(top, value), sum += value, squares += value * value;
    }
    if (!stride || size > 1 << 16 || !is_moderate(std::sqrt(squares))) return;
    step = float(std::max(top / 32000, sum / (1 << 23)));  // so that k . c fits 32 bits
    for (int64_t j = 0; j < size; j++) {
      codes[j] = int16_t(std::lrint(query[j] / step));
      const double off = query[j] - double(step) * codes[j];
      rest += off * off;
    }
    length = float(std::sqrt(squares));
    slack = float(2.1 * std::sqrt(rest) + length * (size + 16.0) / (1 << 22));
  }

  bool holds() const { return slack < INFINITY; }

  void of_stretch(Sketch sketch, int64_t first, float* bounds) const {
    const int16_t* query = codes.data();
    const int64_t stride = sketch.stride & ~int64_t(15);  // as it is; this spares a scalar tail
    int32_t dots[STRETCH];
    for (int i = 0; i < STRETCH; i += GROUP) {
      const int8_t* rows = sketch.codes + (first + i) * stride;
      // The hardware does not see one stream in a group's rows.
      for (int64_t j = 0; j < GROUP * stride; j += 64) simd::prefetch(rows + j + AHEAD_BYTES);
      int32_t sums[GROUP] = {};
      for (int64_t j = 0; j < stride; j++)
        for (int g = 0; g < GROUP; g++) sums[g] += query[j] * int16_t(rows[g * stride + j]);
      std::copy(sums, sums + GROUP, dots + i);
    }
    for (int i = 0; i < STRETCH; i++)
      bounds[i] =
          step * sketch.steps[first + i] * dots[i] + length * sketch.errors[first + i] + slack;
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
// A sketch of stride 0 is none. It only skips rows that would lose, so it changes no bit.
static void search(const float* query, Rows rows, Sketch sketch, int64_t k, int64_t* best,
                   float* scores) {
  using Hit = std::pair<float, int64_t>;  // a score, and minus the row
  const std::greater<Hit> better;
  std::vector<Hit> heap(k, Hit(-INFINITY, 1));  // the worst is on top
  const Bound bound(query, rows.size, sketch.stride);
  float bounds[STRETCH];
  for (int64_t first = 0; first < rows.count; first += STRETCH) {
    const int count = int(std::min<int64_t>(STRETCH, rows.count - first));
    if (bound.holds() && count == STRETCH) bound.of_stretch(sketch, first, bounds);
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
