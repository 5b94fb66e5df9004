#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace moetrack::cuda {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) throw Error(std::string("CUDA failed while ") + doing + ": " + cudaGetErrorString(status));
}

}  // namespace moetrack::cuda
