#include "staging.h"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "warp.h"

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

// The first and last pixel that the crop reads along an axis.
std::pair<int, int> reach(const Crop& crop, Axis axis) {
  std::pair<int, int> reach{INT_MAX, 0};
  for (const int y : {0, crop.size - 1}) {
    for (const int x : {0, crop.size - 1}) {
      const Taps corner = find_taps(crop, axis, x, y);
      reach = {std::min(reach.first, corner.index[0]), std::max(reach.second, corner.index[1])};
    }
  }
  return reach;
}

// A row of a warped crop slants across the picture's, so none of those can be left out.
int most_rows(const Crop& crop) {
  return crop.picture.warped ? crop.picture.height : std::min(crop.picture.height, 2 * crop.size);
}

// Copies what `crop` reads to `host` and points it at the copy's place on the device. Returns the bytes written.
size_t stage_pixels(Crop& crop, uint8_t* host, const uint8_t* device) {
  const Crop source = crop;
  const auto [left, right] = reach(source, Axis::horizontal);
  const auto [top, bottom] = reach(source, Axis::vertical);
  const Span span = span_of(source.picture, right - left + 1);
  const int64_t skipped = left * source.picture.pixel_stride + span.begin;
  const int64_t pitch = aligned(span.length);

  crop.tapped_rows_only = bottom - top + 1 > most_rows(source);
  const int rows = crop.tapped_rows_only ? 2 * crop.size : bottom - top + 1;
  for (int row = 0; row < rows; ++row) {
    const int y = crop.tapped_rows_only ? find_taps(source, Axis::vertical, row / 2).index[row % 2] : top + row;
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
    bytes += most_rows(crop) * aligned(span_of(picture, picture.width).length);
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
