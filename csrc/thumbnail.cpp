#include "thumbnail.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "cpu_gather.h"

namespace moetrack::cpu {

MOETRACK_VECTORISED uint64_t to_levels(const float* samples, int count, float black, float gain,
                                       uint8_t* __restrict levels) {
  uint64_t hash = 0;
  for (int k = 0; k < count; ++k) {
    levels[k] = apply_gain(samples[k], black, gain);
    uint32_t bits;
    std::memcpy(&bits, &samples[k], sizeof bits);
    // A sample is mixed with its place, so that a target which only moves still changes the sum.
    const uint32_t mixed = bits ^ static_cast<uint32_t>(k) * 2654435761u;
    hash += static_cast<uint64_t>(mixed) * mixed;
  }
  return hash;
}

MOETRACK_VECTORISED Comparison compare(const Thumbnail& before, const Thumbnail& after) {
  const int count = before.width * before.height;
  // These hold the sums of up to 256x256 pixels.
  uint32_t old_sum = 0, new_sum = 0, old_squares = 0, new_squares = 0, products = 0, changes = 0;
  int largest = 0;
  for (int k = 0; k < count; ++k) {
    const int old_level = before.levels[k], new_level = after.levels[k], change = std::abs(new_level - old_level);
    old_sum += old_level, new_sum += new_level, products += old_level * new_level;
    old_squares += old_level * old_level, new_squares += new_level * new_level;
    changes += change, largest = std::max(largest, change);
  }
  const double pixels = count, old_mean = old_sum / pixels, new_mean = new_sum / pixels;
  const double old_deviation = sqrt(std::max(old_squares / pixels - old_mean * old_mean, 0.));
  const double new_deviation = sqrt(std::max(new_squares / pixels - new_mean * new_mean, 0.));
  const double covariance = products / pixels - old_mean * new_mean, least = std::min(old_deviation, new_deviation);
  const double correlation = least > 0 ? covariance / (old_deviation * new_deviation) : 0;
  return {old_mean, new_mean, least, correlation, changes / pixels, largest};
}

}  // namespace moetrack::cpu
