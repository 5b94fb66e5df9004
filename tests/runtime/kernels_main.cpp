// Runs the kernels without Python, so that they can be built for another processor or with sanitizers.
// It reads cases and writes floats for test_portability.py. Every buffer has exactly the size that is
// promised for it, so that a sanitizer sees any access beyond.
#include <cstdio>
#include <iostream>
#include <vector>

#include "cpu.h"
#include "cpu_gather.h"
#include "kernels.cu"
#include "staging.h"

using namespace moetrack;

cudaError_t stand_in::enqueue(cudaStream_t, const std::function<void()>& kernel) { return kernel(), cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return ""; }

namespace {

constexpr int kColumns = 35, kRows = 9;

struct Case {
  std::vector<uint8_t> memory;
  Crop crop{};
  int cells;
};

bool read(Case& one) {
  Picture& picture = one.crop.picture;
  Window& window = one.crop.window;
  int64_t whole[17];
  float real[8];
  std::cin.read(reinterpret_cast<char*>(whole), sizeof whole).read(reinterpret_cast<char*>(real), sizeof real);
  if (!std::cin) return false;
  const int64_t* next = whole;
  const auto take = [&](auto&... fields) { ((fields = static_cast<std::decay_t<decltype(fields)>>(*next++)), ...); };
  size_t misalignment, length, red;
  one.crop = {{}, {}, 0, {0.017f, 0.018f, 0.019f}, {-2.1f, -2, -1.8f}, nullptr, false, {3, 4, 9, 8}, nullptr, 0, {}};
  take(misalignment, length, red, picture.row_stride, picture.pixel_stride, picture.channel_stride);
  take(picture.width, picture.height, picture.depth, picture.on_device, picture.warped);
  take(window.left, window.top, window.side, one.crop.size, one.crop.marked, one.cells);
  picture.black = real[0], picture.gain = real[1];
  std::memcpy(picture.warp, real + 2, sizeof picture.warp);

  one.memory = std::vector<uint8_t>(misalignment + length);
  picture.red = one.memory.data() + misalignment + red;
  return bool(std::cin.read(reinterpret_cast<char*>(one.memory.data() + misalignment), length));
}

struct Results {
  explicit Results(const Crop& crop) : out((3 + crop.marked) * crop.size * crop.size) {}

  // The start of the crop serves as an expert's maps.
  std::vector<float> maps(int cells) const { return {out.begin(), out.begin() + 5 * cells * cells}; }

  void write() const {
    for (const auto* values : {&out, &samples}) std::fwrite(values->data(), 4, values->size(), stdout);
    std::fwrite(&response, sizeof(Peak), 1 + response.count, stdout);
  }

  std::vector<float> out, samples = std::vector<float>(kColumns * kRows);
  Response response{};
};

Grid grid_over(const Crop& crop) {
  const float left = crop.window.left, top = crop.window.top, side = crop.window.side;
  return {left, top, side, side, kColumns, kRows, 1 + crop.marked, 0};
}

Results on_the_cpu(Crop crop, int cells) {
  Results results(crop);
  crop.out = results.out.data();
  cpu::crop(crop);
  cpu::sample(crop.picture, grid_over(crop), results.samples.data());
  cpu::decode(results.maps(cells).data(), cells, results.response);
  return results;
}

Results as_on_a_gpu(Crop crop, int cells) {
  Results results(crop);
  crop.out = results.out.data();
  // The first packing only learns the length, so that the device holds no more than is uploaded.
  std::vector<uint8_t> pinned(staging_capacity({crop}));
  std::vector<uint8_t> device(stage({crop}, pinned.data(), pinned.data()));
  std::memcpy(device.data(), pinned.data(), stage({crop}, pinned.data(), device.data()));
  cuda::launch_crop(reinterpret_cast<const Crop*>(device.data()), 1, crop.size, nullptr);
  cuda::launch_sample(crop.picture, grid_over(crop), results.samples.data(), nullptr);
  const std::vector<float> maps = results.maps(cells);
  const float* address = maps.data();
  cuda::launch_decode(&address, 1, cells, &results.response, nullptr);
  return results;
}

}  // namespace

int main() {
  std::ios::sync_with_stdio(false);
  for (Case one; read(one);) {
    on_the_cpu(one.crop, one.cells).write();
    as_on_a_gpu(one.crop, one.cells).write();
    std::fflush(stdout);  // so that a fault is laid to its own case
  }
}
