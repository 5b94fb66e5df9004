#include "staging.h"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "cpu.h"
#include "warp.h"

namespace moetrack {
namespace {

size_t aligned(size_t bytes) { return (bytes + 15) / 16 * 16; }

bool reads_host(const Crop& crop) { return crop.size > 0 && !crop.finished && !crop.picture.on_device; }

// A colour window four times as wide as its output. The crop reads a quarter of those pixels, so beyond that it is
// quicker to make it on the CPU than to copy the window.
size_t most_bytes(int size) { return size_t{48} * size * size; }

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

size_t stage_finished(Crop& crop, uint8_t* host, const uint8_t* device) {
  Crop on_host = crop;
  on_host.out = reinterpret_cast<float*>(host);
  cpu::crop(on_host);
  crop.finished = reinterpret_cast<const float*>(device);
  return aligned(output_floats(crop) * sizeof(float));
}

// Copies what `crop` reads to `host` and points it at the copy's place on the device. Returns the bytes written.
size_t stage_pixels(Crop& crop, uint8_t* host, const uint8_t* device) {
  Picture& picture = crop.picture;
  const auto [left, right] = reach(crop, Axis::horizontal);
  const auto [top, bottom] = reach(crop, Axis::vertical);
  const Span span = span_of(picture, right - left + 1);
  const int64_t skipped = left * picture.pixel_stride + span.begin, pitch = aligned(span.length);
  const size_t bytes = (bottom - top + 1) * pitch;
  if (bytes > most_bytes(crop.size)) return stage_finished(crop, host, device);

  for (int y = top; y <= bottom; ++y) {
    std::memcpy(host + (y - top) * pitch, picture.red + y * picture.row_stride + skipped, span.length);
  }
  // The copy keeps the picture's coordinates, so its origin may lie before the packet.
  picture.red = device - skipped - top * pitch;
  picture.row_stride = pitch;
  return bytes;
}

}  // namespace

size_t staging_capacity(const std::vector<Crop>& crops) {
  size_t bytes = aligned(crops.size() * sizeof(Crop));
  for (const Crop& crop : crops) bytes += reads_host(crop) ? most_bytes(crop.size) : 0;
  return bytes;
}

size_t staging_capacity(size_t count, size_t from_pictures, int size) {
  return aligned(count * sizeof(Crop)) + from_pictures * most_bytes(size);
}

size_t stage(const std::vector<Crop>& crops, uint8_t* host, const uint8_t* device) {
  size_t used = aligned(crops.size() * sizeof(Crop));
  for (size_t index = 0; index < crops.size(); ++index) {
    Crop crop = crops[index];
    if (reads_host(crop)) used += stage_pixels(crop, host + used, device + used);
    std::memcpy(host + index * sizeof(Crop), &crop, sizeof crop);
  }
  return used;
}

}  // namespace moetrack
