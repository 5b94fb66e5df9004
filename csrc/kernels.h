// The shared arithmetic, run on CUDA. Launchers neither allocate nor synchronise, so a graph can capture them.
// Every pointer must be one that the device can reach.
#pragma once

#include <cuda_runtime_api.h>

#include "decode.h"
#include "sample.h"

namespace moetrack::cuda {

// No crop's output is larger than `size`.
void launch_crop(const Crop* crops, int count, int size, cudaStream_t stream);
// The list `maps` is in host memory, and is read before this returns.
void launch_decode(const float* const* maps, int count, int cells, Response* responses, cudaStream_t stream);
void launch_sample(Picture picture, Grid grid, float* samples, cudaStream_t stream);
// Writes B, G, R for each cell.
void launch_sample_colours(Picture picture, Grid grid, uint8_t* colours, cudaStream_t stream);

}  // namespace moetrack::cuda
