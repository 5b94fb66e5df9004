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

}  // namespace moetrack::cuda
