// A small network on one x86-64 core: a transformer with encoded templates, and heads that have one tower.
// Between products as small as these, a general runtime spends more on its other operators than on the products.
#pragma once

namespace moetrack::network {

// Weights are packed in panels of this many outputs. One step down a panel, which is one float32 input or four INT8
// ones, is then a cache line.
constexpr int kPanel = 16;
constexpr int kLineBytes = 64;
constexpr int kPatch = 16;
constexpr int kTaps = 9;

struct Norm {
  const float *gain, *bias;
};

// A linear layer, or a convolution whose inputs are ordered by tap and then by channel.
struct Layer {
  int inputs, outputs;
  const void* weights;  // [outputs / kPanel, steps, kLineBytes]
  const float* bias;
  Norm norm;  // of the input, if it has one

  // In INT8, output = sum(weight * byte) * output_scale + bias, where byte = round(input * input_scale + zero_point).
  const float *input_scales, *output_scales;  // null in float32
  float zero_point;
  float output_step;  // if not 0, the output is rounded to a byte of these steps
};

struct Part {
  const Layer* layers;  // the patch embedding and then four for each block, or a head's convolutions
  int count;
  int attention_heads;
  int cells;               // along a side of `positions`
  const float* positions;  // [cells, cells, width]

  // The rest is only the backbone's.
  int slots, template_tokens;
  const float* slot_embed;  // [slots, 2 * depth, template_tokens, width]
  Norm norm;
};

// Each has room for a row for every key, and a column for every input or output of a layer, or for every key.
struct Scratch {
  float *tokens, *operand, *hidden, *projected, *queries, *scores;
};

// These compute one row of a batch. Shapes are those of the parts in runtime/backends/interface.py.
struct Kernels {
  void (*encode)(const Part& part, const Scratch& scratch, const float* crop, float* encoding);
  void (*search)(const Part& part, const Scratch& scratch, const float* templates, const float* crop, int cells,
                 float* features);
  void (*head)(const Part& part, const Scratch& scratch, const float* features, const float* added, int cells,
               float* maps);
};

// network.cpp is compiled once for each.
extern const Kernels avx2, avx_vnni, avx512_vnni;

}  // namespace moetrack::network
