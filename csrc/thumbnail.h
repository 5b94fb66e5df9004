// A small grey copy of a picture, and how two of them differ.
#pragma once

#include <cstdint>

namespace moetrack::cpu {

// Its rows are contiguous.
struct Thumbnail {
  const uint8_t* levels;
  int width, height;
};

// Applies the gain. Returns a hash of the samples, by which a repeated picture is known whatever its gain.
uint64_t to_levels(const float* samples, int count, float black, float gain, uint8_t* levels);

// In grey levels, but for the correlation, which is 0 if either picture is even.
struct Comparison {
  double old_mean, new_mean, least_deviation, correlation, mean_change;
  int largest_change;
};

Comparison compare(const Thumbnail& before, const Thumbnail& after);

}  // namespace moetrack::cpu
