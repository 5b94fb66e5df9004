#include "bindings.h"
#include "matching.h"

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

py::tuple correlate(const Dense<float>& patch, const Dense<float>& area) {
  if (!is_square(patch, 2) || !is_square(area, 2)) throw py::value_error("the patch and the area must be square");
  const auto wider = area.shape(0) - patch.shape(0);
  if (wider < 0 || wider % 2) throw py::value_error("the area must be equally wider than the patch on every side");
  const auto [peak, right, down] = cpu::correlate(patch.data(), patch.shape(0), area.data(), wider / 2);
  return py::make_tuple(peak, right, down);
}

}  // namespace

void bind_matching(py::module_& module) {
  module.def("colour_histogram", &colour_histogram, "colours"_a);
  module.def("correlate", &correlate, "patch"_a, "area"_a);
}

}  // namespace moetrack
