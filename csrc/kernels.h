// The shared arithmetic, run on CUDA. Launchers neither allocate nor synchronise, so a graph can capture them.
// Every pointer must be one that the device can reach.
#pragma once

#include <cuda_runtime_api.h>

#include "decode.h"
#include "glance.h"

namespace moetrack::cuda {

constexpr int kMaxExperts = 3;

struct ExpertMaps {
  const float* of[kMaxExperts];
  int count;
};

// All `count` crops have outputs of `size`.
void launch_crop(const Crop* crops, int count, int size, cudaStream_t stream);
void launch_decode(ExpertMaps maps, int cells, Peak* peaks, cudaStream_t stream);
void launch_survey(Picture picture, float* samples, cudaStream_t stream);
void launch_glance(Picture picture, Window window, float* samples, cudaStream_t stream);

}  // namespace moetrack::cuda
