// A stand-in for the part of CUDA that csrc/ uses. Kernels run as loops; streams and graphs are kept by driver.py.
#pragma once

#include <pybind11/functional.h>

#include <array>
#include <cstring>
#include <string>
#include <vector>

#define __global__

struct dim3 {
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  unsigned x, y, z;
};
inline thread_local dim3 blockIdx, blockDim, threadIdx;

enum cudaError_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorInsufficientDriver,
  cudaErrorUnsupportedPtxVersion,
  cudaErrorNoKernelImageForDevice,
  cudaErrorStreamCaptureInvalidated,
  cudaErrorUnknown
};
enum cudaStreamCaptureMode { cudaStreamCaptureModeThreadLocal };
using cudaStream_t = struct Stream*;
using cudaGraph_t = struct CapturedGraph*;
using cudaGraphExec_t = struct ExecutableGraph*;

struct cudaPointerAttributes {
  void* devicePointer;
};
struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  cudaStream_t stream;
};

namespace stand_in {

inline thread_local std::string last_error;

inline uintptr_t number(const void* handle) { return reinterpret_cast<uintptr_t>(handle); }

// Calls the function of that name in driver.py. Handles come back through `out`, and exceptions as a status.
template <typename Handle = void*, typename... Arguments>
cudaError_t call(const char* name, Handle* out, Arguments... arguments) {
  pybind11::gil_scoped_acquire gil;
  try {
    const pybind11::object result = pybind11::module_::import("gpu.stand_in.driver").attr(name)(arguments...);
    if (out) *out = reinterpret_cast<Handle>(result.cast<uintptr_t>());
    return cudaSuccess;
  } catch (const pybind11::error_already_set& error) {
    last_error = pybind11::str(error.value());
    return cudaErrorUnknown;
  }
}
constexpr void** kNoResult = nullptr;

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
  const std::function<void()> work = [=, grid = config->gridDim, block = config->blockDim] {
    run_grid(grid, block, [&] { kernel(values...); });
  };
  return call("launch_kernel", kNoResult, number(config->stream), work);
}

inline const char* cudaGetErrorString(cudaError_t) { return stand_in::last_error.c_str(); }

inline cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return stand_in::call("device_pointer", &attributes->devicePointer, stand_in::number(pointer));
}
inline cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return stand_in::call("synchronise", stand_in::kNoResult, stand_in::number(stream));
}
inline cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  return stand_in::call("begin_capture", stand_in::kNoResult, stand_in::number(stream));
}
inline cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return stand_in::call("end_capture", graph, stand_in::number(stream));
}
inline cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long) {
  return stand_in::call("instantiate_graph", executable, stand_in::number(graph));
}
inline cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return stand_in::call("launch_graph", stand_in::kNoResult, stand_in::number(executable), stand_in::number(stream));
}
inline cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return stand_in::call("release", stand_in::kNoResult, stand_in::number(graph));
}
inline cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return stand_in::call("release", stand_in::kNoResult, stand_in::number(executable));
}
