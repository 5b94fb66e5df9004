// The colours that a box holds, for telling a target from its neighbours.
#pragma once

#include <cstdint>

namespace moetrack::cpu {

constexpr int kStripes = 3, kLevels = 10, kColourBins = kLevels * kLevels * kLevels;

// `colours` is [side, side, 3]: a box in the middle two thirds each way, and its surroundings. `out` gets the square
// roots of a histogram for each horizontal stripe of the box, as one unit vector. Colours that are as common around
// the box as in it count for little.
void colour_histogram(const uint8_t* colours, int side, float* out);

}  // namespace moetrack::cpu
