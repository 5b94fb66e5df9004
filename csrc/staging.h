// Packs a frame for the GPU: the crops' descriptions, then the parts of host pictures that they read.
// One copy of the packet is the frame's whole upload, and the crop kernel needs nothing but its address.
#pragma once

#include <cstddef>
#include <vector>

#include "crop.h"

namespace moetrack {

// Enough for these crops' pictures with any window, so that a stream allocates once.
size_t staging_capacity(const std::vector<Crop>& crops);

// Writes the packet to `host`, with pointers that hold once it is copied to `device`. Returns its length.
size_t stage(const std::vector<Crop>& crops, uint8_t* host, const uint8_t* device);

}  // namespace moetrack
