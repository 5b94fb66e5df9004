// moetrack.runtime._native, typed in runtime/_native.pyi. It trusts its addresses: runtime/pictures.py checks them.
#include "bindings.h"

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <optional>
#include <tuple>

#include "cpu.h"
#include "cpu_gather.h"
#include "nearest.h"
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

using PlaneArguments = std::tuple<Address, int64_t, int64_t>;

void set_chroma(Picture& picture, PlaneArguments u, PlaneArguments v, std::array<int, 2> shifts,
                std::array<int, 2> phases, std::array<int, 6> matrix) {
  const auto plane = [](const PlaneArguments& arguments) {
    const auto [first, row_stride, pixel_stride] = arguments;
    return ChromaPlane{at<const uint8_t*>(first), row_stride, pixel_stride};
  };
  const auto [black, luma, red_v, green_u, green_v, blue_u] = matrix;
  picture.is_yuv = true;
  picture.chroma = {
      plane(u), plane(v), shifts[0], shifts[1], phases[0], phases[1], {black, luma, red_v, green_u, green_v, blue_u}};
}

void set_palette(Picture& picture, Address table) {
  if (bytes_per_sample(picture.depth) > 1) throw py::value_error("only an 8-bit picture can have a palette");
  picture.palette = at<const uint8_t*>(table);
}

void set_overlay(Picture& picture, Address cells, int columns, int shift, std::array<int, 4> edges) {
  picture.overlay = {at<const uint8_t*>(cells), columns, shift, edges[0], edges[1], edges[2], edges[3]};
}

// Has `patch`, a copy of the pixels of `whole` from `left` and `top` on, read as `whole` is and in its coordinates.
void stand_in_for(Picture& patch, const Picture& whole, int left, int top) {
  patch.depth = whole.depth, patch.black = whole.black, patch.gain = whole.gain, patch.palette = whole.palette;
  patch.warped = true;
  std::copy_n(&whole.warp[0][0], 3, patch.warp[0]);
  std::copy_n(&whole.warp[1][0], 3, patch.warp[1]);
  patch.warp[0][2] -= left, patch.warp[1][2] -= top;
}

Picture transformed(const Picture& picture, std::array<std::array<double, 3>, 2> first) {
  Picture copy = picture;
  copy.warped = true;
  for (int row = 0; row < 2; ++row) {
    const float* then = picture.warp[row];
    for (int k = 0; k < 3; ++k) copy.warp[row][k] = then[0] * first[0][k] + then[1] * first[1][k] + (k == 2) * then[2];
  }
  return copy;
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
          {left, top, right, bottom},
          nullptr,
          0,
          {}};
}

// On CUDA, `size` by `size` threads share the copy.
Crop make_copy(Address source, int floats, int size, Address out) {
  Crop crop{};
  crop.finished = at<const float*>(source), crop.finished_floats = floats, crop.size = size, crop.out = at<float*>(out);
  return crop;
}

Grid make_grid(std::array<float, 4> region, int columns, int rows, bool supersampled, float invalid, bool clean) {
  if (columns < 1 || rows < 1) throw py::value_error("a grid needs at least one column and one row");
  return {region[0], region[1], region[2], region[3], columns, rows, supersampled ? 2 : 1, invalid, clean};
}

void crop_all(const std::vector<Crop>& crops) {
  for (const Crop& crop : crops) cpu::crop(crop);
}

py::array_t<float> sample(const Picture& picture, const Grid& grid) {
  py::array_t<float> samples({grid.rows, grid.columns});
  cpu::sample(picture, grid, samples.mutable_data());
  return samples;
}

py::array_t<uint8_t> sample_colours(const Picture& picture, const Grid& grid) {
  py::array_t<uint8_t> colours({grid.rows, grid.columns, 3});
  uint8_t* out = colours.mutable_data();
  // Only a whole frame takes long enough to be worth the wait for the GIL afterwards.
  std::optional<py::gil_scoped_release> released;
  if (colours.size() > 1 << 19) released.emplace();
  cpu::sample_colours(picture, grid, out);
  released.reset();
  return colours;
}

py::tuple nearest(const py::array_t<float, py::array::f_style | py::array::forcecast>& points,
                  const py::array_t<float, py::array::c_style | py::array::forcecast>& entries) {
  if (points.shape(1) != 3 || entries.shape(1) != 3) throw py::value_error("points and entries must be rows of three");
  py::array_t<int> indices(points.shape(0));
  py::array_t<float> distances(points.shape(0));
  cpu::nearest(points.data(), points.shape(0), entries.data(), entries.shape(0), indices.mutable_data(),
               distances.mutable_data());
  return py::make_tuple(indices, distances);
}

// For each response its peak and then its maxima, as tuples.
py::list as_lists(const Response* responses, size_t count) {
  const auto as_tuple = [](const Peak& peak) {
    return py::make_tuple(peak.confidence, peak.centre_x, peak.centre_y, peak.width, peak.height);
  };
  py::list lists(count);
  for (size_t index = 0; index < count; ++index) {
    const Response& response = responses[index];
    py::list peaks(1 + response.count);
    peaks[0] = as_tuple(response.peak);
    for (int rank = 0; rank < response.count; ++rank) peaks[1 + rank] = as_tuple(response.maxima[rank]);
    lists[index] = peaks;
  }
  return lists;
}

py::list decode_all(const std::vector<Address>& maps, int cells) {
  std::vector<Response> responses(maps.size());
  for (size_t index = 0; index < maps.size(); ++index) {
    cpu::decode(at<const float*>(maps[index]), cells, responses[index]);
  }
  return as_lists(responses.data(), responses.size());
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
      .def("copy", [](const Picture& picture) { return picture; })
      .def("invert", &Picture::invert)
      .def_property_readonly("is_grey",
                             [](const Picture& picture) { return !picture.channel_stride && !picture.is_yuv; })
      .def_property_readonly("warp",
                             [](const Picture& picture) {
                               const auto& [x, y] = picture.warp;
                               return std::array<std::array<float, 3>, 2>{{{x[0], x[1], x[2]}, {y[0], y[1], y[2]}}};
                             })
      .def("set_chroma", &set_chroma, "u"_a, "v"_a, "shifts"_a, "phases"_a, "matrix"_a)
      .def("set_palette", &set_palette, "table"_a)
      .def("set_overlay", &set_overlay, "cells"_a, "columns"_a, "shift"_a, "edges"_a)
      .def("stand_in_for", &stand_in_for, "whole"_a, "left"_a, "top"_a)
      .def("transformed", &transformed, "matrix"_a)
      .def("set_warp", &set_warp, "matrix"_a);
  py::class_<Crop>(module, "Crop")
      .def(py::init(&make_crop), "picture"_a, "window"_a, "size"_a, "scale"_a, "bias"_a, "out"_a, "mark"_a)
      .def(py::init([] { return Crop{}; }))
      .def(
          "mask",
          [](Crop& crop, float left, float top, float right, float bottom) {
            crop.masked = {left, top, right, bottom};
          },
          "left"_a, "top"_a, "right"_a, "bottom"_a)
      .def_static("copy", &make_copy, "source"_a, "floats"_a, "size"_a, "out"_a);
  py::class_<Grid>(module, "Grid")
      .def(py::init(&make_grid), "region"_a, "columns"_a, "rows"_a, "supersampled"_a, "invalid"_a, "clean"_a = false);

  module.attr("PALETTE_BITS") = kPaletteBits;
  module.attr("MAX_OVERLAY_STEP") = Overlay::kMaxStep;
  module.attr("RESPONSE_BYTES") = sizeof(Response);
  module.def("crop", &crop_all, "crops"_a, WithoutGil());
  // These keep the GIL: getting it back from another thread can take far longer than they do.
  module.def("sample", &sample, "picture"_a, "grid"_a);
  module.def("sample_colours", &sample_colours, "picture"_a, "grid"_a);
  module.def("nearest", &nearest, "points"_a, "entries"_a);
  module.def("decode", &decode_all, "maps"_a, "cells"_a);
  bind_matching(module);
  module.def(
      "read_responses", [](Address responses, size_t count) { return as_lists(at<const Response*>(responses), count); },
      "responses"_a, "count"_a);
  module.def("staging_capacity", py::overload_cast<const std::vector<Crop>&>(&staging_capacity), "crops"_a);
  module.def("staging_capacity", py::overload_cast<size_t, size_t, int>(&staging_capacity), "count"_a,
             "from_pictures"_a, "size"_a);
  module.def(
      "stage",
      [](const std::vector<Crop>& crops, Address host, Address device) {
        return stage(crops, at<uint8_t*>(host), at<const uint8_t*>(device));
      },
      "crops"_a, "host"_a, "device"_a, WithoutGil());

  bind_stream(module);
  bind_network(module);
#ifdef MOETRACK_WITH_CUDA
  bind_cuda(module);
#endif
  module.attr("WITH_CUDA") = py::hasattr(module, "Graph");
}
