#include <pybind11/stl.h>

#include "bindings.h"
#include "colour_histogram.h"
#include "correlation_filter.h"

namespace py = pybind11;
using namespace pybind11::literals;

namespace moetrack {
namespace {

bool is_square(const py::array& array, int dimensions) {
  return array.ndim() == dimensions && array.shape(0) == array.shape(1) && array.shape(0) > 0;
}

py::array_t<float> colour_histogram(const Dense<uint8_t>& colours) {
  if (!is_square(colours, 3) || colours.shape(2) != 3 || colours.shape(0) % 6) {
    throw py::value_error("colours must be [side, side, 3], with a side that divides by 6");
  }
  py::array_t<float> histogram(cpu::kStripes * cpu::kColourBins);
  cpu::colour_histogram(colours.data(), colours.shape(0), histogram.mutable_data());
  return histogram;
}

using Window = std::array<float, 4>;

cpu::GreyPatch patch_of(const Dense<float>& samples, Window window) {
  if (samples.ndim() != 2 || samples.size() == 0 || samples.shape(1) > cpu::kPatch + 2) {
    throw py::value_error("samples must be [rows, columns], and at most two wider than a patch");
  }
  if (!std::isfinite(window[0] + window[1] + window[2] + window[3])) throw py::value_error("the window is not finite");
  const int rows = samples.shape(0), columns = samples.shape(1);
  return {samples.data(), columns, rows, window[0], window[1], window[2], window[3]};
}

void learn(cpu::CorrelationFilter& filter, const Dense<float>& samples, Window window, float width, float height,
           float rate) {
  filter.learn(patch_of(samples, window), width, height, rate);
}

py::tuple locate(const cpu::CorrelationFilter& filter, const Dense<float>& samples, Window window) {
  const auto [peak, right, down, growth] = filter.locate(patch_of(samples, window));
  return py::make_tuple(peak, right, down, growth);
}

}  // namespace

void bind_matching(py::module_& module) {
  module.def("colour_histogram", &colour_histogram, "colours"_a);
  module.attr("PATCH_SIDE") = cpu::kPatch;
  py::class_<cpu::CorrelationFilter>(module, "CorrelationFilter")
      .def(py::init())
      .def("learn", &learn, "samples"_a, "window"_a, "width"_a, "height"_a, "rate"_a)
      .def("locate", &locate, "samples"_a, "window"_a);
}

}  // namespace moetrack
