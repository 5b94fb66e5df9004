// Matches colours to a palette by brute force, which for 256 entries is quicker than any tree.
#pragma once

#include <algorithm>

#include "cpu_gather.h"

namespace moetrack::cpu {

// `points` is three planes of `count`, and `entries` is `entry_count` triples.
// Writes the index of the nearest entry to each point, and the distance to it.
MOETRACK_VECTORISED static void nearest(const float* points, int count, const float* entries, int entry_count,
                                        int* __restrict indices, float* __restrict distances) {
  constexpr int kBlock = 512;  // stays in the first-level cache
  std::fill_n(indices, count, 0);
  std::fill_n(distances, count, INFINITY);
  for (int first = 0; first < count; first += kBlock) {
    const int end = std::min(first + kBlock, count);
    for (int entry = 0; entry < entry_count; ++entry) {
      const float x = entries[3 * entry], y = entries[3 * entry + 1], z = entries[3 * entry + 2];
      for (int k = first; k < end; ++k) {
        const float dx = points[k] - x, dy = points[count + k] - y, dz = points[2 * count + k] - z;
        const float squared = dx * dx + dy * dy + dz * dz, best = distances[k];
        indices[k] += (squared < best) * (entry - indices[k]);
        distances[k] = std::min(best, squared);
      }
    }
  }
  for (int k = 0; k < count; ++k) distances[k] = sqrtf(distances[k]);
}

}  // namespace moetrack::cpu
