// The tests by which most patches are found to have no overlay. They run once in many frames, when OpenCV's code for
// them has left the cache, and fetching it takes several times as long as they do.
#pragma once

#include <cstdint>

namespace moetrack::cpu {

// Three contiguous channels. A mask has a byte for each pixel, which is 255 where it is set.
struct Patch {
  const uint8_t* colours;
  int width, height;
};

// Where no channel differs by more than `tolerance`.
void find_matches(const Patch& patch, const Patch& other, int tolerance, uint8_t* mask);

// Where any channel's top-hat or black-hat, by a 7x7 square, exceeds `contrast`.
void find_strokes(const Patch& patch, int contrast, uint8_t* mask);

// Clears the pixels that do not match their mirror images, across and down.
void keep_mirrored(const Patch& patch, int tolerance, uint8_t* mask);

}  // namespace moetrack::cpu
