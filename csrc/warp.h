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
  const float above = value < low ? low : value;
  return above > high ? high : above;
}

MOETRACK_HOST_DEVICE Taps find_warped_taps(const Crop& crop, Axis axis, int x, int y) {
  const int length = axis == Axis::horizontal ? crop.picture.width : crop.picture.height;
  // From the centre of pixel -1, so that truncating rounds down.
  const float position = locate(crop.picture, crop.window, crop.size, axis, x, y) + 0.5f;
  const int fixed = static_cast<int>(clamp(position, 0.f, static_cast<float>(length)) * 2048 + 0.5f);

  const int after = fixed >> 11, fraction = fixed & 2047;
  // The last pixel is blank, as in any crop.
  const int first = clamp(after - 1, 0, length - 2), second = clamp(after, 0, length - 2);
  return {{first, second}, {(first == after - 1) * (2048 - fraction), (second == after) * fraction}};
}

// The taps of any crop.
MOETRACK_HOST_DEVICE Taps find_taps(const Crop& crop, Axis axis, int x, int y) {
  if (crop.picture.warped) return find_warped_taps(crop, axis, x, y);
  return find_taps(crop, axis, axis == Axis::horizontal ? x : y);
}

MOETRACK_HOST_DEVICE void crop_pixel(const Crop& crop, int x, int y) {
  const Taps columns = find_taps(crop, Axis::horizontal, x, y), rows = find_taps(crop, Axis::vertical, x, y);
  Colour taps[2][2];
  for (int row = 0; row < 2; ++row) {
    for (int column = 0; column < 2; ++column) {
      taps[row][column] = read_pixel(crop.picture, columns.index[column], rows.index[row]);
    }
  }
  const auto blend = [&](int upper_left, int upper_right, int lower_left, int lower_right) {
    return blend_rows(blend_columns(upper_left, upper_right, columns.weight[0], columns.weight[1]),
                      blend_columns(lower_left, lower_right, columns.weight[0], columns.weight[1]), rows);
  };
  const int levels[3] = {blend(taps[0][0].red, taps[0][1].red, taps[1][0].red, taps[1][1].red),
                         blend(taps[0][0].green, taps[0][1].green, taps[1][0].green, taps[1][1].green),
                         blend(taps[0][0].blue, taps[0][1].blue, taps[1][0].blue, taps[1][1].blue)};
  const int plane = crop.size * crop.size;
  float* out = crop.out + y * crop.size + x;
  for (int channel = 0; channel < 3; ++channel) {
    out[channel * plane] =
        is_inside(crop.masked, x, y) ? 0 : normalise(levels[channel], crop.scale[channel], crop.bias[channel]);
  }
  if (crop.marked) out[3 * plane] = is_inside(crop.mark, x, y);
}

MOETRACK_HOST_DEVICE void copy_pixel(const Crop& crop, int x, int y) {
  for (int index = y * crop.size + x; index < output_floats(crop); index += crop.size * crop.size) {
    crop.out[index] = crop.finished[index];
  }
}

}  // namespace moetrack
