#include "cpu_gather.h"

#include <algorithm>
#include <cstring>
#include <utility>

// The stages are functions of plain values, because a store of bytes could alias any member.
namespace moetrack::cpu {
namespace {

template <typename Sample, typename Out>
void gather(const uint8_t* first, const int64_t* offsets, int count, Out* __restrict out) {
#pragma GCC unroll 8
  for (int k = 0; k < count; ++k) out[k] = *reinterpret_cast<const Sample*>(first + offsets[k]);
}

void gather_channels(const uint8_t* red, int64_t stride, const int64_t* offsets, int count, uint8_t* __restrict out) {
#pragma GCC unroll 4
  for (int k = 0; k < count; ++k) {
    const uint8_t* pixel = red + offsets[k];
    out[k] = pixel[0], out[count + k] = pixel[stride], out[2 * count + k] = pixel[2 * stride];
  }
}

void convert(YuvMatrix matrix, const uint8_t* yuv, int count, uint8_t* __restrict red, uint8_t* __restrict green,
             uint8_t* __restrict blue) {
  for (int k = 0; k < count; ++k) {
    const Colour colour = from_yuv(matrix, yuv[k], yuv[count + k], yuv[2 * count + k]);
    red[k] = colour.red, green[k] = colour.green, blue[k] = colour.blue;
  }
}

void undo_palette(const uint8_t* table, int count, int channel_step, uint8_t* levels) {
  for (int k = 0; k < count; ++k) {
    levels[k] = table[palette_index({levels[k], levels[channel_step + k], levels[2 * channel_step + k]})];
  }
}

template <typename Sample>
void scale(const Sample* samples, int count, float black, float gain, uint8_t* levels) {
  for (int k = 0; k < count; ++k) levels[k] = apply_gain(samples[k], black, gain);
}

void locate(const int* xs, const int* ys, int count, Chroma grid, ChromaPlane plane, int64_t* __restrict offsets) {
  for (int k = 0; k < count; ++k) offsets[k] = chroma_column(grid, xs[k]) * plane.pixel_stride;
  if (!ys) return;
  for (int k = 0; k < count; ++k) offsets[k] += chroma_row(grid, ys[k]) * plane.row_stride;
}

// Without `ys`, the offsets are within a row.
MOETRACK_VECTORISED void locate_all(const Picture& picture, const int* xs, const int* ys,
                                    std::array<std::vector<int64_t>, 3>& offsets) {
  const int count = offsets[0].size();
  locate(xs, ys, count, {}, {picture.red, picture.row_stride, picture.pixel_stride}, offsets[0].data());
  if (!picture.is_yuv) return;
  locate(xs, ys, count, picture.chroma, picture.chroma.u, offsets[1].data());
  locate(xs, ys, count, picture.chroma, picture.chroma.v, offsets[2].data());
}

MOETRACK_VECTORISED void read_deep(const Picture& picture, const uint8_t* first, const int64_t* offsets, int count,
                                   float* samples, uint8_t* levels) {
  (picture.depth == Depth::uint16 ? gather<uint16_t, float> : gather<float, float>)(first, offsets, count, samples);
  scale(samples, count, picture.black, picture.gain, levels);
}

// All that follows the gathers of an 8-bit picture.
MOETRACK_VECTORISED void develop(const Picture& picture, const uint8_t* yuv, int count, bool is_grey, int channels,
                                 uint8_t* levels) {
  if (picture.is_yuv) convert(picture.chroma.matrix, yuv, count, levels, levels + count, levels + 2 * count);
  if (picture.palette) undo_palette(picture.palette, count, is_grey ? 0 : count, levels);
  if (picture.depth != Depth::uint8) scale(levels, channels * count, picture.black, picture.gain, levels);
}

// The pixel under each of a grid's points along one axis of a picture that is not warped, times `stride`.
template <typename Offset>
std::vector<Offset> grid_offsets(float start, float length, int count, int pixels, Offset stride) {
  std::vector<Offset> found(count);
  for (int k = 0; k < count; ++k) found[k] = nearest_pixel(cell_centre(start, length, count, k), pixels) * stride;
  return found;
}

MOETRACK_VECTORISED void locate_row(const Picture picture, const Grid grid, int y, int* __restrict xs,
                                    int* __restrict ys) {
  for (int x = 0; x < grid.taps * grid.columns; ++x) {
    xs[x] = grid_pixel(picture, grid, Axis::horizontal, x, y), ys[x] = grid_pixel(picture, grid, Axis::vertical, x, y);
  }
}

enum class Kind { grey, colour, yuv };

// Nothing can alias these copies, and with the constants the compiler drops every branch from the loop.
template <Depth kDepth, Kind kKind, int kTaps>
[[gnu::flatten]] void sample_as(Picture picture, Grid grid, float* __restrict samples) {
  picture.depth = kDepth, picture.is_yuv = kKind == Kind::yuv, grid.taps = kTaps;
  if ((kKind == Kind::colour) != (picture.channel_stride != 0)) __builtin_unreachable();
  if (picture.warped || picture.palette || (grid.is_clean && picture.overlay.cells)) {
    const int count = kTaps * grid.columns;
    std::vector<int> xs(kTaps * count), ys(kTaps * count);
    const auto read = [&](int x, int tap) {
      return brightness(picture, grid, xs[tap * count + x], ys[tap * count + x]);
    };
    for (int y = 0; y < grid.rows; ++y) {
      for (int tap = 0; tap < kTaps; ++tap)
        locate_row(picture, grid, kTaps * y + tap, &xs[tap * count], &ys[tap * count]);
      for (int x = 0; x < grid.columns; ++x) *samples++ = cell_mean(grid, x, 0, read);
    }
    return;
  }
  const auto columns = grid_offsets(grid.left, grid.width, kTaps * grid.columns, picture.width, picture.pixel_stride);
  const auto rows = grid_offsets(grid.top, grid.height, kTaps * grid.rows, picture.height, picture.row_stride);
  const auto read = [&](int x, int y) { return plain_brightness(picture, picture.red + rows[y] + columns[x]); };
  for (int y = 0; y < grid.rows; ++y) {
    // The rows lie too far apart for the processor to foresee, and waiting for them takes most of the time.
    const uint8_t* ahead = picture.red + rows[kTaps * std::min(y + 2, grid.rows - 1)];
    for (int x = 0; x < grid.columns; ++x) {
      __builtin_prefetch(ahead + columns[kTaps * x]);
      *samples++ = cell_mean(grid, x, y, read);
    }
  }
}

template <Depth kDepth, Kind kKind>
void sample_kind(const Picture& picture, const Grid& grid, float* samples) {
  (grid.taps == 1 ? sample_as<kDepth, kKind, 1> : sample_as<kDepth, kKind, 2>)(picture, grid, samples);
}

template <Depth kDepth>
void sample_depth(const Picture& picture, const Grid& grid, float* samples) {
  (picture.channel_stride ? sample_kind<kDepth, Kind::colour> : sample_kind<kDepth, Kind::grey>)(picture, grid,
                                                                                                 samples);
}

MOETRACK_VECTORISED void interleave(const uint8_t* red, const uint8_t* green, const uint8_t* blue, int count,
                                    uint8_t* __restrict out) {
  for (int k = 0; k < count; ++k) out[3 * k] = blue[k], out[3 * k + 1] = green[k], out[3 * k + 2] = red[k];
}

}  // namespace

PixelReader::PixelReader(const Picture& picture, int count)
    : picture_(picture), count_(count), is_grey_(picture.channel_stride == 0 && !picture.is_yuv), levels_(3 * count) {
  for (int plane = 0; plane < (picture.is_yuv ? 3 : 1); ++plane) offsets_[plane].resize(count);
  if (picture.is_yuv) yuv_.resize(3 * count);
  if (bytes_per_sample(picture.depth) > 1) deep_.resize(count);
}

void PixelReader::set_columns(const int* xs) {
  locate_all(picture_, xs, nullptr, offsets_);
  chroma_row_ = -1, consecutive_ = true;
  for (int k = 1; k < count_ && consecutive_; ++k) consecutive_ = offsets_[0][k] == offsets_[0][0] + k;
}

void PixelReader::read_row(int y) {
  const Chroma& chroma = picture_.chroma;
  const int row = chroma_row(chroma, y);
  read(y * picture_.row_stride, row * chroma.u.row_stride, row * chroma.v.row_stride,
       std::exchange(chroma_row_, row) == row);
}

void PixelReader::read_points(int* xs, int* ys) {
  if (picture_.overlay.cells) {
    for (int k = 0; k < count_; ++k) avoid_overlay(picture_, xs[k], ys[k]);
  }
  locate_all(picture_, xs, ys, offsets_);
  consecutive_ = false;
  read(0, 0, 0, false);
}

void PixelReader::read(int64_t row, int64_t u_row, int64_t v_row, bool has_chroma) {
  const uint8_t* first = picture_.red + row;
  const int64_t* offsets = offsets_[0].data();
  if (!deep_.empty()) {
    for (int channel = 0; channel < channels(); ++channel) {
      const uint8_t* samples = first + channel * picture_.channel_stride;
      read_deep(picture_, samples, offsets, count_, deep_.data(), &levels_[channel * count_]);
    }
    return;
  }
  uint8_t* plane = picture_.is_yuv ? yuv_.data() : levels_.data();
  if (picture_.channel_stride != 0) {
    gather_channels(first, picture_.channel_stride, offsets, count_, plane);
  } else if (consecutive_) {
    std::memcpy(plane, first + offsets[0], count_);
  } else {
    gather<uint8_t>(first, offsets, count_, plane);
  }
  if (picture_.is_yuv && !has_chroma) {
    gather<uint8_t>(picture_.chroma.u.first + u_row, offsets_[1].data(), count_, plane + count_);
    gather<uint8_t>(picture_.chroma.v.first + v_row, offsets_[2].data(), count_, plane + 2 * count_);
  }
  develop(picture_, yuv_.data(), count_, is_grey_, channels(), levels_.data());
}

void sample(const Picture& picture, const Grid& grid, float* samples) {
  if (picture.is_yuv) return sample_kind<Depth::uint8, Kind::yuv>(picture, grid, samples);
  if (picture.depth == Depth::uint16) return sample_depth<Depth::uint16>(picture, grid, samples);
  if (picture.depth == Depth::float32) return sample_depth<Depth::float32>(picture, grid, samples);
  sample_depth<Depth::uint8>(picture, grid, samples);
}

void sample_colours(const Picture& picture, const Grid& grid, uint8_t* colours) {
  Picture shown = picture;
  shown.depth = Depth::uint8, shown.palette = nullptr;
  PixelReader reader(shown, grid.columns);
  reader.set_columns(grid_offsets(grid.left, grid.width, grid.columns, picture.width, 1).data());
  const int step = reader.channels() / 3;
  for (const int y : grid_offsets(grid.top, grid.height, grid.rows, picture.height, 1)) {
    reader.read_row(y);
    interleave(reader.levels(0), reader.levels(step), reader.levels(2 * step), grid.columns, colours);
    colours += 3 * grid.columns;
  }
}

}  // namespace moetrack::cpu
