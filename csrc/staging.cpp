#include "staging.h"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "cpu.h"
#include "warp.h"

namespace moetrack {
namespace {

size_t aligned(size_t bytes) { return (bytes + 15) / 16 * 16; }

bool reads_host(const Crop& crop) { return crop.size > 0 && !crop.finished && !crop.picture.on_device; }

// A colour window four times as wide as its output. The crop reads a quarter of those pixels, so beyond that it is
// quicker to make it on the CPU than to copy the window.
size_t most_bytes(int size) { return size_t{48} * size * size; }

struct Range {
  int first, last;
};

// The pixels that the crop reads along an axis.
Range reach(const Crop& crop, Axis axis) {
  Range reach{INT_MAX, 0};
  for (const int y : {0, crop.size - 1}) {
    for (const int x : {0, crop.size - 1}) {
      const Taps corner = find_taps(crop, axis, x, y);
      reach = {std::min(reach.first, corner.index[0]), std::max(reach.last, corner.index[1])};
    }
  }
  const Picture& picture = crop.picture;
  const int margin = picture.overlay.cells ? Overlay::kMaxStep << picture.overlay.shift : 0;
  const int length = axis == Axis::horizontal ? picture.width : picture.height;
  return {std::max(reach.first - margin, 0), std::min(reach.last + margin, length - 1)};
}

// A rectangle of one plane. A pixel's last sample lies `within` bytes from its first.
class Block {
 public:
  Block(int64_t pixel_stride, int64_t within, int sample_bytes, Range columns, Range rows) : rows_(rows) {
    const int64_t across = (columns.last - columns.first) * pixel_stride;
    skipped_ = columns.first * pixel_stride + std::min<int64_t>(across, 0) + std::min<int64_t>(within, 0);
    length_ = std::abs(across) + std::abs(within) + sample_bytes;
  }

  size_t bytes() const { return (rows_.last - rows_.first + 1) * aligned(length_); }

  // Copies it to `host`, and redirects the plane to the copy's place on the device.
  void stage(const uint8_t*& first, int64_t& row_stride, uint8_t* host, const uint8_t* device) const {
    const int64_t pitch = aligned(length_);
    for (int y = rows_.first; y <= rows_.last; ++y) {
      std::memcpy(host + (y - rows_.first) * pitch, first + y * row_stride + skipped_, length_);
    }
    // The copy keeps the picture's coordinates, so its origin may lie before the packet.
    first = device - skipped_ - rows_.first * pitch;
    row_stride = pitch;
  }

 private:
  Range rows_;
  int64_t skipped_, length_;  // bytes in a row
};

size_t stage_finished(Crop& crop, uint8_t* host, const uint8_t* device) {
  Crop on_host = crop;
  on_host.out = reinterpret_cast<float*>(host);
  cpu::crop(on_host);
  crop.finished_floats = output_floats(crop);
  crop.finished = reinterpret_cast<const float*>(device);
  return aligned(output_floats(crop) * sizeof(float));
}

// Copies what `crop` reads to `host` and points it at the copy's place on the device. Returns the bytes written.
size_t stage_pixels(Crop& crop, uint8_t* host, const uint8_t* device) {
  Picture& picture = crop.picture;
  Chroma& chroma = picture.chroma;
  const Range columns = reach(crop, Axis::horizontal), rows = reach(crop, Axis::vertical);
  const Block main(picture.pixel_stride, 2 * picture.channel_stride, bytes_per_sample(picture.depth), columns, rows);
  const Range chroma_columns{chroma_column(chroma, columns.first), chroma_column(chroma, columns.last)};
  const Range chroma_rows{chroma_row(chroma, rows.first), chroma_row(chroma, rows.last)};
  const Block u(chroma.u.pixel_stride, 0, 1, chroma_columns, chroma_rows);
  const Block v(chroma.v.pixel_stride, 0, 1, chroma_columns, chroma_rows);
  const size_t u_at = main.bytes(), v_at = u_at + u.bytes(), bytes = picture.is_yuv ? v_at + v.bytes() : u_at;
  if (bytes > most_bytes(crop.size)) return stage_finished(crop, host, device);

  main.stage(picture.red, picture.row_stride, host, device);
  if (picture.is_yuv) {
    u.stage(chroma.u.first, chroma.u.row_stride, host + u_at, device + u_at);
    v.stage(chroma.v.first, chroma.v.row_stride, host + v_at, device + v_at);
  }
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
