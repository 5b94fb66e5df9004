// The CUDA half of csrc/, unchanged, compiled for the host against the headers in this folder.
#define Graph StandInGraph  // pybind11 binds a type once in a process, and the real extension may have done so

#include "bindings_cuda.cpp"
#include "graph.cpp"
#include "kernels.cu"

PYBIND11_MODULE(stand_in_native, module) { moetrack::bind_cuda(module); }
