// The crop of a picture that is not aligned with the window's. Its taps depend on both coordinates of the output pixel;
// from there on the arithmetic is crop.h's.
#pragma once

#include "crop.h"

namespace moetrack {

// Where a point of the window's picture lies in this one, along one axis.
MOETRACK_HOST_DEVICE float warped(const Picture& picture, Axis axis, float across, float down) {
  const float* row = picture.warp[axis == Axis::vertical];
  return row[0] * across + row[1] * down + row[2];
}

// Where cell x, y of a `cells` by `cells` grid over the window lies in the picture, along one axis.
// Every step is monotonic, so that a crop's corners bound all that it reads.
MOETRACK_HOST_DEVICE float locate(const Picture& picture, const Window& window, int cells, Axis axis, int x, int y) {
  const float step = static_cast<float>(window.side) / static_cast<float>(cells);
  const float across = static_cast<float>(window.left) + (static_cast<float>(x) + 0.5f) * step;
  const float down = static_cast<float>(window.top) + (static_cast<float>(y) + 0.5f) * step;
  return warped(picture, axis, across, down);
}

MOETRACK_HOST_DEVICE float clamp(float value, float low, float high) {
  return value < low ? low : value > high ? high : value;
}

MOETRACK_HOST_DEVICE Taps find_warped_taps(const Crop& crop, Axis axis, int x, int y) {
  const int length = axis == Axis::horizontal ? crop.picture.width : crop.picture.height;
  // From the centre of pixel -1, so that truncating rounds down.
  const float position = locate(crop.picture, crop.window, crop.size, axis, x, y) + 0.5f;
  const int fixed = static_cast<int>(clamp(position, 0.f, static_cast<float>(length)) * 2048 + 0.5f);

  Taps taps;
  for (int tap = 0; tap < 2; ++tap) {
    const int index = (fixed >> 11) - 1 + tap;
    taps.index[tap] = clamp(index, 0, length - 2);  // the last is blank, as in any crop
    taps.weight[tap] = index != taps.index[tap] ? 0 : tap ? fixed & 2047 : 2048 - (fixed & 2047);
  }
  return taps;
}

// The taps of any crop.
MOETRACK_HOST_DEVICE Taps find_taps(const Crop& crop, Axis axis, int x, int y) {
  if (crop.picture.warped) return find_warped_taps(crop, axis, x, y);
  return find_taps(crop, axis, axis == Axis::horizontal ? x : y);
}

MOETRACK_HOST_DEVICE void crop_pixel(const Crop& crop, int x, int y) {
  const Taps columns = find_taps(crop, Axis::horizontal, x, y), rows = find_taps(crop, Axis::vertical, x, y);
  const uint8_t *upper = tapped_row(crop, rows, 0), *lower = tapped_row(crop, rows, 1);
  const int plane = crop.size * crop.size;
  float* out = crop.out + y * crop.size + x;
  int level = 0;
  for (int channel = 0; channel < 3; ++channel) {
    const int64_t offset = channel * crop.picture.channel_stride;
    if (channel == 0 || offset != 0) {
      level = blend_rows(blend_columns(crop.picture, upper + offset, columns),
                         blend_columns(crop.picture, lower + offset, columns), rows);
    }
    out[channel * plane] = normalise(level, crop.scale[channel], crop.bias[channel]);
  }
  if (crop.marked) out[3 * plane] = mark_value(crop.mark, x, y);
}

MOETRACK_HOST_DEVICE void copy_pixel(const Crop& crop, int x, int y) {
  for (int index = y * crop.size + x; index < output_floats(crop); index += crop.size * crop.size) {
    crop.out[index] = crop.finished[index];
  }
}

}  // namespace moetrack
