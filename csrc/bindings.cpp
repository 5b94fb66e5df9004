// moetrack.runtime._native, typed in runtime/_native.pyi. It trusts its addresses: runtime/pictures.py checks them.
#include "bindings.h"

#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <optional>

#include "cpu.h"
#include "cpu_gather.h"
#include "staging.h"

namespace py = pybind11;
using namespace moetrack;
using namespace pybind11::literals;

namespace {

Picture make_picture(Address red, std::array<int64_t, 3> strides, int width, int height, Depth depth, bool on_device) {
  return {at<const uint8_t*>(red), strides[0], strides[1], strides[2], width, height, depth, on_device};
}

void set_warp(Picture& picture, std::array<std::array<float, 3>, 2> matrix) {
  picture.warped = true;
  for (int row = 0; row < 2; ++row) std::copy(matrix[row].begin(), matrix[row].end(), picture.warp[row]);
}

Crop make_crop(const Picture& picture, std::array<int, 3> window, int size, std::array<float, 3> scale,
               std::array<float, 3> bias, Address out, std::optional<std::array<float, 4>> mark) {
  const auto [left, top, right, bottom] = mark.value_or(std::array<float, 4>{});
  return {picture,
          {window[0], window[1], window[2]},
          size,
          {scale[0], scale[1], scale[2]},
          {bias[0], bias[1], bias[2]},
          at<float*>(out),
          mark.has_value(),
          {left, top, right, bottom}};
}

void crop_all(const std::vector<Crop>& crops) {
  for (const Crop& crop : crops) (crop.picture.warped ? cpu::crop_warped : cpu::crop)(crop);
}

void glance(const Picture& picture, std::array<int, 3> window, Address samples) {
  cpu::glance(picture, {window[0], window[1], window[2]}, at<float*>(samples));
}

void decode_all(const std::vector<Address>& maps, int cells, Address peaks) {
  for (size_t index = 0; index < maps.size(); ++index) {
    at<Peak*>(peaks)[index] = cpu::decode(at<const float*>(maps[index]), cells);
  }
}

std::vector<std::array<float, 5>> summits(Address address, int cells, float floor) {
  const float* maps = at<const float*>(address);
  std::vector<std::array<float, 5>> found;
  for (int cell = 0; cell < cells * cells; ++cell) {
    const float score = maps[kScore * cells * cells + cell];
    if (score >= floor && is_summit(maps, cells, cell)) {
      const Peak peak = read_peak(maps, cells, {score, cell});
      found.push_back({peak.confidence, peak.centre_x, peak.centre_y, peak.width, peak.height});
    }
  }
  return found;
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  py::enum_<Depth>(module, "Depth")
      .value("uint8", Depth::uint8)
      .value("uint16", Depth::uint16)
      .value("float32", Depth::float32)
      .value("scaled_uint8", Depth::scaled_uint8);
  py::class_<Picture>(module, "Picture")
      .def(py::init(&make_picture), "red"_a, "strides"_a, "width"_a, "height"_a, "depth"_a, "on_device"_a)
      .def_readonly("width", &Picture::width)
      .def_readonly("height", &Picture::height)
      .def_readonly("depth", &Picture::depth)
      .def_readonly("on_device", &Picture::on_device)
      .def_readwrite("black", &Picture::black)
      .def_readwrite("gain", &Picture::gain)
      .def("invert", &Picture::invert)
      .def("set_warp", &set_warp, "matrix"_a);
  py::class_<Crop>(module, "Crop")
      .def(py::init(&make_crop), "picture"_a, "window"_a, "size"_a, "scale"_a, "bias"_a, "out"_a, "mark"_a);

  module.attr("SURVEY_SAMPLES") = kSurveySamples;
  module.attr("GLANCE_SAMPLES") = kGlanceSamples;
  module.def("crop", &crop_all, "crops"_a, WithoutGil());
  module.def("decode", &decode_all, "maps"_a, "cells"_a, "peaks"_a, WithoutGil());
  module.def("summits", &summits, "maps"_a, "cells"_a, "floor"_a);
  module.def(
      "survey", [](const Picture& picture, Address samples) { cpu::survey(picture, at<float*>(samples)); }, "picture"_a,
      "samples"_a, WithoutGil());
  // Keeps the GIL: getting it back from another thread can take far longer than a glance.
  module.def("glance", &glance, "picture"_a, "window"_a, "samples"_a);
  module.def("staging_capacity", &staging_capacity, "crops"_a);
  module.def(
      "stage",
      [](const std::vector<Crop>& crops, Address host, Address device) {
        return stage(crops, at<uint8_t*>(host), at<const uint8_t*>(device));
      },
      "crops"_a, "host"_a, "device"_a, WithoutGil());

#ifdef MOETRACK_WITH_CUDA
  bind_cuda(module);
#endif
  module.attr("WITH_CUDA") = py::hasattr(module, "Graph");
}
