// The two-dimensional Fourier transform of several small planes at once.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

namespace moetrack::cpu {

// Radix 2, in place, over kCount items of kWidth floats each. The innermost loop is over an item, so it vectorises.
template <int kCount, int kWidth>
void transform_items(float* __restrict real, float* __restrict imaginary) {
  static const auto cosines = [] {
    std::array<float, kCount> values{};
    for (int k = 0; k < kCount; ++k) values[k] = static_cast<float>(std::cos(2 * M_PI * k / kCount));
    return values;
  }();
  for (int item = 1, reversed = 0; item < kCount; ++item) {
    for (int bit = kCount / 2; !((reversed ^= bit) & bit);) bit /= 2;
    if (item >= reversed) continue;
    for (float* plane : {real, imaginary}) {
      std::swap_ranges(plane + item * kWidth, plane + (item + 1) * kWidth, plane + reversed * kWidth);
    }
  }
  for (int half = 1; half < kCount; half *= 2) {
    for (int k = 0; k < half; ++k) {
      const int turn = k * kCount / (2 * half);
      const float cos = cosines[turn], sin = cosines[turn + kCount / 4];
      for (int item = k; item < kCount; item += 2 * half) {
        float *a_real = real + item * kWidth, *b_real = a_real + half * kWidth;
        float *a_imaginary = imaginary + item * kWidth, *b_imaginary = a_imaginary + half * kWidth;
#pragma GCC ivdep
        for (int at = 0; at < kWidth; ++at) {
          const float x = cos * b_real[at] - sin * b_imaginary[at], y = cos * b_imaginary[at] + sin * b_real[at];
          b_real[at] = a_real[at] - x, b_imaginary[at] = a_imaginary[at] - y;
          a_real[at] += x, a_imaginary[at] += y;
        }
      }
    }
  }
}

// Of [kSide, kSide, kDepth]. With the two arguments exchanged it is the inverse, times the count of cells.
template <int kSide, int kDepth>
void transform(float* real, float* imaginary) {
  constexpr int kRow = kSide * kDepth;
  for (int row = 0; row < kSide; ++row) transform_items<kSide, kDepth>(real + row * kRow, imaginary + row * kRow);
  transform_items<kSide, kRow>(real, imaginary);
}

}  // namespace moetrack::cpu
