// The shared arithmetic that the CPU runs pixel by pixel, because it does not follow a picture's rows.
#pragma once

#include "sample.h"

namespace moetrack::cpu {

void crop_pixels(const Crop& crop);
void sample(const Picture& picture, const Grid& grid, float* samples);

}  // namespace moetrack::cpu
