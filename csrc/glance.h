// A glance is a coarse grid of samples over a window: enough to tell whether a picture is blank there, or repeats.
#pragma once

#include "warp.h"

namespace moetrack {

constexpr int kGlanceSide = 32;
constexpr int kGlanceSamples = kGlanceSide * kGlanceSide;

// The nearest pixel's brightness, before any gain, so that a repeated picture gives the same samples.
MOETRACK_HOST_DEVICE float glance_sample(const Picture& picture, const Window& window, int x, int y) {
  const auto nearest = [&](Axis axis, int length) {
    const float position = locate(picture, window, kGlanceSide, axis, x, y);
    return static_cast<int>(clamp(position, 0.f, static_cast<float>(length - 1)));
  };
  const uint8_t* red = picture.red + nearest(Axis::vertical, picture.height) * picture.row_stride +
                       nearest(Axis::horizontal, picture.width) * picture.pixel_stride;
  const float brightness = 0.25f * raw_sample(picture.depth, red) +
                           0.625f * raw_sample(picture.depth, red + picture.channel_stride) +
                           0.125f * raw_sample(picture.depth, red + 2 * picture.channel_stride);
  return fabsf(brightness) < INFINITY ? brightness : 0;
}

}  // namespace moetrack
