#include "colour_histogram.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace moetrack::cpu {
namespace {

// Epanechnikov's kernel over a box, whose corners mostly show background.
float centre_weight(int column, int row, int side) {
  const float x = (2.f * column + 1) / side - 1, y = (2.f * row + 1) / side - 1;
  return std::max(1 - x * x - y * y, 0.f);
}

// A colour is shared among the eight bins about it, so that a slight change of light moves little of it.
// The bins are finer in the dark, where most clothes are.
void add_colour(const uint8_t* colour, float weight, float* bins) {
  int low[3];
  float shares[3][2];
  for (int channel = 0; channel < 3; ++channel) {
    const float level = std::sqrt(colour[channel] / 256.f) * (kLevels - 1);
    low[channel] = static_cast<int>(level);
    shares[channel][1] = level - low[channel], shares[channel][0] = 1 - shares[channel][1];
  }
  float* corner = bins + (low[0] * kLevels + low[1]) * kLevels + low[2];
  for (int at = 0; at < 8; ++at) {
    const int blue = at >> 2, green = at >> 1 & 1, red = at & 1;
    corner[(blue * kLevels + green) * kLevels + red] += weight * shares[0][blue] * shares[1][green] * shares[2][red];
  }
}

}  // namespace

void colour_histogram(const uint8_t* colours, int side, float* out) {
  const int margin = side / 6, inner = side - 2 * margin;
  std::array<float, kColourBins> around{};
  std::fill_n(out, kStripes * kColourBins, 0.f);
  float weights = 0;
  for (int row = 0; row < side; ++row) {
    for (int column = 0; column < side; ++column) {
      const uint8_t* colour = colours + 3 * (row * side + column);
      const int x = column - margin, y = row - margin;
      if (x < 0 || y < 0 || x >= inner || y >= inner) {
        add_colour(colour, 1, around.data());
      } else if (const float weight = centre_weight(x, y, inner); weight > 0) {
        add_colour(colour, weight, out + y * kStripes / inner * kColourBins), weights += weight;
      }
    }
  }
  const float to_inside = weights / static_cast<float>(side * side - inner * inner);
  float total = 0;
  for (int bin = 0; bin < kColourBins; ++bin) {
    float inside = 0;
    for (int stripe = 0; stripe < kStripes; ++stripe) inside += out[stripe * kColourBins + bin];
    if (inside == 0) continue;
    const float own = inside / (inside + around[bin] * to_inside);
    for (int stripe = 0; stripe < kStripes; ++stripe) total += out[stripe * kColourBins + bin] *= own * own;
  }
  std::transform(out, out + kStripes * kColourBins, out, [total](float count) { return std::sqrt(count / total); });
}

}  // namespace moetrack::cpu
