// The windowed peak and the local maxima of one expert's maps.
#pragma once

#include <cmath>

#include "host_device.h"

namespace moetrack {

// The planes of an expert's output, each [cells, cells].
enum Plane { kScore, kOffsetX, kOffsetY, kWidth, kHeight };

// The box is in fractions of the search window.
struct Peak {
  float confidence, centre_x, centre_y, width, height;
};

constexpr int kMaxMaxima = 8;
constexpr float kMinScore = 0.05f;

struct Response {
  Peak peak;                // after the Hann window
  Peak maxima[kMaxMaxima];  // before it, best first
  int count;
};

struct Candidate {
  float score;
  int cell;
};

// Folded about the middle, so that mirrored cells weigh exactly the same on every processor.
MOETRACK_HOST_DEVICE float hann(int k, int cells) {
  const int from_edge = k + 1 < cells - k ? k + 1 : cells - k;
  return 0.5f - 0.5f * cosf(6.283185307179586f * static_cast<float>(from_edge) / static_cast<float>(cells + 1));
}

// Ties go to the first cell, whatever the order of comparison.
MOETRACK_HOST_DEVICE Candidate better(Candidate a, Candidate b) {
  return b.score > a.score || (b.score == a.score && b.cell < a.cell) ? b : a;
}

// The best of cells first, first + step, ... NaN counts as infinity, so that a broken network cannot go unnoticed.
MOETRACK_HOST_DEVICE Candidate best_candidate(const float* maps, int cells, int first, int step) {
  Candidate best{-INFINITY, 0};
  for (int cell = first; cell < cells * cells; cell += step) {
    const float score = maps[kScore * cells * cells + cell] * (hann(cell / cells, cells) * hann(cell % cells, cells));
    best = better(best, {score == score ? score : INFINITY, cell});
  }
  return best;
}

MOETRACK_HOST_DEVICE Peak read_peak(const float* maps, int cells, Candidate best) {
  const float* values = maps + best.cell;
  const int plane = cells * cells;
  return {best.score, (static_cast<float>(best.cell % cells) + values[kOffsetX * plane]) / static_cast<float>(cells),
          (static_cast<float>(best.cell / cells) + values[kOffsetY * plane]) / static_cast<float>(cells),
          values[kWidth * plane], values[kHeight * plane]};
}

// Whether no neighbouring cell is better, before the window.
MOETRACK_HOST_DEVICE bool is_local_maximum(const float* maps, int cells, int cell) {
  const float* scores = maps + kScore * cells * cells;
  const int row = cell / cells, column = cell % cells;
  Candidate best{scores[cell], cell};
  for (int y = row > 0 ? row - 1 : 0; y <= row + 1 && y < cells; ++y) {
    for (int x = column > 0 ? column - 1 : 0; x <= column + 1 && x < cells; ++x) {
      best = better(best, {scores[y * cells + x], y * cells + x});
    }
  }
  return best.cell == cell;
}

// Writes the local maxima among cells first, first + step, ... to their places in the order of all the maps' maxima,
// and returns how many it wrote. Each finds its own rank, so that threads need neither a sort nor shared memory.
MOETRACK_HOST_DEVICE int write_maxima(const float* maps, int cells, int first, int step, Peak* maxima) {
  const float* scores = maps + kScore * cells * cells;
  int written = 0;
  for (int cell = first; cell < cells * cells; cell += step) {
    const Candidate candidate{scores[cell], cell};
    if (!(candidate.score >= kMinScore) || !is_local_maximum(maps, cells, cell)) continue;
    int rank = 0;
    for (int other = 0; other < cells * cells && rank < kMaxMaxima; ++other) {
      rank += better(candidate, {scores[other], other}).cell != cell && is_local_maximum(maps, cells, other);
    }
    if (rank < kMaxMaxima) maxima[rank] = read_peak(maps, cells, candidate), ++written;
  }
  return written;
}

}  // namespace moetrack
