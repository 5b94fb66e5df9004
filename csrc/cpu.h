// The shared arithmetic, run on the CPU. All memory is the host's.
#pragma once

#include "crop.h"
#include "decode.h"

namespace moetrack::cpu {

void crop(const Crop& crop);
void decode(const float* maps, int cells, Response& response);

}  // namespace moetrack::cpu
