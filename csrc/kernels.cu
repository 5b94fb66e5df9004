#include <cuda_runtime.h>

#include "cuda_error.h"
#include "kernels.h"

namespace moetrack::cuda {
namespace {

constexpr int kWarp = 32;
constexpr int kRowsPerBlock = 8;

// One thread for each output pixel; blockIdx.z picks the crop.
__global__ void crop_kernel(const Crop* __restrict__ crops) {
  const Crop crop = crops[blockIdx.z];
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < crop.size && y < crop.size) crop_pixel(crop, x, y);
}

// One warp for each expert: a few hundred cells need neither shared memory nor a second pass.
__global__ void decode_kernel(ExpertMaps experts, int cells, Peak* peaks) {
  const float* maps = experts.of[blockIdx.x];
  Candidate best = best_candidate(maps, cells, threadIdx.x, kWarp);
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    best = better(best, {__shfl_down_sync(~0u, best.score, distance), __shfl_down_sync(~0u, best.cell, distance)});
  }
  if (threadIdx.x == 0) peaks[blockIdx.x] = read_peak(maps, cells, best);
}

__global__ void survey_kernel(Picture picture, float* samples) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  samples[index] = survey_sample(picture, index);
}

__global__ void glance_kernel(Picture picture, Window window, float* samples) {
  samples[blockIdx.x * kGlanceSide + threadIdx.x] = glance_sample(picture, window, threadIdx.x, blockIdx.x);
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
  const dim3 grid((size + kWarp - 1) / kWarp, (size + kRowsPerBlock - 1) / kRowsPerBlock, count);
  launch(crop_kernel, grid, dim3(kWarp, kRowsPerBlock), stream, crops);
}

void launch_decode(ExpertMaps maps, int cells, Peak* peaks, cudaStream_t stream) {
  launch(decode_kernel, dim3(maps.count), dim3(kWarp), stream, maps, cells, peaks);
}

void launch_survey(Picture picture, float* samples, cudaStream_t stream) {
  launch(survey_kernel, dim3(kSurveySide), dim3(kSurveySide), stream, picture, samples);
}

void launch_glance(Picture picture, Window window, float* samples, cudaStream_t stream) {
  launch(glance_kernel, dim3(kGlanceSide), dim3(kGlanceSide), stream, picture, window, samples);
}

}  // namespace moetrack::cuda
