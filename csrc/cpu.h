// The shared arithmetic, run on the CPU. All memory is the host's.
#pragma once

#include "crop.h"
#include "decode.h"

namespace moetrack::cpu {

void crop(const Crop& crop);
Peak decode(const float* maps, int cells);
void survey(const Picture& picture, float* samples);

}  // namespace moetrack::cpu
