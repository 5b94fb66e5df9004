// Packs a network's weights for network.cpp. runtime/backends/native.py has checked their shapes.
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bindings.h"
#include "network.h"
#include "thread_pool.h"

namespace py = pybind11;
using namespace pybind11::literals;

namespace moetrack {
namespace {

using namespace network;

template <typename Value>
using Array = py::array_t<Value, py::array::c_style | py::array::forcecast>;
using Rows = std::vector<Address>;
using NormArrays = std::optional<std::pair<Array<float>, Array<float>>>;

// Those that this processor has, the fastest first.
std::vector<std::pair<std::string, const Kernels*>> available_kernels() {
  std::vector<std::pair<std::string, const Kernels*>> found;
#ifdef MOETRACK_WITH_NETWORK
  if (__builtin_cpu_supports("avx512vnni")) found.emplace_back("AVX-512 VNNI", &avx512_vnni);
  if (__builtin_cpu_supports("avxvnni")) found.emplace_back("AVX-VNNI", &avx_vnni);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) found.emplace_back("AVX2", &avx2);
#endif
  return found;
}

int whole_panels(int count) { return (count + kPanel - 1) / kPanel * kPanel; }

// Owns one part's weights and scratch memory, so only one thread may run it at a time.
class PackedPart {
 public:
  PackedPart(const std::string& instruction_set, int attention_heads, int cells) {
    for (const auto& [name, kernels] : available_kernels()) {
      if (name == instruction_set) kernels_ = kernels;
    }
    if (!kernels_) throw py::value_error("this processor lacks " + instruction_set);
    part_.attention_heads = attention_heads, part_.cells = cells;
  }

  // `weights` are [inputs, outputs].
  void add_float32(const Array<float>& weights, const Array<float>& bias, const NormArrays& norm) {
    add(weights, bias, norm);
  }

  void add_int8(const Array<int8_t>& weights, const Array<float>& bias, const NormArrays& norm,
                const Array<float>& input_scales, int zero_point, const Array<float>& output_scales,
                float output_step) {
    Layer& layer = add(weights, bias, norm);
    layer.input_scales = keep(input_scales), layer.output_scales = keep(output_scales);
    layer.zero_point = zero_point, layer.output_step = output_step;
  }

  void set_positions(const Array<float>& positions) { part_.positions = keep(positions); }

  void set_backbone(const Array<float>& slot_embed, const NormArrays& norm) {
    part_.slots = slot_embed.shape(0), part_.template_tokens = slot_embed.shape(2);
    part_.slot_embed = keep(slot_embed), part_.norm = keep(norm);
  }

  void encode(ThreadPool& pool, const Rows& crops, const Rows& encodings) {
    reserve_scratch(pool.threads());
    pool.run(crops.size(), [&](int row, int thread) {
      kernels_->encode(part_, scratch_[thread], at<const float*>(crops[row]), at<float*>(encodings[row]));
    });
  }

  void search(ThreadPool& pool, const Rows& templates, const Rows& crops, int cells, const Rows& features) {
    reserve_scratch(pool.threads());
    pool.run(crops.size(), [&](int row, int thread) {
      kernels_->search(part_, scratch_[thread], at<const float*>(templates[row]), at<const float*>(crops[row]), cells,
                       at<float*>(features[row]));
    });
  }

  // `added` is empty unless the expert has two modalities.
  void head(const Rows& features, const Rows& added, int cells, const Rows& maps) {
    reserve_scratch(1);
    for (size_t row = 0; row < maps.size(); ++row) {
      kernels_->head(part_, scratch_[0], at<const float*>(features[row]),
                     added.empty() ? nullptr : at<const float*>(added[row]), cells, at<float*>(maps[row]));
    }
  }

 private:
  struct alignas(kLineBytes) Line {
    char bytes[kLineBytes];
  };

  // Uninitialised, so that scratch memory which is never used is never resident.
  template <typename Value>
  Value* allocate(size_t count) {
    memory_.emplace_back(new Line[(count * sizeof(Value) + kLineBytes - 1) / kLineBytes]);
    return reinterpret_cast<Value*>(memory_.back().get());
  }

  const float* keep(const Array<float>& values) {
    float* kept = allocate<float>(values.size());
    std::fill(std::copy_n(values.data(), values.size(), kept), kept + whole_panels(values.size()), 0);
    return kept;
  }

  Norm keep(const NormArrays& norm) { return norm ? Norm{keep(norm->first), keep(norm->second)} : Norm{}; }

  template <typename Value>
  Layer& add(const Array<Value>& weights, const Array<float>& bias, const NormArrays& norm) {
    constexpr int kStep = 4 / sizeof(Value);
    const int inputs = weights.shape(0), outputs = weights.shape(1);
    const Value* given = weights.data();
    Value* out = allocate<Value>(inputs * whole_panels(outputs));
    layers_.push_back({inputs, whole_panels(outputs), out, keep(bias), keep(norm), nullptr, nullptr, 0, 0});
    for (int panel = 0; panel < outputs; panel += kPanel) {
      for (int input = 0; input < inputs; input += kStep) {
        for (int output = panel; output < panel + kPanel; ++output) {
          for (int k = 0; k < kStep; ++k) *out++ = output < outputs ? given[(input + k) * outputs + output] : 0;
        }
      }
    }
    part_.layers = layers_.data(), part_.count = layers_.size();
    return layers_.back();
  }

  void reserve_scratch(size_t count) {
    while (scratch_.size() < count) {
      const size_t rows = whole_panels(part_.cells * part_.cells + part_.slots * part_.template_tokens);
      int columns = rows;
      for (const Layer& layer : layers_) columns = std::max({columns, layer.inputs, layer.outputs});
      const auto buffer = [&] { return allocate<float>(rows * columns); };
      scratch_.push_back({buffer(), buffer(), buffer(), buffer(), buffer(), buffer()});
    }
  }

  const Kernels* kernels_ = nullptr;
  Part part_{};
  std::vector<Scratch> scratch_;  // one for each thread
  std::vector<Layer> layers_;
  std::vector<std::unique_ptr<Line[]>> memory_;
};

}  // namespace

void bind_network(py::module_& module) {
  module.def("instruction_sets", [] {
    std::vector<std::string> names;
    for (const auto& [name, kernels] : available_kernels()) names.push_back(name);
    return names;
  });
  py::class_<ThreadPool>(module, "ThreadPool").def(py::init<size_t>(), "threads"_a);
  py::class_<PackedPart>(module, "PackedPart")
      .def(py::init<const std::string&, int, int>(), "instruction_set"_a, "attention_heads"_a, "cells"_a)
      .def("add_float32", &PackedPart::add_float32, "weights"_a, "bias"_a, "norm"_a)
      .def("add_int8", &PackedPart::add_int8, "weights"_a, "bias"_a, "norm"_a, "input_scales"_a, "zero_point"_a,
           "output_scales"_a, "output_step"_a)
      .def("set_positions", &PackedPart::set_positions, "positions"_a)
      .def("set_backbone", &PackedPart::set_backbone, "slot_embed"_a, "norm"_a)
      .def("encode", &PackedPart::encode, "pool"_a, "crops"_a, "encodings"_a, WithoutGil())
      .def("search", &PackedPart::search, "pool"_a, "templates"_a, "crops"_a, "cells"_a, "features"_a, WithoutGil())
      // A head is over sooner than a helper can be woken, or the GIL be got back from another thread.
      .def("head", &PackedPart::head, "features"_a, "added"_a, "cells"_a, "maps"_a);
}

}  // namespace moetrack
