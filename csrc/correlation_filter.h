// A discriminative correlation filter on oriented gradients, learnt online from one camera's view of one target.
#pragma once

#include <array>

namespace moetrack::cpu {

// A window about the target is kPatch samples wide, and has a feature vector for each cell of 2x2 of them.
constexpr int kPatch = 64, kCells = 32, kLanes = 8;

// A lane holds two channels as one complex number, so that one transform serves both.
template <int kDepth>
struct Planes {
  alignas(64) float real[kCells * kCells * kDepth], imaginary[kCells * kCells * kDepth];
};

struct GreyPatch {
  const float* samples;  // [rows, columns] of brightness, in any unit; NaN where a pixel is dead
  int columns, rows;
  float left, top, width, height;  // of the window, in samples
};

struct Location {
  float peak;         // near 1 for the look that was learnt, and near 0 for an unrelated one
  float right, down;  // from the middle of the window, as shares of its sides
  float growth;       // the logarithm of the target's size over the one that was learnt
};

class CorrelationFilter {
 public:
  // Blends in a window that is centred on the target, whose sides are those shares of its own.
  void learn(const GreyPatch& patch, float width, float height, float rate);
  Location locate(const GreyPatch& patch) const;

 private:
  float growth(const Planes<kLanes>& features, int right, int down) const;

  Planes<kLanes> features_{}, spectrum_{};       // running means
  std::array<float, kCells * kCells> energy_{};  // likewise, at each frequency
  std::array<float, kCells * kCells> gain_{};    // the wanted response over the energy
  float width_ = 1, height_ = 1;
};

}  // namespace moetrack::cpu
