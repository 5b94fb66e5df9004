// Two cheap ways to compare what a box holds, on the host: a colour histogram, and normalised cross-correlation.
#pragma once

#include <cstdint>

namespace moetrack::cpu {

constexpr int kStripes = 3, kLevels = 10, kColourBins = kLevels * kLevels * kLevels;

// `colours` is [side, side, 3]: a box in the middle two thirds each way, and its surroundings. `out` gets the square
// roots of a histogram for each horizontal stripe of the box, as one unit vector. Colours that are as common around
// the box as in it count for little.
void colour_histogram(const uint8_t* colours, int side, float* out);

struct Correlation {
  float peak;         // from -1 to 1; 0 if it lies on the border, or if either picture is flat
  float right, down;  // from the middle of the area, in samples
};

// Where a [side, side] patch, weighted towards its centre, best matches an area that is `margin` wider on every side.
Correlation correlate(const float* patch, int side, const float* area, int margin);

}  // namespace moetrack::cpu
