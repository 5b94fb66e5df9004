// One matrix product for float32 and INT8. Both take four bytes from each operand in a step.
#pragma once

#include <cstddef>
#include <type_traits>

#include "network.h"
#include "simd.h"

namespace moetrack::network {
namespace {

// A tile's sums and one step's operands fill the registers: 32 with AVX-512, and otherwise 16.
constexpr int kTilePanels = kLanes == 16 ? 4 : 1;
constexpr int kTileVectors = kTilePanels * kPanel / kLanes;
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
template <typename Vector>
constexpr int kTileRows = 6;
#else
template <typename Vector>
constexpr int kTileRows = std::is_same_v<Vector, Ints> ? 4 : 6;
#endif

// The left operand has rows, and the right one panels. Strides are in bytes.
struct Matrix {
  const void* first;
  ptrdiff_t stride, step_stride;

  const char* at(int index) const { return static_cast<const char*>(first) + index * stride; }
  Matrix from(int index) const { return {at(index), stride, step_stride}; }
};

// `upcoming` is fetched into the second-level cache meanwhile, a line in each step.
template <typename Vector, int kRows, int kVectors>
[[gnu::noinline]] void multiply_tile(const Matrix& left, const Matrix& right, int steps, const char* upcoming,
                                     Vector (*out)[kTileVectors]) {
  using Lane = std::decay_t<decltype(Vector{}[0])>;
  const char *a = left.at(0), *b = right.at(0);
  Vector sums[kRows][kVectors] = {};
  do {
    __builtin_prefetch(upcoming, 0, 2);
    Vector columns[kVectors];
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      columns[v] = load<Vector>(b + v * kLanes / kPanel * right.stride + v * kLanes % kPanel * sizeof(Lane));
    }
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      const Vector value = load<Lane>(a + row * left.stride) - Vector{};
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) sums[row][v] = multiply_add(sums[row][v], value, columns[v]);
    }
    a += left.step_stride, b += right.step_stride, upcoming += kLineBytes;
  } while (--steps);
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) out[row][v] = sums[row][v];
  }
}

// Computes the largest tile that fits in so many rows and vectors, and returns its rows.
template <typename Vector, int kRows = kTileRows<Vector>, int kVectors = kTileVectors, typename... Arguments>
int multiply_largest(int rows, int vectors, const Arguments&... arguments) {
  if constexpr (kRows > 1) {
    if (rows < kRows)
      return multiply_largest<Vector, (kRows > 2 ? kRows - 2 : 1), kVectors>(rows, vectors, arguments...);
  }
  if constexpr (kVectors * kLanes > kPanel) {
    if (vectors < kVectors) return multiply_largest<Vector, kRows, kVectors - 1>(rows, vectors, arguments...);
  }
  multiply_tile<Vector, kRows, kVectors>(arguments...);
  return kRows;
}

// Calls finish(row, column, sums) for each vector of the product, while it is still in the first-level cache.
template <typename Vector, typename Finish>
void multiply(Matrix left, int rows, Matrix right, int panels, int steps, Finish finish) {
  Vector tile[kTileRows<Vector>][kTileVectors];
  for (int panel = 0; panel < panels; panel += kTilePanels) {
    const int vectors = (panels - panel < kTilePanels ? panels - panel : kTilePanels) * kPanel / kLanes;
    for (int row = 0, number = 0; row < rows; ++number) {
      const int next = panel + kTilePanels + number;
      const char* upcoming = right.at(number < kTilePanels && next < panels ? next : panel);
      const int done =
          multiply_largest<Vector>(rows - row, vectors, left.from(row), right.from(panel), steps, upcoming, &tile[0]);
      for (int v = 0; v < vectors; ++v) {
        for (int k = 0; k < done; ++k) finish(row + k, panel * kPanel + v * kLanes, tile[k][v]);
      }
      row += done;
    }
  }
}

}  // namespace
}  // namespace moetrack::network
