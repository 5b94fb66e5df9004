// Reads many of a picture's pixels at once, on the CPU.
#pragma once

#include <array>
#include <vector>

#include "sample.h"

// The loops are written for the compiler to vectorise. On x86-64 it emits wider copies, of which the loader picks the
// best that the processor has; NEON is part of every aarch64.
#if !defined(__x86_64__) || !defined(__GLIBC__) || defined(__clang__)
#define MOETRACK_VECTORISED [[gnu::flatten]]
#elif __GNUC__ >= 12
#define MOETRACK_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "avx2", "default"), flatten))
#else
#define MOETRACK_VECTORISED __attribute__((target_clones("avx2", "default"), flatten))
#endif

namespace moetrack::cpu {

void sample(const Picture& picture, const Grid& grid, float* samples);
// Writes B, G, R for each cell.
void sample_colours(const Picture& picture, const Grid& grid, uint8_t* colours);

// `read_pixel` for `count` pixels at a time. Each stage is a loop of its own, so that only the gathers are scalar.
class PixelReader {
 public:
  PixelReader(const Picture& picture, int count);

  // 1 if the pixels that it reads are grey, and otherwise 3.
  int channels() const { return is_grey_ || picture_.palette ? 1 : 3; }
  // The grey levels of the pixels last read.
  const uint8_t* levels(int channel) const { return &levels_[channel * count_]; }

  // Reads the same columns from one row after another, heedless of any overlay.
  void set_columns(const int* xs);
  void read_row(int y);

  // Reads scattered pixels, and moves those that the overlay covers. It forgets the columns.
  void read_points(int* xs, int* ys);

 private:
  void read(int64_t row, int64_t u_row, int64_t v_row, bool has_chroma);

  const Picture picture_;
  const int count_;
  const bool is_grey_;
  std::array<std::vector<int64_t>, 3> offsets_;  // in bytes, within the first plane and those of u and v
  bool consecutive_ = false;                     // whether the first plane's offsets are consecutive bytes
  int chroma_row_ = -1;                          // that `yuv_` holds
  std::vector<uint8_t> yuv_, levels_;
  std::vector<float> deep_;
};

}  // namespace moetrack::cpu
