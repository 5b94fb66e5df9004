// A camera's picture, wherever it lies and however it is laid out.
#pragma once

#include <cmath>
#include <cstdint>

#include "host_device.h"

namespace moetrack {

// Only `uint8` samples are grey levels as they stand. All others go through the picture's gain.
enum class Depth : int { uint8, uint16, float32, scaled_uint8 };

// Strides are in bytes and may be negative. Colour order is a matter of `red` and `channel_stride`:
// B, G, R steps backwards from its third byte, and grey does not step at all.
struct Picture {
  const uint8_t* red;
  int64_t row_stride, pixel_stride, channel_stride;
  int width, height;  // at least 2 each
  Depth depth;
  bool on_device;
  float black = 0, gain = 1;  // deep samples become (sample - black) * gain grey levels
  bool warped = false;        // windows are in another camera's pixels, and `warp` maps them to this picture's
  float warp[2][3] = {{1, 0, 0}, {0, 1, 0}};

  // Turns black-hot into white-hot, under the present gain.
  void invert() {
    if (depth == Depth::uint8) depth = Depth::scaled_uint8;
    black += 255 / gain;
    gain = -gain;
  }
};

MOETRACK_HOST_DEVICE int bytes_per_sample(Depth depth) {
  return depth == Depth::float32 ? 4 : depth == Depth::uint16 ? 2 : 1;
}

MOETRACK_HOST_DEVICE float raw_sample(Depth depth, const uint8_t* address) {
  if (bytes_per_sample(depth) == 1) return *address;
  if (depth == Depth::uint16) return *reinterpret_cast<const uint16_t*>(address);
  return *reinterpret_cast<const float*>(address);
}

// From 0 to 255. Dead pixels that a radiometric camera reports as NaN are black.
MOETRACK_HOST_DEVICE int grey_level(const Picture& picture, const uint8_t* address) {
  if (picture.depth == Depth::uint8) return *address;
  const float level = (raw_sample(picture.depth, address) - picture.black) * picture.gain;
  return level > 0 ? static_cast<int>((level < 255 ? level : 255) + 0.5f) : 0;
}

}  // namespace moetrack
