#include "strokes.h"

#include <algorithm>
#include <vector>

#include "cpu_gather.h"

namespace moetrack::cpu {
namespace {

constexpr int kChannels = 3, kReach = 3;

uint8_t least(uint8_t one, uint8_t other) { return one < other ? one : other; }
uint8_t most(uint8_t one, uint8_t other) { return one < other ? other : one; }

uint8_t difference(const uint8_t* one, const uint8_t* other) {
  uint8_t largest = 0;
  for (int k = 0; k < kChannels; ++k) largest = most(largest, most(one[k], other[k]) - least(one[k], other[k]));
  return largest;
}

// Erodes with `least`, and dilates with `most`.
template <uint8_t (*kPick)(uint8_t, uint8_t)>
void filter(const Patch patch, uint8_t* __restrict out) {
  constexpr int kMargin = kChannels * kReach;
  const int bytes = kChannels * patch.width;
  std::vector<uint8_t> padded(bytes + 2 * kMargin);
  uint8_t* __restrict row = &padded[kMargin];
  for (int y = 0; y < patch.height; ++y, out += bytes) {
    const uint8_t* rows[2 * kReach + 1];
    for (int k = 0; k <= 2 * kReach; ++k) rows[k] = patch.colours + bytes * clamp(y + k - kReach, 0, patch.height - 1);
    for (int x = 0; x < bytes; ++x) {
      uint8_t picked = rows[0][x];
      for (int k = 1; k <= 2 * kReach; ++k) picked = kPick(picked, rows[k][x]);
      row[x] = picked;
    }
    for (int k = 0; k < kMargin; ++k) {
      row[k - kMargin] = row[k % kChannels], row[bytes + k] = row[bytes - kChannels + k % kChannels];
    }
    for (int x = 0; x < bytes; ++x) {
      uint8_t picked = row[x - kMargin];
      for (int k = 1; k <= 2 * kReach; ++k) picked = kPick(picked, row[x - kMargin + kChannels * k]);
      out[x] = picked;
    }
  }
}

}  // namespace

MOETRACK_VECTORISED void find_matches(const Patch& patch, const Patch& other, int tolerance, uint8_t* __restrict mask) {
  const uint8_t *one = patch.colours, *another = other.colours, limit = tolerance;
  const int count = patch.width * patch.height;
  for (int k = 0; k < count; ++k) mask[k] = difference(one + kChannels * k, another + kChannels * k) <= limit ? 255 : 0;
}

MOETRACK_VECTORISED void find_strokes(const Patch& patch, int contrast, uint8_t* __restrict mask) {
  const int count = patch.width * patch.height;
  std::vector<uint8_t> first(kChannels * count), opened(first.size()), closed(first.size());
  const Patch halfway{first.data(), patch.width, patch.height};
  filter<least>(patch, first.data()), filter<most>(halfway, opened.data());
  filter<most>(patch, first.data()), filter<least>(halfway, closed.data());
  const uint8_t *colours = patch.colours, *low = opened.data(), *high = closed.data(), limit = contrast;
  for (int k = 0; k < count; ++k) {
    const int at = kChannels * k;
    mask[k] = most(difference(colours + at, low + at), difference(colours + at, high + at)) > limit ? 255 : 0;
  }
}

void keep_mirrored(const Patch& patch, int tolerance, uint8_t* mask) {
  const int right = patch.width - 1, bottom = patch.height - 1;
  const auto at = [&](int x, int y) { return patch.colours + kChannels * (y * patch.width + x); };
  for (int y = 0; y <= bottom; ++y) {
    for (int x = 0; x <= right; ++x, ++mask) {
      if (*mask &&
          (difference(at(x, y), at(right - x, y)) > tolerance || difference(at(x, y), at(x, bottom - y)) > tolerance ||
           difference(at(x, bottom - y), at(right - x, bottom - y)) > tolerance)) {
        *mask = 0;
      }
    }
  }
}

}  // namespace moetrack::cpu
