#include "cpu_gather.h"

// Each works on a copy of its description. Nothing can alias that, so the compiler keeps it out of the loops.
namespace moetrack::cpu {

[[gnu::flatten]] void crop_warped(const Crop& described) {
  const Crop crop = described;
  for (int y = 0; y < crop.size; ++y) {
    for (int x = 0; x < crop.size; ++x) crop_pixel(crop, x, y);
  }
}

[[gnu::flatten]] void glance(const Picture& described, const Window& window, float* samples) {
  const Picture picture = described;
  for (int y = 0; y < kGlanceSide; ++y) {
    for (int x = 0; x < kGlanceSide; ++x) samples[y * kGlanceSide + x] = glance_sample(picture, window, x, y);
  }
}

}  // namespace moetrack::cpu
