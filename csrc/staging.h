// Packs a round for the GPU: the crops' descriptions, then the parts of host pictures that they read.
// One copy of the packet is the round's whole upload, and the crop kernel needs nothing but its address.
#pragma once

#include <cstddef>
#include <vector>

#include "crop.h"

namespace moetrack {

// Enough for crops of these sizes from any picture and any window, so that a back end allocates once.
size_t staging_capacity(const std::vector<Crop>& crops);
// The same for `count` crops, of which `from_pictures` read a picture and have outputs of `size`.
size_t staging_capacity(size_t count, size_t from_pictures, int size);

// Writes the packet to `host`, with pointers that hold once it is copied to `device`. Returns its length.
size_t stage(const std::vector<Crop>& crops, uint8_t* host, const uint8_t* device);

}  // namespace moetrack
