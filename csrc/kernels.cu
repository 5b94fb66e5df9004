#include <cuda_runtime.h>

#include <algorithm>

#include "cuda_error.h"
#include "kernels.h"

namespace moetrack::cuda {
namespace {

constexpr int kWarp = 32;
constexpr int kRowsPerBlock = 8;

// Addresses that travel as a kernel's argument.
struct MapsList {
  static constexpr int kCapacity = 64;
  const float* of[kCapacity];
};

// One thread for each output pixel; blockIdx.z picks the crop.
__global__ void crop_kernel(const Crop* __restrict__ crops) {
  const Crop crop = crops[blockIdx.z];
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= crop.size || y >= crop.size) return;
  crop.finished ? copy_pixel(crop, x, y) : crop_pixel(crop, x, y);
}

// One warp for each set of maps: a few hundred cells need neither shared memory nor a second pass.
__global__ void decode_kernel(MapsList list, int cells, Response* responses) {
  const float* maps = list.of[blockIdx.x];
  Response& response = responses[blockIdx.x];
  Candidate best = best_candidate(maps, cells, threadIdx.x, kWarp);
  int count = write_maxima(maps, cells, threadIdx.x, kWarp, response.maxima);
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    best = better(best, {__shfl_down_sync(~0u, best.score, distance), __shfl_down_sync(~0u, best.cell, distance)});
    count += __shfl_down_sync(~0u, count, distance);
  }
  if (threadIdx.x == 0) response.peak = read_peak(maps, cells, best), response.count = count;
}

__global__ void sample_kernel(Picture picture, Grid grid, float* samples) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < grid.columns && y < grid.rows) samples[y * grid.columns + x] = grid_sample(picture, grid, x, y);
}

__global__ void colours_kernel(Picture picture, Grid grid, uint8_t* colours) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= grid.columns || y >= grid.rows) return;
  const Colour colour = grid_colour(picture, grid, x, y);
  uint8_t* out = colours + 3 * (y * grid.columns + x);
  out[0] = colour.blue, out[1] = colour.green, out[2] = colour.red;
}

dim3 blocks_over(int columns, int rows, int count = 1) {
  return dim3((columns + kWarp - 1) / kWarp, (rows + kRowsPerBlock - 1) / kRowsPerBlock, count);
}

// Unlike <<<...>>>, this returns the launch's own status rather than one left behind by another library.
template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, cudaStream_t stream, Arguments... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = grid;
  config.blockDim = block;
  config.stream = stream;
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

}  // namespace

void launch_crop(const Crop* crops, int count, int size, cudaStream_t stream) {
  launch(crop_kernel, blocks_over(size, size, count), dim3(kWarp, kRowsPerBlock), stream, crops);
}

void launch_decode(const float* const* maps, int count, int cells, Response* responses, cudaStream_t stream) {
  for (int first = 0; first < count; first += MapsList::kCapacity) {
    const int length = std::min(count - first, MapsList::kCapacity);
    MapsList list{};
    std::copy_n(maps + first, length, list.of);
    launch(decode_kernel, dim3(length), dim3(kWarp), stream, list, cells, responses + first);
  }
}

void launch_sample(Picture picture, Grid grid, float* samples, cudaStream_t stream) {
  launch(sample_kernel, blocks_over(grid.columns, grid.rows), dim3(kWarp, kRowsPerBlock), stream, picture, grid,
         samples);
}

void launch_sample_colours(Picture picture, Grid grid, uint8_t* colours, cudaStream_t stream) {
  launch(colours_kernel, blocks_over(grid.columns, grid.rows), dim3(kWarp, kRowsPerBlock), stream, picture, grid,
         colours);
}

}  // namespace moetrack::cuda
