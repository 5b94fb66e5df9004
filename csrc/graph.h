// CUDA graph capture and replay, which PyCUDA does not offer.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>

namespace moetrack::cuda {

class Graph {
 public:
  // Records, without running it, the work that `enqueue` puts on `stream`.
  Graph(cudaStream_t stream, const std::function<void()>& enqueue);
  ~Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  void launch(cudaStream_t stream) const;

 private:
  cudaGraphExec_t executable_ = nullptr;
};

// Runs `work` with this thread free to make the calls that a capture otherwise forbids, such as querying an event.
void run_relaxed(const std::function<void()>& work);

}  // namespace moetrack::cuda
