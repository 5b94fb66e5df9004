// The CUDA half of csrc/, unchanged, compiled for the host. Its calls to the CUDA runtime go to driver.py.
#include <cuda_runtime.h>
#include <pybind11/functional.h>

#include <string>

namespace stand_in {

thread_local std::string last_error;

uintptr_t number(const void* handle) { return reinterpret_cast<uintptr_t>(handle); }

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

cudaError_t enqueue(cudaStream_t stream, const std::function<void()>& kernel) {
  return call("launch_kernel", kNoResult, number(stream), kernel);
}

}  // namespace stand_in

const char* cudaGetErrorString(cudaError_t) { return stand_in::last_error.c_str(); }

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return stand_in::call("device_pointer", &attributes->devicePointer, stand_in::number(pointer));
}
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return stand_in::call("synchronise", stand_in::kNoResult, stand_in::number(stream));
}
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  return stand_in::call("begin_capture", stand_in::kNoResult, stand_in::number(stream));
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return stand_in::call("end_capture", graph, stand_in::number(stream));
}
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long) {
  return stand_in::call("instantiate_graph", executable, stand_in::number(graph));
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return stand_in::call("launch_graph", stand_in::kNoResult, stand_in::number(executable), stand_in::number(stream));
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return stand_in::call("release", stand_in::kNoResult, stand_in::number(graph));
}
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return stand_in::call("release", stand_in::kNoResult, stand_in::number(executable));
}
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  void* previous = nullptr;
  const cudaError_t status = stand_in::call("exchange_capture_mode", &previous, static_cast<int>(*mode));
  *mode = static_cast<cudaStreamCaptureMode>(stand_in::number(previous));
  return status;
}

#define Graph StandInGraph  // pybind11 binds a type once in a process, and the real extension may have done so

#include "bindings_cuda.cpp"
#include "graph.cpp"
#include "kernels.cu"

PYBIND11_MODULE(stand_in_native, module) { moetrack::bind_cuda(module); }
