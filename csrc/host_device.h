#pragma once

// Marks arithmetic that the CPU loops and the CUDA kernels share.
#ifdef __CUDACC__
#define MOETRACK_HOST_DEVICE __host__ __device__ inline
#else
#define MOETRACK_HOST_DEVICE inline
#endif
