#include "cpu.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

// The loops are written for the compiler to vectorise. On x86-64 it emits an AVX2 copy that the loader picks where the
// processor has it; NEON is part of every aarch64.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define MOETRACK_VECTORISED __attribute__((target_clones("avx2", "default"), flatten))
#else
#define MOETRACK_VECTORISED
#endif

namespace moetrack::cpu {
namespace {

// Resizes rows of the picture horizontally, into one plane per distinct channel.
class RowResizer {
 public:
  explicit RowResizer(const Crop& crop)
      : picture_(crop.picture), size_(crop.size), taps_(size_), weights_(2 * size_), words_(2 * size_) {
    for (int x = 0; x < size_; ++x) {
      taps_[x] = find_taps(crop, Axis::horizontal, x);
      weights_[x] = taps_[x].weight[0];
      weights_[size_ + x] = taps_[x].weight[1];
    }
  }

  int planes() const { return picture_.channel_stride == 0 ? 1 : 3; }

  void resize(const uint8_t* row, int* __restrict out) {
    const bool bytes = picture_.depth == Depth::uint8;
    if (bytes && planes() == 1) return resize_bytes<uint8_t, 1>(row, out);
    if (bytes && std::abs(picture_.channel_stride) == 1 && picture_.pixel_stride >= 3) {
      return resize_bytes<uint32_t, 3>(row, out);
    }
    for (int plane = 0; plane < planes(); ++plane) {
      const uint8_t* channel = row + plane * picture_.channel_stride;
      for (int x = 0; x < size_; ++x) out[plane * size_ + x] = blend_columns(picture_, channel, taps_[x]);
    }
  }

 private:
  // One load fetches a whole pixel, and only that gather is scalar. A three-byte pixel's fourth byte is safe to read
  // because the last column is never tapped.
  template <typename Word, int kPlanes>
  void resize_bytes(const uint8_t* row, int* __restrict out) {
    const int size = size_;
    const int64_t stride = picture_.pixel_stride;
    const bool reversed = picture_.channel_stride < 0;
    const uint8_t* first = reversed ? row - 2 : row;
    const Taps* taps = taps_.data();
    const int* weights = weights_.data();
    uint32_t* __restrict words = words_.data();
    for (int x = 0; x < size; ++x) {
      for (int tap = 0; tap < 2; ++tap) {
        Word word;
        std::memcpy(&word, first + taps[x].index[tap] * stride, sizeof word);
        words[tap * size + x] = word;
      }
    }
    for (int plane = 0; plane < kPlanes; ++plane) {
      const int shift = 8 * (reversed ? 2 - plane : plane);
      for (int x = 0; x < size; ++x) {
        out[plane * size + x] =
            blend_columns(words[x] >> shift & 255, words[size + x] >> shift & 255, weights[x], weights[size + x]);
      }
    }
  }

  const Picture picture_;
  const int size_;
  std::vector<Taps> taps_;
  std::vector<int> weights_;     // all left weights, then all right ones
  std::vector<uint32_t> words_;  // likewise the pixels
};

}  // namespace

MOETRACK_VECTORISED void crop(const Crop& crop) {
  const int size = crop.size;
  RowResizer resizer(crop);
  std::vector<int> resized[2] = {std::vector<int>(3 * size), std::vector<int>(3 * size)};
  const uint8_t* resized_from[2] = {};

  for (int y = 0; y < size; ++y) {
    const Taps rows = find_taps(crop, Axis::vertical, y);
    // Neighbouring output rows share source rows unless the window is much larger than the output.
    if (resized_from[1] == tapped_row(crop, rows, y, 0) && resized_from[0] != resized_from[1]) {
      std::swap(resized[0], resized[1]);
      std::swap(resized_from[0], resized_from[1]);
    }
    for (int tap = 0; tap < 2; ++tap) {
      const uint8_t* row = tapped_row(crop, rows, y, tap);
      if (std::exchange(resized_from[tap], row) != row) resizer.resize(row, resized[tap].data());
    }
    for (int channel = 0; channel < 3; ++channel) {
      const int plane = channel % resizer.planes();
      const int *upper = &resized[0][plane * size], *lower = &resized[1][plane * size];
      const float scale = crop.scale[channel], bias = crop.bias[channel];
      float* out = crop.out + (channel * size + y) * size;
      for (int x = 0; x < size; ++x) out[x] = normalise(blend_rows(upper[x], lower[x], rows), scale, bias);
    }
    if (crop.marked) {
      for (int x = 0; x < size; ++x) crop.out[(3 * size + y) * size + x] = mark_value(crop.mark, x, y);
    }
  }
}

Peak decode(const float* maps, int cells) { return read_peak(maps, cells, best_candidate(maps, cells, 0, 1)); }

void survey(const Picture& picture, float* samples) {
  for (int index = 0; index < kSurveySamples; ++index) samples[index] = survey_sample(picture, index);
}

}  // namespace moetrack::cpu
