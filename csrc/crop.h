// Crop, pad, resize and normalise. The arithmetic is OpenCV's fixed-point bilinear resize, to the bit:
// a float resize is under one grey level off, and that is enough to change which tokens a network eliminates.
#pragma once

#include "picture.h"

namespace moetrack {

// A square of the picture, in its pixels. It may reach outside, where all is black.
struct Window {
  int left, top, side;
};

// A rectangle in pixels of the output.
struct Mark {
  float left, top, right, bottom;
};

struct Crop {
  Picture picture;
  Window window;
  int size;                 // of the output; 0 for the padding of a batch
  float scale[3], bias[3];  // R, G, B: output = grey level * scale + bias
  float* out;               // [3, size, size], and a fourth plane if `marked`
  bool marked;              // the fourth plane is 1 inside `mark` and 0 outside
  Mark mark;
  const float* finished;  // if set, the output exists already and is only copied: a template from the bank, say
  int finished_floats;
  Mark masked;  // inside it the colour planes are 0, which is the mean colour
};

MOETRACK_HOST_DEVICE int output_floats(const Crop& crop) {
  return crop.finished ? crop.finished_floats : (3 + crop.marked) * crop.size * crop.size;
}

// The two source pixels that make one output pixel along an axis. Indices are always inside the picture;
// padding has weight 0.
struct Taps {
  int index[2], weight[2];
};

enum class Axis { horizontal, vertical };

MOETRACK_HOST_DEVICE Taps find_taps(const Crop& crop, Axis axis, int k) {
  const bool horizontal = axis == Axis::horizontal;
  const int origin = horizontal ? crop.window.left : crop.window.top;
  const int side = crop.window.side;
  // The released trackers were trained on crops that blank the picture's last column and row.
  const int last = (horizontal ? crop.picture.width : crop.picture.height) - 2;

  const float position = static_cast<float>(int64_t{2 * k + 1} * side - crop.size) / static_cast<float>(2 * crop.size);
  const int before = static_cast<int>(floorf(position));
  const bool at_edge = before < 0 || before >= side - 1;
  const float fraction = horizontal && at_edge ? 0 : position - static_cast<float>(before);

  Taps taps;
  for (int tap = 0; tap < 2; ++tap) {
    const int index = origin + clamp(before + tap, 0, side - 1);
    taps.index[tap] = clamp(index, 0, last);
    taps.weight[tap] = index == taps.index[tap] ? static_cast<int>(rintf(2048 * (tap ? fraction : 1 - fraction))) : 0;
  }
  return taps;
}

MOETRACK_HOST_DEVICE int blend_columns(int left, int right, int left_weight, int right_weight) {
  return (left * left_weight + right * right_weight) >> 4;
}

MOETRACK_HOST_DEVICE int blend_rows(int upper, int lower, const Taps& rows) {
  return (((rows.weight[0] * upper) >> 16) + ((rows.weight[1] * lower) >> 16) + 2) >> 2;
}

MOETRACK_HOST_DEVICE float normalise(int level, float scale, float bias) {
  return static_cast<float>(level) * scale + bias;
}

MOETRACK_HOST_DEVICE bool is_between(int pixel, float start, float end) {
  const float centre = static_cast<float>(pixel) + 0.5f;
  return (centre >= start) & (centre < end);
}

MOETRACK_HOST_DEVICE bool is_inside(const Mark& mark, int x, int y) {
  return is_between(x, mark.left, mark.right) & is_between(y, mark.top, mark.bottom);
}

}  // namespace moetrack
