// The nearest centroid of each of many short points. A lane is a point, so no width is wasted.
#pragma once
#include "../simd/simd.h"

namespace centroids {

using namespace simd;

constexpr int GROUP = 4;  // vectors of points that share each load of a centroid

// Coordinate d of point i is points[d * count + i], and `count` is a multiple of GROUP * LANES.
static void assign(const float* points, int64_t count, int width, const float* centres, int k,
                   float* codes, float* distances) {
  for (int64_t at = 0; at < count; at += GROUP * LANES) {
    Vec least[GROUP], best[GROUP], squares[GROUP];
    UNROLL for (int g = 0; g < GROUP; g++) least[g] = splat(INFINITY), best[g] = splat(0);
    for (int c = 0; c < k; c++) {
      UNROLL for (int g = 0; g < GROUP; g++) squares[g] = splat(0);
      for (int d = 0; d < width; d++) {
        Vec centre = splat(centres[c * width + d]);
        UNROLL for (int g = 0; g < GROUP; g++) {
          Vec gap = sub(load(points + d * count + at + g * LANES), centre);
          squares[g] = simd::fma(gap, gap, squares[g]);
        }
      }
      UNROLL for (int g = 0; g < GROUP; g++) {
        best[g] = if_positive(sub(least[g], squares[g]), splat(float(c)), best[g]);
        least[g] = simd::min(least[g], squares[g]);
      }
    }
    UNROLL for (int g = 0; g < GROUP; g++) {
      store(codes + at + g * LANES, best[g]);
      store(distances + at + g * LANES, least[g]);
    }
  }
}

}  // namespace centroids
