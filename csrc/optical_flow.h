// Sparse optical flow between two thumbnails, and the similarity that most of it agrees on.
// At this size, OpenCV's versions of both spend most of their time in setting up.
#pragma once

#include <complex>

#include "thumbnail.h"

namespace moetrack::cpu {

// x + iy, from the corner of the first pixel.
using Point = std::complex<float>;

// Pyramidal Lucas-Kanade with an 8x8 window. A point is lost, and becomes NaN, if it leaves the picture, if it ends
// on something unlike its window, or if the mean squared gradient in the window's weakest direction is under
// `min_texture`.
void optical_flow(const Thumbnail& before, const Thumbnail& after, const Point* points, int count, float min_texture,
                  Point* moved);

struct SimilarityFit {
  int inliers = 0;
  std::complex<double> linear = 1, shift = 0;  // moved = linear * point + shift
  std::complex<double> centre = 0;             // of the inliers, before they moved
  double shear = 0;                            // (du/dy + dv/dx) / 2 of the flow u, v, which a similarity lacks
};

// RANSAC over a fixed sequence of pairs, then least squares. Lost points are left out.
SimilarityFit fit_similarity(const Point* points, const Point* moved, int count, float tolerance);

}  // namespace moetrack::cpu
