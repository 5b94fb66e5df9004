#include "staging.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace moetrack {
namespace {

size_t aligned(size_t bytes) { return (bytes + 15) / 16 * 16; }

// The bytes that `count` neighbouring pixels occupy in a row, relative to the first one's red sample.
struct Span {
  int64_t begin, length;
};

Span span_of(const Picture& picture, int count) {
  const int64_t across = (count - 1) * picture.pixel_stride, within = 2 * picture.channel_stride;
  return {std::min<int64_t>(across, 0) + std::min<int64_t>(within, 0),
          std::abs(across) + std::abs(within) + bytes_per_sample(picture.depth)};
}

// Copies what `crop` reads to `host` and points it at the copy's place on the device. Returns the bytes written.
size_t stage_pixels(Crop& crop, uint8_t* host, const uint8_t* device) {
  const Crop source = crop;
  const auto taps = [&](Axis axis, int k) { return find_taps(source, axis, k); };
  const int left = taps(Axis::horizontal, 0).index[0], right = taps(Axis::horizontal, crop.size - 1).index[1];
  const int top = taps(Axis::vertical, 0).index[0], bottom = taps(Axis::vertical, crop.size - 1).index[1];
  const Span span = span_of(source.picture, right - left + 1);
  const int64_t skipped = left * source.picture.pixel_stride + span.begin;
  const int64_t pitch = aligned(span.length);

  crop.tapped_rows_only = bottom - top + 1 > 2 * crop.size;
  const int rows = crop.tapped_rows_only ? 2 * crop.size : bottom - top + 1;
  for (int row = 0; row < rows; ++row) {
    const int y = crop.tapped_rows_only ? taps(Axis::vertical, row / 2).index[row % 2] : top + row;
    std::memcpy(host + row * pitch, source.picture.red + y * source.picture.row_stride + skipped, span.length);
  }
  // The copy keeps the picture's coordinates, so its origin may lie before the packet.
  crop.picture.red = device - skipped - (crop.tapped_rows_only ? 0 : top * pitch);
  crop.picture.row_stride = pitch;
  return rows * pitch;
}

}  // namespace

size_t staging_capacity(const std::vector<Crop>& crops) {
  size_t bytes = aligned(crops.size() * sizeof(Crop));
  for (const Crop& crop : crops) {
    const Picture& picture = crop.picture;
    if (picture.on_device) continue;
    bytes += std::min(picture.height, 2 * crop.size) * aligned(span_of(picture, picture.width).length);
  }
  return bytes;
}

size_t stage(const std::vector<Crop>& crops, uint8_t* host, const uint8_t* device) {
  size_t used = aligned(crops.size() * sizeof(Crop));
  for (size_t index = 0; index < crops.size(); ++index) {
    Crop crop = crops[index];
    if (!crop.picture.on_device) used += stage_pixels(crop, host + used, device + used);
    std::memcpy(host + index * sizeof(Crop), &crop, sizeof crop);
  }
  return used;
}

}  // namespace moetrack
