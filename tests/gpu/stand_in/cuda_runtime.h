// A stand-in for CUDA's language, in which kernels run as loops.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

#include "cuda_runtime_api.h"

#define __global__

struct dim3 {
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  unsigned x, y, z;
};
inline thread_local dim3 blockIdx, blockDim, threadIdx;

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  cudaStream_t stream;
};

namespace stand_in {

// Defined by whatever links the kernels, which decides when they run.
cudaError_t enqueue(cudaStream_t stream, const std::function<void()>& kernel);

// What each lane of the running warp has passed to its shuffles so far.
inline thread_local std::array<std::vector<uint32_t>, 32> shuffled;
inline thread_local unsigned lane;

inline dim3 position(unsigned index, dim3 size) {
  return {index % size.x, index / size.x % size.y, index / size.x / size.y};
}

// The last thread runs first, so that a lane finds the values of the higher lanes that it shuffles down from.
template <typename Thread>
void run_grid(dim3 grid, dim3 block, Thread thread) {
  blockDim = block;
  for (unsigned block_index = 0; block_index < grid.x * grid.y * grid.z; ++block_index) {
    blockIdx = position(block_index, grid);
    for (unsigned index = block.x * block.y * block.z; index-- > 0;) {
      threadIdx = position(index, block);
      lane = index % 32;
      shuffled[lane].clear();
      thread();
    }
  }
}

}  // namespace stand_in

template <typename Value>
Value __shfl_down_sync(unsigned, Value value, unsigned distance) {
  using namespace stand_in;
  static_assert(sizeof value == sizeof(uint32_t));
  std::memcpy(&shuffled[lane].emplace_back(), &value, sizeof value);
  if (lane + distance < 32) std::memcpy(&value, &shuffled[lane + distance].at(shuffled[lane].size() - 1), sizeof value);
  return value;
}

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...), Arguments... values) {
  using namespace stand_in;
  return enqueue(config->stream, [=, grid = config->gridDim, block = config->blockDim] {
    run_grid(grid, block, [&] { kernel(values...); });
  });
}
