// The shared arithmetic that the CPU runs pixel by pixel, because it does not follow a picture's rows.
#pragma once

#include "glance.h"

namespace moetrack::cpu {

void crop_warped(const Crop& crop);
void glance(const Picture& picture, const Window& window, float* samples);

}  // namespace moetrack::cpu
