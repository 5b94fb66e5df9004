#include "cpu_gather.h"

#include <vector>

// Each works on a copy of its description. Nothing can alias that, so the compiler keeps it out of the loops.
namespace moetrack::cpu {
namespace {

// The offset in bytes of each of the grid's points along one axis of a picture that is not warped.
std::vector<int64_t> offsets(float start, float length, int count, int pixels, int64_t stride) {
  std::vector<int64_t> bytes(count);
  for (int k = 0; k < count; ++k) bytes[k] = nearest_pixel(cell_centre(start, length, count, k), pixels) * stride;
  return bytes;
}

// The constants let the compiler drop every branch from the loop.
template <Depth kDepth, bool kGrey, int kTaps>
[[gnu::flatten]] void sample_as(Picture picture, Grid grid, float* __restrict samples) {
  picture.depth = kDepth, grid.taps = kTaps;
  if (kGrey) picture.channel_stride = 0;
  if (!kGrey && picture.channel_stride == 0) __builtin_unreachable();
  if (picture.warped) {
    for (int y = 0; y < grid.rows; ++y) {
      for (int x = 0; x < grid.columns; ++x) *samples++ = grid_sample(picture, grid, x, y);
    }
    return;
  }
  const auto columns = offsets(grid.left, grid.width, kTaps * grid.columns, picture.width, picture.pixel_stride);
  const auto rows = offsets(grid.top, grid.height, kTaps * grid.rows, picture.height, picture.row_stride);
  const auto read = [&](int x, int y) { return brightness(picture, picture.red + rows[y] + columns[x]); };
  for (int y = 0; y < grid.rows; ++y) {
    for (int x = 0; x < grid.columns; ++x) *samples++ = cell_mean(grid, x, y, read);
  }
}

template <Depth kDepth>
void sample_at(const Picture& picture, const Grid& grid, float* samples) {
  const bool grey = picture.channel_stride == 0;
  if (grid.taps == 1) return (grey ? sample_as<kDepth, true, 1> : sample_as<kDepth, false, 1>)(picture, grid, samples);
  (grey ? sample_as<kDepth, true, 2> : sample_as<kDepth, false, 2>)(picture, grid, samples);
}

}  // namespace

[[gnu::flatten]] void crop_pixels(const Crop& described) {
  const Crop crop = described;
  for (int y = 0; y < crop.size; ++y) {
    for (int x = 0; x < crop.size; ++x) crop_pixel(crop, x, y);
  }
}

void sample(const Picture& picture, const Grid& grid, float* samples) {
  if (picture.depth == Depth::uint16) return sample_at<Depth::uint16>(picture, grid, samples);
  if (picture.depth == Depth::float32) return sample_at<Depth::float32>(picture, grid, samples);
  sample_at<Depth::uint8>(picture, grid, samples);
}

}  // namespace moetrack::cpu
