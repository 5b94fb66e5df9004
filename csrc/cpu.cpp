#include "cpu.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "cpu_gather.h"

// The loops are written for the compiler to vectorise. On x86-64 it emits wider copies, of which the loader picks the
// best that the processor has; NEON is part of every aarch64.
#if !defined(__x86_64__) || !defined(__GLIBC__) || defined(__clang__)
#define MOETRACK_VECTORISED
#elif __GNUC__ >= 12
#define MOETRACK_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "avx2", "default"), flatten))
#else
#define MOETRACK_VECTORISED __attribute__((target_clones("avx2", "default"), flatten))
#endif

namespace moetrack::cpu {
namespace {

// Holds a blend of two columns, or a weight. A vector has room for twice as many of these as of ints.
using Narrow = int16_t;

// Resizes rows of the picture horizontally, into one plane per distinct channel.
class RowResizer {
 public:
  explicit RowResizer(const Crop& crop)
      : picture_(crop.picture), size_(crop.size), taps_(size_), offsets_(size_), weights_(2 * size_) {
    for (int x = 0; x < size_; ++x) {
      taps_[x] = find_taps(crop, Axis::horizontal, x);
      // Both taps lie in a pair of neighbours. A third pixel follows every pair, so loads may overshoot into it.
      const int left = std::clamp(picture_.width - 3, 0, taps_[x].index[0]);
      offsets_[x] = left * picture_.pixel_stride;
      for (int tap = 0; tap < 2; ++tap) weights_[(taps_[x].index[tap] - left) * size_ + x] += taps_[x].weight[tap];
    }
  }

  int planes() const { return picture_.channel_stride == 0 ? 1 : 3; }

  void resize(const uint8_t* row, Narrow* __restrict out) {
    const bool packed = picture_.depth == Depth::uint8 && std::abs(picture_.channel_stride) <= 1 && picture_.width > 2;
    const auto has = [&](int count, int stride) {
      return packed && planes() == count && picture_.pixel_stride == stride;
    };
    if (has(1, 1)) return resize_packed<uint16_t, 1, 1>(row, out);
    if (has(1, 3)) return resize_packed<uint32_t, 1, 3>(row, out);
    if (has(3, 3)) return resize_packed<uint64_t, 3, 3>(row, out);
    if (has(3, 4)) return resize_packed<uint64_t, 3, 4>(row, out);
    for (int plane = 0; plane < planes(); ++plane) {
      const uint8_t* channel = row + plane * picture_.channel_stride;
      for (int x = 0; x < size_; ++x) out[plane * size_ + x] = blend_columns(picture_, channel, taps_[x]);
    }
  }

 private:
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
            blend_columns(left >> 8 * byte & 255, right >> 8 * byte & 255, weights[x], weights[size + x]);
      }
    }
  }

  const Picture picture_;
  const int size_;
  std::vector<Taps> taps_;
  std::vector<int64_t> offsets_;  // of each pair, in bytes
  std::vector<Narrow> weights_;   // all left weights, then all right ones
  std::tuple<std::vector<uint16_t>, std::vector<uint32_t>, std::vector<uint64_t>> pairs_;
};

MOETRACK_VECTORISED void crop_rows(const Crop& crop) {
  const int size = crop.size;
  RowResizer resizer(crop);
  const int samples = resizer.planes() * size;
  std::vector<Narrow> resized[2] = {std::vector<Narrow>(samples), std::vector<Narrow>(samples)}, levels(samples);
  const uint8_t* resized_from[2] = {};

  for (int y = 0; y < size; ++y) {
    const Taps rows = find_taps(crop, Axis::vertical, y);
    // Neighbouring output rows share source rows unless the window is much larger than the output.
    if (resized_from[1] == tapped_row(crop, rows, 0) && resized_from[0] != resized_from[1]) {
      std::swap(resized[0], resized[1]);
      std::swap(resized_from[0], resized_from[1]);
    }
    for (int tap = 0; tap < 2; ++tap) {
      const uint8_t* row = tapped_row(crop, rows, tap);
      if (std::exchange(resized_from[tap], row) != row) resizer.resize(row, resized[tap].data());
    }
    const Taps narrowed{{}, {static_cast<Narrow>(rows.weight[0]), static_cast<Narrow>(rows.weight[1])}};
    for (int x = 0; x < samples; ++x) levels[x] = blend_rows(resized[0][x], resized[1][x], narrowed);
    for (int channel = 0; channel < 3; ++channel) {
      const Narrow* plane = &levels[channel % resizer.planes() * size];
      const float scale = crop.scale[channel], bias = crop.bias[channel];
      float* out = crop.out + (channel * size + y) * size;
      for (int x = 0; x < size; ++x) out[x] = normalise(plane[x], scale, bias);
    }
    if (crop.marked) {
      for (int x = 0; x < size; ++x) crop.out[(3 * size + y) * size + x] = mark_value(crop.mark, x, y);
    }
  }
}

}  // namespace

void crop(const Crop& crop) {
  if (crop.finished) {
    std::copy_n(crop.finished, output_floats(crop), crop.out);
  } else if (crop.size > 0) {
    (crop.picture.warped ? crop_pixels : crop_rows)(crop);
  }
}

void decode(const float* maps, int cells, Response& response) {
  response.peak = read_peak(maps, cells, best_candidate(maps, cells, 0, 1));
  response.count = write_maxima(maps, cells, 0, 1, response.maxima);
}

}  // namespace moetrack::cpu
