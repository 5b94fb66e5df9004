// A stand-in for the CUDA runtime's types. module.cpp has its calls.
#pragma once

enum cudaError_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorInsufficientDriver,
  cudaErrorUnsupportedPtxVersion,
  cudaErrorNoKernelImageForDevice,
  cudaErrorStreamCaptureInvalidated,
  cudaErrorUnknown
};
enum cudaStreamCaptureMode {
  cudaStreamCaptureModeGlobal,
  cudaStreamCaptureModeThreadLocal,
  cudaStreamCaptureModeRelaxed
};
using cudaStream_t = struct Stream*;
using cudaGraph_t = struct CapturedGraph*;
using cudaGraphExec_t = struct ExecutableGraph*;

struct cudaPointerAttributes {
  void* devicePointer;
};

const char* cudaGetErrorString(cudaError_t status);
