// A grid of samples over a region of a picture: a small copy, whose cost does not depend on the picture's size.
#pragma once

#include "warp.h"

namespace moetrack {

struct Grid {
  float left, top, width, height;  // in the same pixels as a window; beyond the picture, its edge repeats
  int columns, rows;
  int taps;       // 1, or 2 for the mean of 2x2 pixels spread over each cell
  float invalid;  // stands in for a sample that is not finite
  bool is_clean;  // whether pixels under the overlay give way to clean ones
};

// The centre of one of `count` equal cells.
MOETRACK_HOST_DEVICE float cell_centre(float start, float length, int count, int cell) {
  return start + (static_cast<float>(cell) + 0.5f) * (length / static_cast<float>(count));
}

MOETRACK_HOST_DEVICE int nearest_pixel(float position, int length) {
  return static_cast<int>(clamp(position, 0.f, static_cast<float>(length - 1)));
}

// Of a picture that has no palette, given the address of the pixel's first sample.
MOETRACK_HOST_DEVICE float plain_brightness(const Picture& picture, const uint8_t* red) {
  if (picture.is_yuv) {
    const YuvMatrix& matrix = picture.chroma.matrix;
    return static_cast<float>((*red - matrix.black) * matrix.luma) * (1.f / 65536);
  }
  if (picture.channel_stride == 0) return raw_sample(picture.depth, red);
  const uint8_t *green = red + picture.channel_stride, *blue = green + picture.channel_stride;
  if (bytes_per_sample(picture.depth) == 1) return 0.125f * static_cast<float>(2 * *red + 5 * *green + *blue);
  return 0.25f * raw_sample(picture.depth, red) + 0.625f * raw_sample(picture.depth, green) +
         0.125f * raw_sample(picture.depth, blue);
}

// Before any gain, so that a repeated picture gives the same samples.
MOETRACK_HOST_DEVICE float brightness(const Picture& picture, const Grid& grid, int x, int y) {
  if (grid.is_clean) avoid_overlay(picture, x, y);
  if (picture.palette) return picture.palette[palette_index(shown_colour(picture, x, y))];
  return plain_brightness(picture, pixel_address(picture, x, y));
}

// `read(x, y)` gives the brightness at one of the grid's `taps * columns` by `taps * rows` points.
template <typename Read>
MOETRACK_HOST_DEVICE float cell_mean(const Grid& grid, int x, int y, Read read) {
  const float mean = grid.taps == 1 ? read(x, y)
                                    : 0.25f * ((read(2 * x, 2 * y) + read(2 * x + 1, 2 * y)) +
                                               (read(2 * x, 2 * y + 1) + read(2 * x + 1, 2 * y + 1)));
  return fabsf(mean) < INFINITY ? mean : grid.invalid;
}

// The pixel, along one axis, under one of the grid's points.
MOETRACK_HOST_DEVICE int grid_pixel(const Picture& picture, const Grid& grid, Axis axis, int x, int y) {
  const float across = cell_centre(grid.left, grid.width, grid.taps * grid.columns, x);
  const float down = cell_centre(grid.top, grid.height, grid.taps * grid.rows, y);
  return nearest_pixel(warped(picture, axis, across, down), axis == Axis::horizontal ? picture.width : picture.height);
}

MOETRACK_HOST_DEVICE float grid_sample(const Picture& picture, const Grid& grid, int column, int row) {
  return cell_mean(grid, column, row, [&](int x, int y) {
    return brightness(picture, grid, grid_pixel(picture, grid, Axis::horizontal, x, y),
                      grid_pixel(picture, grid, Axis::vertical, x, y));
  });
}

// The colour that an 8-bit picture shows in a cell of a grid that is in its own pixels, whatever its warp.
MOETRACK_HOST_DEVICE Colour grid_colour(const Picture& picture, const Grid& grid, int x, int y) {
  return shown_colour(picture, nearest_pixel(cell_centre(grid.left, grid.width, grid.columns, x), picture.width),
                      nearest_pixel(cell_centre(grid.top, grid.height, grid.rows, y), picture.height));
}

}  // namespace moetrack
