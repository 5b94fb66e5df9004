// The arithmetic of model/backbone.py's AsymmetricBackbone and of model/head.py. Tokens are rows throughout.
#include "network.h"

#include "matmul.h"

namespace moetrack::network {
namespace {

constexpr float kNormEpsilon = 1e-6f;
constexpr float kSigmoidMargin = 1e-4f;
constexpr int kFloatBytes = sizeof(float);

// Rows that `layer` is to read. Whatever computes them writes them in the layer's own precision.
class Operand {
 public:
  Operand(const Layer& layer, float* memory, int columns)
      : memory_(memory), columns_(columns), scales_(layer.input_scales), zero_point_(layer.zero_point) {}
  Operand(const Layer& layer, float* memory) : Operand(layer, memory, layer.inputs) {}

  int row_bytes() const { return scales_ ? columns_ : columns_ * kFloatBytes; }

  void write(int row, int column, Floats values) const {
    if (!scales_) return store(memory_ + row * columns_ + column, values);
    store(reinterpret_cast<uint8_t*>(memory_) + row * columns_ + column,
          nearest(clamp(values * load(scales_ + column) + zero_point_, 0, 255)));
  }

  void write_rows(const float* values, int rows) const {
    for (int row = 0; row < rows; ++row) {
      for (int k = 0; k < columns_; k += kLanes) write(row, k, load(values + row * columns_ + k));
    }
  }

 private:
  float* memory_;
  int columns_;
  const float* scales_;
  float zero_point_;
};

// Calls finish(row, column, outputs) for each vector of the layer's output.
template <typename Finish>
void apply(const Layer layer, const float* operand, int rows, Finish finish) {
  const int steps = layer.input_scales ? layer.inputs / 4 : layer.inputs, panels = layer.outputs / kPanel;
  const Matrix left{operand, 4 * steps, 4}, right{layer.weights, kLineBytes * steps, kLineBytes};
  if (layer.input_scales) {
    multiply<Ints>(left, rows, right, panels, steps, [=](int row, int column, Ints sums) {
      finish(row, column, as_floats(sums) * load(layer.output_scales + column) + load(layer.bias + column));
    });
  } else {
    multiply<Floats>(left, rows, right, panels, steps,
                     [=](int row, int column, Floats sums) { finish(row, column, sums + load(layer.bias + column)); });
  }
}

auto storing_in(float* out, int stride) {
  return [=](int row, int column, Floats values) { store(out + row * stride + column, values); };
}

auto adding_to(float* out, int stride) {
  return [=](int row, int column, Floats values) {
    store(out + row * stride + column, load(out + row * stride + column) + values);
  };
}

auto writing_to(Operand operand) {
  return [=](int row, int column, Floats values) { operand.write(row, column, values); };
}

template <typename Finish>
void normalise(const Norm norm, const float* tokens, int rows, int width, Finish finish) {
  for (int row = 0; row < rows; ++row, tokens += width) {
    Floats sums{}, squares{};
    for (int k = 0; k < width; k += kLanes) sums += load(tokens + k);
    const float mean = sum(sums) / width;
    for (int k = 0; k < width; k += kLanes) squares += (load(tokens + k) - mean) * (load(tokens + k) - mean);
    const float scale = 1 / __builtin_sqrtf(sum(squares) / width + kNormEpsilon);
    for (int k = 0; k < width; k += kLanes) {
      finish(row, k, (load(tokens + k) - mean) * scale * load(norm.gain + k) + load(norm.bias + k));
    }
  }
}

// A crop that has fewer cells than the part is the middle of one, and takes the middle positions.
void embed(const Part& part, const Scratch& scratch, const float* crop, int cells) {
  const Layer& layer = part.layers[0];
  const int size = cells * kPatch, width = layer.outputs, margin = (part.cells - cells) / 2;
  for (int token = 0; token < cells * cells; ++token) {
    const int y = token / cells, x = token % cells;
    for (int line = 0; line < layer.inputs / kPatch; ++line) {
      const float* pixels = crop + (line / kPatch * size + y * kPatch + line % kPatch) * size + x * kPatch;
      std::memcpy(scratch.operand + token * layer.inputs + line * kPatch, pixels, kPatch * kFloatBytes);
    }
    std::memcpy(scratch.tokens + token * width, part.positions + ((y + margin) * part.cells + x + margin) * width,
                width * kFloatBytes);
  }
  apply(layer, scratch.operand, cells * cells, adding_to(scratch.tokens, width));
}

// Writes each token's query, key and value side by side, in the first rows of `projected`.
void project(const Layer& qkv, const Scratch& scratch, int tokens) {
  normalise(qkv.norm, scratch.tokens, tokens, qkv.inputs, writing_to({qkv, scratch.operand}));
  apply(qkv, scratch.operand, tokens, storing_in(scratch.projected, qkv.outputs));
}

// Turns each column of scores into weights that are not yet normalised, and writes the reciprocal of their sum.
void softmax_columns(float* scores, int rows, int columns, float scale, float* reciprocals) {
  for (int column = 0; column < columns; column += kLanes) {
    Floats largest = load(scores + column), sums{};
    for (int row = 1; row < rows; ++row) largest = max(largest, load(scores + row * columns + column));
    for (int row = 0; row < rows; ++row) {
      const Floats weights = exp((load(scores + row * columns + column) - largest) * scale);
      store(scores + row * columns + column, weights);
      sums += weights;
    }
    store(reciprocals + column, 1 / sums);
  }
}

// Scores are [keys, queries], so that keys and values are read where they lie and no sum crosses a vector.
void attend(const Scratch& scratch, int tokens, int keys, int width, int heads, const Operand out) {
  const int head_width = width / heads, stride = 3 * width, columns = (tokens + kPanel - 1) / kPanel * kPanel;
  float* reciprocals = scratch.hidden;
  if (columns > tokens) std::memset(scratch.queries, 0, head_width * columns * kFloatBytes);
  for (int first = 0; first < width; first += head_width) {
    const float* head = scratch.projected + first;
    transpose(head, stride, tokens, head_width, scratch.queries, columns);
    multiply<Floats>({head + width, stride * kFloatBytes, kFloatBytes}, keys,
                     {scratch.queries, kLineBytes, columns * kFloatBytes}, columns / kPanel, head_width,
                     storing_in(scratch.scores, columns));
    softmax_columns(scratch.scores, keys, columns, 1 / __builtin_sqrtf(head_width), reciprocals);
    multiply<Floats>(
        {scratch.scores, kFloatBytes, columns * kFloatBytes}, tokens,
        {head + 2 * width, kLineBytes, stride * kFloatBytes}, head_width / kPanel, keys,
        [=](int row, int column, Floats sums) { out.write(row, first + column, sums * reciprocals[row]); });
  }
}

// All of a block that follows `project`.
void finish_block(const Layer* block, const Scratch& scratch, int tokens, int keys, int heads) {
  const Layer &proj = block[1], &fc1 = block[2], &fc2 = block[3];
  const int width = proj.outputs;
  attend(scratch, tokens, keys, width, heads, {proj, scratch.operand});
  apply(proj, scratch.operand, tokens, adding_to(scratch.tokens, width));
  normalise(fc1.norm, scratch.tokens, tokens, width, writing_to({fc1, scratch.operand}));
  const Operand hidden(fc2, scratch.hidden);
  apply(fc1, scratch.operand, tokens, [=](int row, int column, Floats x) { hidden.write(row, column, gelu(x)); });
  apply(fc2, scratch.hidden, tokens, adding_to(scratch.tokens, width));
}

void encode(const Part& part, const Scratch& scratch, const float* crop, float* encoding) {
  const int tokens = part.cells * part.cells, width = part.layers[0].outputs;
  embed(part, scratch, crop, part.cells);
  for (int first = 1; first < part.count; first += 4) {
    project(part.layers[first], scratch, tokens);
    for (int kind = 1; kind <= 2; ++kind) {
      for (int token = 0; token < tokens; ++token, encoding += width) {
        std::memcpy(encoding, scratch.projected + (3 * token + kind) * width, width * kFloatBytes);
      }
    }
    if (first + 1 < part.count) finish_block(part.layers + first, scratch, tokens, tokens, part.attention_heads);
  }
}

// Writes the templates' keys and values for that block to `out`, as `project` does the search's.
void append_templates(const Part& part, const float* templates, int block, float* out) {
  const int width = part.layers[0].outputs, depth = part.count / 4, tokens = part.template_tokens;
  for (int key = 0; key < part.slots * tokens; ++key) {
    for (int kind = 0; kind < 2; ++kind) {
      const int from = (((key / tokens * depth + block) * 2 + kind) * tokens + key % tokens) * width;
      for (int k = 0; k < width; k += kLanes) {
        store(out + (3 * key + 1 + kind) * width + k, load(templates + from + k) + load(part.slot_embed + from + k));
      }
    }
  }
}

void search(const Part& part, const Scratch& scratch, const float* templates, const float* crop, int cells,
            float* features) {
  const int tokens = cells * cells, keys = tokens + part.slots * part.template_tokens, width = part.layers[0].outputs;
  embed(part, scratch, crop, cells);
  for (int first = 1; first < part.count; first += 4) {
    project(part.layers[first], scratch, tokens);
    append_templates(part, templates, first / 4, scratch.projected + 3 * tokens * width);
    finish_block(part.layers + first, scratch, tokens, keys, part.attention_heads);
  }
  normalise(part.norm, scratch.tokens, tokens, width, storing_in(scratch.operand, width));
  transpose(scratch.operand, width, tokens, width, features, tokens);
}

// A padded 3x3 convolution and its ReLU, from `tokens` to `tokens`.
void convolve(const Layer& layer, const Scratch& scratch, int cells) {
  const Operand grid(layer, scratch.hidden, layer.inputs / kTaps);
  grid.write_rows(scratch.tokens, cells * cells);
  const int bytes = grid.row_bytes();
  char* out = reinterpret_cast<char*>(scratch.operand);
  for (int cell = 0; cell < cells * cells; ++cell) {
    for (int tap = 0; tap < kTaps; ++tap, out += bytes) {
      const int y = cell / cells + tap / 3 - 1, x = cell % cells + tap % 3 - 1;
      if (y < 0 || y >= cells || x < 0 || x >= cells) {
        std::memset(out, static_cast<int>(layer.zero_point), bytes);
      } else {
        std::memcpy(out, reinterpret_cast<const char*>(scratch.hidden) + (y * cells + x) * bytes, bytes);
      }
    }
  }
  const float step = layer.output_step;
  const auto keep = storing_in(scratch.tokens, layer.outputs);
  apply(layer, scratch.operand, cells * cells, [=](int row, int column, Floats x) {
    keep(row, column, step ? as_floats(nearest(clamp(x / step, 0, 255))) * step : max(Floats{}, x));
  });
}

void head(const Part& part, const Scratch& scratch, const float* features, const float* added, int cells, float* maps) {
  const int tokens = cells * cells, width = part.layers[0].inputs / kTaps;
  if (added) {
    for (int k = 0; k < tokens * width; k += kLanes) store(scratch.hidden + k, load(features + k) + load(added + k));
  }
  transpose(added ? scratch.hidden : features, tokens, width, tokens, scratch.tokens, width);
  for (int index = 0; index + 1 < part.count; ++index) convolve(part.layers[index], scratch, cells);
  apply(part.layers[part.count - 1], scratch.tokens, tokens, storing_in(scratch.hidden, kPanel));
  transpose(scratch.hidden, kPanel, tokens, 5, maps, tokens);
  constexpr int kBounded[] = {0, 3, 4};  // the planes of the score, the width and the height
  for (const int plane : kBounded) {
    for (float* value = maps + plane * tokens; value < maps + (plane + 1) * tokens; ++value) {
      const float sigmoid = 1 / (1 + __builtin_expf(-*value));
      *value = sigmoid < kSigmoidMargin ? kSigmoidMargin : sigmoid > 1 - kSigmoidMargin ? 1 - kSigmoidMargin : sigmoid;
    }
  }
}

}  // namespace

const Kernels MOETRACK_INSTRUCTION_SET{encode, search, head};

}  // namespace moetrack::network
