// The part of moetrack.runtime._native that exists only when nvcc was found. Calls use the thread's current context.
#include <pybind11/functional.h>
#include <pybind11/stl.h>

#include <vector>

#include "bindings.h"
#include "cuda_error.h"
#include "graph.h"
#include "kernels.h"

namespace py = pybind11;
using namespace pybind11::literals;

namespace moetrack {
namespace {

void launch_crop(Address crops, int count, int size, Address stream) {
  cuda::launch_crop(at<const Crop*>(crops), count, size, at<cudaStream_t>(stream));
}

void launch_decode(const std::vector<Address>& addresses, int cells, Address responses, Address stream) {
  std::vector<const float*> maps;
  for (const Address address : addresses) maps.push_back(at<const float*>(address));
  cuda::launch_decode(maps.data(), maps.size(), cells, at<Response*>(responses), at<cudaStream_t>(stream));
}

void launch_sample(const Picture& picture, const Grid& grid, Address samples, Address stream) {
  cuda::launch_sample(picture, grid, at<float*>(samples), at<cudaStream_t>(stream));
}

void launch_sample_colours(const Picture& picture, const Grid& grid, Address colours, Address stream) {
  cuda::launch_sample_colours(picture, grid, at<uint8_t*>(colours), at<cudaStream_t>(stream));
}

void synchronise(Address stream) {
  cuda::check(cudaStreamSynchronize(at<cudaStream_t>(stream)), "waiting for a stream");
}

bool device_can_read(Address address) {
  cudaPointerAttributes attributes{};
  cuda::check(cudaPointerGetAttributes(&attributes, at<const void*>(address)), "locating a picture");
  return attributes.devicePointer != nullptr;
}

}  // namespace

void bind_cuda(py::module_& module) {
  py::register_local_exception<cuda::Error>(module, "CudaError", PyExc_RuntimeError);
  module.def("launch_crop", &launch_crop, "crops"_a, "count"_a, "size"_a, "stream"_a);
  module.def("launch_decode", &launch_decode, "maps"_a, "cells"_a, "responses"_a, "stream"_a);
  module.def("launch_sample", &launch_sample, "picture"_a, "grid"_a, "samples"_a, "stream"_a);
  module.def("launch_sample_colours", &launch_sample_colours, "picture"_a, "grid"_a, "colours"_a, "stream"_a);
  module.def("synchronise", &synchronise, "stream"_a, WithoutGil());
  module.def("device_can_read", &device_can_read, "address"_a);
  module.def("run_relaxed", &cuda::run_relaxed, "work"_a);
  py::class_<cuda::Graph>(module, "Graph")
      .def(py::init([](Address stream, const std::function<void()>& enqueue) {
             return std::make_unique<cuda::Graph>(at<cudaStream_t>(stream), enqueue);
           }),
           "stream"_a, "enqueue"_a)
      .def(
          "launch", [](const cuda::Graph& graph, Address stream) { graph.launch(at<cudaStream_t>(stream)); },
          "stream"_a, WithoutGil());
}

}  // namespace moetrack
