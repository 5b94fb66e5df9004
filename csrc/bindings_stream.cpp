// What runtime/stream does in the course of a frame. These keep the GIL, since each takes microseconds.
#include <pybind11/complex.h>

#include "bindings.h"
#include "optical_flow.h"
#include "picture.h"
#include "strokes.h"

namespace py = pybind11;
using namespace pybind11::literals;

namespace moetrack {
namespace {

std::pair<cpu::Thumbnail, cpu::Thumbnail> thumbnails(const Dense<uint8_t>& before, const Dense<uint8_t>& after,
                                                     int min_side) {
  const int height = before.shape(0), width = before.shape(1);
  if (after.shape(0) != height || after.shape(1) != width || std::min(width, height) < min_side ||
      before.size() > 256 * 256) {
    throw py::value_error("the thumbnails differ in size, or are too small or too large");
  }
  return {{before.data(), width, height}, {after.data(), width, height}};
}

py::tuple to_levels(const Dense<float>& samples, float black, float gain) {
  Dense<uint8_t> levels({samples.shape(0), samples.shape(1)});
  const uint64_t hash = cpu::to_levels(samples.data(), levels.size(), black, gain, levels.mutable_data());
  return py::make_tuple(levels, hash);
}

py::tuple compare(const Dense<uint8_t>& before, const Dense<uint8_t>& after) {
  const auto [first, second] = thumbnails(before, after, 1);
  const auto [old_mean, new_mean, deviation, correlation, mean_change, largest_change] = cpu::compare(first, second);
  return py::make_tuple(old_mean, new_mean, deviation, correlation, mean_change, largest_change);
}

Dense<cpu::Point> optical_flow(const Dense<uint8_t>& before, const Dense<uint8_t>& after,
                               const Dense<cpu::Point>& points, float min_texture) {
  const auto [first, second] = thumbnails(before, after, 8);
  Dense<cpu::Point> moved(points.size());
  cpu::optical_flow(first, second, points.data(), points.size(), min_texture, moved.mutable_data());
  return moved;
}

py::tuple fit_similarity(const Dense<cpu::Point>& points, const Dense<cpu::Point>& moved, float tolerance) {
  if (points.size() != moved.size()) throw py::value_error("there must be as many points after as before");
  const cpu::SimilarityFit fit = cpu::fit_similarity(points.data(), moved.data(), points.size(), tolerance);
  return py::make_tuple(fit.inliers, fit.linear, fit.shift, fit.centre, fit.shear);
}

// The mean of a table's entries for some colours, which are B, G, R.
double mean_entry(const Dense<uint8_t>& colours, const Dense<uint8_t>& table) {
  if (!colours.size() || colours.size() % 3 || table.size() != 1 << 3 * kPaletteBits) {
    throw py::value_error("the colours have not three channels, or the table is not a palette's");
  }
  int64_t sum = 0;
  for (const uint8_t *colour = colours.data(), *end = colour + colours.size(); colour < end; colour += 3) {
    sum += table.data()[palette_index({colour[2], colour[1], colour[0]})];
  }
  return 3. * sum / colours.size();
}

cpu::Patch patch_of(const Dense<uint8_t>& colours, const py::array& like) {
  if (!colours.size() || colours.shape(2) != 3 || colours.shape(0) != like.shape(0) ||
      colours.shape(1) != like.shape(1)) {
    throw py::value_error("the patches differ in size, are empty, or have not three channels");
  }
  return {colours.data(), static_cast<int>(colours.shape(1)), static_cast<int>(colours.shape(0))};
}

Dense<uint8_t> find_matches(const Dense<uint8_t>& patch, const Dense<uint8_t>& other, int tolerance) {
  Dense<uint8_t> mask({patch.shape(0), patch.shape(1)});
  cpu::find_matches(patch_of(patch, mask), patch_of(other, mask), tolerance, mask.mutable_data());
  return mask;
}

Dense<uint8_t> find_strokes(const Dense<uint8_t>& patch, int contrast) {
  Dense<uint8_t> mask({patch.shape(0), patch.shape(1)});
  cpu::find_strokes(patch_of(patch, mask), contrast, mask.mutable_data());
  return mask;
}

Dense<uint8_t> find_mirrored(const Dense<uint8_t>& patch, const Dense<uint8_t>& among, int tolerance) {
  Dense<uint8_t> mask({among.shape(0), among.shape(1)}, among.data());
  cpu::keep_mirrored(patch_of(patch, mask), tolerance, mask.mutable_data());
  return mask;
}

}  // namespace

void bind_stream(py::module_& module) {
  // NumPy's own ways to an array's address take longer than all else that describes a picture.
  module.def("address_of", [](const py::array& array) { return reinterpret_cast<Address>(array.data()); }, "array"_a);
  module.def("to_levels", &to_levels, "samples"_a, "black"_a, "gain"_a);
  module.def("compare", &compare, "before"_a, "after"_a);
  module.def("optical_flow", &optical_flow, "before"_a, "after"_a, "points"_a, "min_texture"_a);
  module.def("fit_similarity", &fit_similarity, "points"_a, "moved"_a, "tolerance"_a);
  module.def("mean_entry", &mean_entry, "colours"_a, "table"_a);
  module.def("find_matches", &find_matches, "patch"_a, "other"_a, "tolerance"_a);
  module.def("find_strokes", &find_strokes, "patch"_a, "contrast"_a);
  module.def("find_mirrored", &find_mirrored, "patch"_a, "among"_a, "tolerance"_a);
}

}  // namespace moetrack
