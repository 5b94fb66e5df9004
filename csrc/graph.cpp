#include "graph.h"

#include "cuda_error.h"

namespace moetrack::cuda {

Graph::Graph(cudaStream_t stream, const std::function<void()>& enqueue) {
  // Thread-local, so that other threads may go on allocating and synchronising meanwhile.
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "starting a graph capture");
  cudaGraph_t graph = nullptr;
  try {
    enqueue();
  } catch (...) {
    // A stream left capturing would refuse all later work.
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph), "capturing a graph");
  const cudaError_t status = cudaGraphInstantiateWithFlags(&executable_, graph, 0);
  cudaGraphDestroy(graph);
  check(status, "instantiating a graph");
}

Graph::~Graph() { cudaGraphExecDestroy(executable_); }

void Graph::launch(cudaStream_t stream) const { check(cudaGraphLaunch(executable_, stream), "launching a graph"); }

void run_relaxed(const std::function<void()>& work) {
  struct Relaxation {
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    Relaxation() { check(cudaThreadExchangeStreamCaptureMode(&mode), "relaxing a graph capture"); }
    ~Relaxation() { cudaThreadExchangeStreamCaptureMode(&mode); }
  } relaxation;
  work();
}

}  // namespace moetrack::cuda
