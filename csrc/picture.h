// A camera's picture, wherever it lies and however it is laid out, and how one of its pixels becomes grey levels.
#pragma once

#include <cmath>
#include <cstdint>

#include "host_device.h"

namespace moetrack {

// Only `uint8` samples are grey levels as they stand. All others go through the picture's gain.
enum class Depth : int { uint8, uint16, float32, scaled_uint8 };

struct ChromaPlane {
  const uint8_t* first;
  int64_t row_stride, pixel_stride;
};

// Y'CbCr to R'G'B', with 16 fractional bits.
struct YuvMatrix {
  int black, luma, red_v, green_u, green_v, blue_u;
};

// Pixel x takes chroma sample (x + phase) >> shift. A region that starts at an odd pixel has a phase.
struct Chroma {
  ChromaPlane u, v;
  int shift_x, shift_y, phase_x, phase_y;
  YuvMatrix matrix;
};

// Marks the pixels that are painted over the scene. A cell covers 1 << shift pixels each way. Its byte is 0 if it is
// clean, and otherwise the step in cells to a clean one: x in the high four bits and y in the low, each plus 8.
struct Overlay {
  static constexpr int kMaxStep = 7;
  const uint8_t* cells;
  int columns, shift;
  int left, top, right, bottom;  // in pixels; all outside is clean, so by default everything is
};

// A palette's table has the grey level of each colour, by the top five bits of red, green and blue.
constexpr int kPaletteBits = 5;

// Strides are in bytes and may be negative. Colour order is a matter of `red` and `channel_stride`:
// B, G, R steps backwards from its third byte, and grey does not step at all. Nor does YUV, whose `red` is its luma.
// The tables of `palette` and `overlay` are in memory that both host and device can read.
struct Picture {
  const uint8_t* red;
  int64_t row_stride, pixel_stride, channel_stride;
  int width, height;  // at least 2 each
  Depth depth;
  bool on_device;
  float black = 0, gain = 1;  // deep samples become (sample - black) * gain grey levels
  bool warped = false;        // windows are in another camera's pixels, and `warp` maps them to this picture's
  float warp[2][3] = {{1, 0, 0}, {0, 1, 0}};
  bool is_yuv = false;
  Chroma chroma{};
  const uint8_t* palette = nullptr;  // for 8-bit pictures only; it applies before the gain
  Overlay overlay{};

  // Turns black-hot into white-hot, under the present gain.
  void invert() {
    if (depth == Depth::uint8) depth = Depth::scaled_uint8;
    black += 255 / gain;
    gain = -gain;
  }
};

struct Colour {
  int red, green, blue;
};

MOETRACK_HOST_DEVICE int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

MOETRACK_HOST_DEVICE int bytes_per_sample(Depth depth) {
  return depth == Depth::float32 ? 4 : depth == Depth::uint16 ? 2 : 1;
}

MOETRACK_HOST_DEVICE float raw_sample(Depth depth, const uint8_t* address) {
  if (bytes_per_sample(depth) == 1) return *address;
  if (depth == Depth::uint16) return *reinterpret_cast<const uint16_t*>(address);
  return *reinterpret_cast<const float*>(address);
}

// From 0 to 255. Dead pixels that a radiometric camera reports as NaN are black.
MOETRACK_HOST_DEVICE int apply_gain(float sample, float black, float gain) {
  const float level = (sample - black) * gain, above_black = level > 0 ? level : 0;
  return static_cast<int>((above_black < 255 ? above_black : 255) + 0.5f);
}

MOETRACK_HOST_DEVICE Colour from_yuv(const YuvMatrix& matrix, int y, int u, int v) {
  const int luma = matrix.luma * (y - matrix.black) + (1 << 15);
  return {clamp((luma + matrix.red_v * (v - 128)) >> 16, 0, 255),
          clamp((luma + matrix.green_u * (u - 128) + matrix.green_v * (v - 128)) >> 16, 0, 255),
          clamp((luma + matrix.blue_u * (u - 128)) >> 16, 0, 255)};
}

MOETRACK_HOST_DEVICE int palette_index(Colour colour) {
  constexpr int kDropped = 8 - kPaletteBits;
  return (colour.red >> kDropped << 2 * kPaletteBits) | (colour.green >> kDropped << kPaletteBits) |
         colour.blue >> kDropped;
}

MOETRACK_HOST_DEVICE int chroma_column(const Chroma& chroma, int x) { return (x + chroma.phase_x) >> chroma.shift_x; }
MOETRACK_HOST_DEVICE int chroma_row(const Chroma& chroma, int y) { return (y + chroma.phase_y) >> chroma.shift_y; }

MOETRACK_HOST_DEVICE const uint8_t* pixel_address(const Picture& picture, int x, int y) {
  return picture.red + y * picture.row_stride + x * picture.pixel_stride;
}

// The colour that an 8-bit picture shows, before any palette or gain.
MOETRACK_HOST_DEVICE Colour shown_colour(const Picture& picture, int x, int y) {
  const uint8_t* red = pixel_address(picture, x, y);
  if (!picture.is_yuv) return {red[0], red[picture.channel_stride], red[2 * picture.channel_stride]};
  const Chroma& chroma = picture.chroma;
  const int column = chroma_column(chroma, x), row = chroma_row(chroma, y);
  return from_yuv(chroma.matrix, *red, chroma.u.first[row * chroma.u.row_stride + column * chroma.u.pixel_stride],
                  chroma.v.first[row * chroma.v.row_stride + column * chroma.v.pixel_stride]);
}

// Moves a pixel that is painted over to a clean one nearby.
MOETRACK_HOST_DEVICE void avoid_overlay(const Picture& picture, int& x, int& y) {
  const Overlay& overlay = picture.overlay;
  if (x < overlay.left || x >= overlay.right || y < overlay.top || y >= overlay.bottom) return;
  const int step = overlay.cells[(y >> overlay.shift) * overlay.columns + (x >> overlay.shift)];
  if (step == 0) return;
  x = clamp(x + ((step >> 4) - 8) * (1 << overlay.shift), 0, picture.width - 1);
  y = clamp(y + ((step & 15) - 8) * (1 << overlay.shift), 0, picture.height - 1);
}

// What the network is to see of a pixel: overlay, colour, palette and gain, in that order.
MOETRACK_HOST_DEVICE Colour read_pixel(const Picture& picture, int x, int y) {
  avoid_overlay(picture, x, y);
  const auto level = [&](float sample) { return apply_gain(sample, picture.black, picture.gain); };
  if (bytes_per_sample(picture.depth) > 1) {
    const uint8_t* red = pixel_address(picture, x, y);
    return {level(raw_sample(picture.depth, red)), level(raw_sample(picture.depth, red + picture.channel_stride)),
            level(raw_sample(picture.depth, red + 2 * picture.channel_stride))};
  }
  Colour colour = shown_colour(picture, x, y);
  if (picture.palette) colour.red = colour.green = colour.blue = picture.palette[palette_index(colour)];
  return picture.depth == Depth::uint8 ? colour : Colour{level(colour.red), level(colour.green), level(colour.blue)};
}

}  // namespace moetrack
