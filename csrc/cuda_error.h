#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace moetrack::cuda {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline const char* remedy(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation:
      return "free some of the GPU's memory";
    case cudaErrorInsufficientDriver:
    case cudaErrorUnsupportedPtxVersion:
      return "update NVIDIA's driver, or install moetrack again with an older nvcc";
    case cudaErrorNoKernelImageForDevice:
      return "add this GPU's architecture to CMakeLists.txt and install moetrack again";
    case cudaErrorStreamCaptureInvalidated:
      return "try again, with no other thread synchronising the whole GPU";
    default:
      return "run `make gpu-check` to find what fails";
  }
}

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  throw Error(std::string("CUDA failed while ") + doing + " (" + cudaGetErrorString(status) + "); " + remedy(status));
}

}  // namespace moetrack::cuda
