#include "cpu.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "cpu_gather.h"

namespace moetrack::cpu {
namespace {

// Holds a blend of two columns, or a weight. A vector has room for twice as many of these as of ints.
using Narrow = int16_t;

void blend_columns(const uint8_t* left, const uint8_t* right, const Narrow* weights, int size, Narrow* __restrict out) {
  for (int x = 0; x < size; ++x) out[x] = moetrack::blend_columns(left[x], right[x], weights[x], weights[size + x]);
}

// `levels` has a plane for each distinct channel.
void write_row(const Crop& crop, int y, const Narrow* levels, int planes) {
  const Mark masked = crop.masked;
  const int size = crop.size;
  for (int channel = 0; channel < 3; ++channel) {
    const Narrow* plane = &levels[channel % planes * size];
    const float scale = crop.scale[channel], bias = crop.bias[channel];
    float* out = crop.out + (channel * size + y) * size;
    for (int x = 0; x < size; ++x) out[x] = normalise(plane[x], scale, bias);
    if (!is_between(y, masked.top, masked.bottom)) continue;
    for (int x = 0; x < size; ++x) out[x] = is_between(x, masked.left, masked.right) ? 0 : out[x];
  }
  if (crop.marked) {
    for (int x = 0; x < size; ++x) crop.out[(3 * size + y) * size + x] = is_inside(crop.mark, x, y);
  }
}

// Resizes rows of the picture horizontally, into one plane per distinct channel.
class RowResizer {
 public:
  explicit RowResizer(const Crop& crop)
      : picture_(crop.picture),
        size_(crop.size),
        columns_(2 * size_),
        offsets_(size_),
        weights_(2 * size_),
        reader_(picture_, 2 * size_) {
    for (int x = 0; x < size_; ++x) {
      const Taps taps = find_taps(crop, Axis::horizontal, x);
      // Both taps lie in a pair of neighbours. A third pixel follows every pair, so loads may overshoot into it.
      const int left = std::clamp(picture_.width - 3, 0, taps.index[0]);
      columns_[x] = left, columns_[size_ + x] = left + 1;
      offsets_[x] = left * picture_.pixel_stride;
      for (int tap = 0; tap < 2; ++tap) weights_[(taps.index[tap] - left) * size_ + x] += taps.weight[tap];
    }
    reader_.set_columns(columns_.data());
  }

  int planes() const { return reader_.channels(); }

  void resize(int y, Narrow* __restrict out) {
    if (is_painted(y)) return resize_painted(y, out);
    const uint8_t* row = picture_.red + y * picture_.row_stride;
    const bool packed = picture_.depth == Depth::uint8 && !picture_.is_yuv && !picture_.palette &&
                        std::abs(picture_.channel_stride) <= 1 && picture_.width > 2;
    const auto has = [&](int count, int stride) {
      return packed && planes() == count && picture_.pixel_stride == stride;
    };
    if (has(1, 1)) return resize_packed<uint16_t, 1, 1>(row, out);
    if (has(1, 3)) return resize_packed<uint32_t, 1, 3>(row, out);
    if (has(3, 3)) return resize_packed<uint64_t, 3, 3>(row, out);
    if (has(3, 4)) return resize_packed<uint64_t, 3, 4>(row, out);
    reader_.read_row(y);
    blend(reader_, out);
  }

 private:
  // Whether the overlay covers any pixel of that row between the first tap and the last.
  bool is_painted(int y) const {
    const Overlay& overlay = picture_.overlay;
    if (y < overlay.top || y >= overlay.bottom) return false;
    const uint8_t* cells = overlay.cells + (y >> overlay.shift) * overlay.columns;
    uint8_t any = 0;
    for (int x = columns_.front() >> overlay.shift; x <= columns_.back() >> overlay.shift; ++x) any |= cells[x];
    return any;
  }

  void resize_painted(int y, Narrow* out) {
    if (!painted_reader_) painted_reader_.emplace(picture_, 2 * size_);
    moved_xs_ = columns_;
    moved_ys_.assign(2 * size_, y);
    painted_reader_->read_points(moved_xs_.data(), moved_ys_.data());
    blend(*painted_reader_, out);
  }

  void blend(const PixelReader& reader, Narrow* out) const {
    for (int plane = 0; plane < planes(); ++plane) {
      blend_columns(reader.levels(plane), reader.levels(plane) + size_, weights_.data(), size_, out + plane * size_);
    }
  }

  // One load fetches a whole pair of pixels, and only that gather is scalar.
  template <typename Pair, int kPlanes, int kStride>
  void resize_packed(const uint8_t* row, Narrow* __restrict out) {
    using Pixel = std::conditional_t<kPlanes == 1, uint8_t, uint32_t>;
    const int size = size_;
    const bool reversed = picture_.channel_stride < 0;
    const uint8_t* first = reversed ? row - 2 : row;
    const int64_t* offsets = offsets_.data();
    const Narrow* weights = weights_.data();
    std::vector<Pair>& gathered = std::get<std::vector<Pair>>(pairs_);
    gathered.resize(size);
    Pair* __restrict pairs = gathered.data();
#pragma GCC unroll 8
    for (int x = 0; x < size; ++x) std::memcpy(&pairs[x], first + offsets[x], sizeof(Pair));
    for (int x = 0; x < size; ++x) {
      const Pixel left = pairs[x], right = pairs[x] >> 8 * kStride;
      for (int byte = 0; byte < kPlanes; ++byte) {
        out[(reversed ? 2 - byte : byte) * size + x] =
            moetrack::blend_columns(left >> 8 * byte & 255, right >> 8 * byte & 255, weights[x], weights[size + x]);
      }
    }
  }

  const Picture picture_;
  const int size_;
  std::vector<int> columns_;      // all left taps, then all right ones
  std::vector<int64_t> offsets_;  // of each pair, in bytes
  std::vector<Narrow> weights_;   // all left weights, then all right ones
  std::tuple<std::vector<uint16_t>, std::vector<uint32_t>, std::vector<uint64_t>> pairs_;
  PixelReader reader_;
  std::optional<PixelReader> painted_reader_;
  std::vector<int> moved_xs_, moved_ys_;
};

MOETRACK_VECTORISED void crop_rows(const Crop& crop) {
  const int size = crop.size;
  RowResizer resizer(crop);
  const int samples = resizer.planes() * size;
  std::vector<Narrow> resized[2] = {std::vector<Narrow>(samples), std::vector<Narrow>(samples)}, levels(samples);
  int resized_from[2] = {-1, -1};

  for (int y = 0; y < size; ++y) {
    const Taps rows = find_taps(crop, Axis::vertical, y);
    // Neighbouring output rows share source rows unless the window is much larger than the output.
    if (resized_from[1] == rows.index[0] && resized_from[0] != resized_from[1]) {
      std::swap(resized[0], resized[1]);
      std::swap(resized_from[0], resized_from[1]);
    }
    for (int tap = 0; tap < 2; ++tap) {
      const int row = rows.index[tap];
      if (std::exchange(resized_from[tap], row) != row) resizer.resize(row, resized[tap].data());
    }
    const Taps narrowed{{}, {static_cast<Narrow>(rows.weight[0]), static_cast<Narrow>(rows.weight[1])}};
    for (int x = 0; x < samples; ++x) levels[x] = blend_rows(resized[0][x], resized[1][x], narrowed);
    write_row(crop, y, levels.data(), resizer.planes());
  }
}

// Writes the taps of an output row along one axis: the first tap of every pixel, and then the second.
void find_row_taps(const Crop crop, Axis axis, int y, int* __restrict indices, Narrow* __restrict weights) {
  for (int x = 0; x < crop.size; ++x) {
    const Taps taps = find_warped_taps(crop, axis, x, y);
    indices[x] = taps.index[0], indices[crop.size + x] = taps.index[1];
    weights[x] = taps.weight[0], weights[crop.size + x] = taps.weight[1];
  }
}

// No two rows of the output share a row of the picture, so each reads its four taps for every pixel.
MOETRACK_VECTORISED void crop_warped(const Crop& crop) {
  const int size = crop.size;
  PixelReader reader(crop.picture, 4 * size);
  const int planes = reader.channels();
  std::vector<int> xs(4 * size), ys(4 * size);
  std::vector<Narrow> across(2 * size), down(2 * size), upper(size), lower(size), levels(planes * size);
  for (int y = 0; y < size; ++y) {
    // The order is upper left, upper right, lower left, lower right.
    find_row_taps(crop, Axis::horizontal, y, xs.data(), across.data());
    find_row_taps(crop, Axis::vertical, y, &ys[size], down.data());
    std::copy_n(&xs[0], 2 * size, &xs[2 * size]);
    std::copy_n(&ys[size], size, &ys[0]);
    std::copy_n(&ys[2 * size], size, &ys[3 * size]);
    reader.read_points(xs.data(), ys.data());
    for (int plane = 0; plane < planes; ++plane) {
      const uint8_t* taps = reader.levels(plane);
      blend_columns(taps, taps + size, across.data(), size, upper.data());
      blend_columns(taps + 2 * size, taps + 3 * size, across.data(), size, lower.data());
      for (int x = 0; x < size; ++x) {
        levels[plane * size + x] = blend_rows(upper[x], lower[x], {{}, {down[x], down[size + x]}});
      }
    }
    write_row(crop, y, levels.data(), planes);
  }
}

}  // namespace

void crop(const Crop& crop) {
  if (crop.finished) {
    std::copy_n(crop.finished, output_floats(crop), crop.out);
  } else if (crop.size > 0) {
    (crop.picture.warped ? crop_warped : crop_rows)(crop);
  }
}

void decode(const float* maps, int cells, Response& response) {
  response.peak = read_peak(maps, cells, best_candidate(maps, cells, 0, 1));
  response.count = write_maxima(maps, cells, 0, 1, response.maxima);
}

}  // namespace moetrack::cpu
