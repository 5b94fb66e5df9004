#include "optical_flow.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <random>
#include <vector>

#include "cpu_gather.h"

// Rows are passed only between functions that are inlined into one another.
#pragma GCC diagnostic ignored "-Wpsabi"

namespace moetrack::cpu {
namespace {

constexpr int kWindow = 8, kBorder = 6, kMaxLevels = 4, kMaxSteps = 8, kTrials = 96;
// In pixels of a level. A coarse one need only bring the next within reach.
constexpr float kFineStep = 0.03f, kCoarseStep = 0.2f;
// The share of a window's variance that may be left in its difference from where it went.
constexpr float kMaxUnexplained = 0.8f;

using Row = float __attribute__((vector_size(kWindow * sizeof(float))));

Row load(const float* first) {
  Row row;
  std::memcpy(&row, first, sizeof row);
  return row;
}

float sum(const Row& row) { return ((row[0] + row[4]) + (row[2] + row[6])) + ((row[1] + row[5]) + (row[3] + row[7])); }

// One level of a pyramid, with a border that repeats its edge.
struct Level {
  float* memory;
  int width, height;

  int stride() const { return width + 2 * kBorder; }
  int size() const { return stride() * (height + 2 * kBorder); }
  float* at(int x, int y) const { return memory + (y + kBorder) * stride() + x + kBorder; }

  void fill_border() const {
    for (int y = 0; y < height; ++y) {
      std::fill_n(at(-kBorder, y), kBorder, *at(0, y));
      std::fill_n(at(width, y), kBorder, *at(width - 1, y));
    }
    for (int y = 0; y < kBorder; ++y) {
      std::copy_n(at(-kBorder, 0), stride(), at(-kBorder, -1 - y));
      std::copy_n(at(-kBorder, height - 1), stride(), at(-kBorder, height + y));
    }
  }
};

// The filter 1, 3, 3, 1 keeps the corner of the picture where it is.
void halve(const Level fine, const Level coarse, float* __restrict blended) {
  const int stride = fine.stride();
  for (int y = 0; y < coarse.height; ++y) {
    const float* top = fine.at(-1, 2 * y - 1);
    for (int x = 0; x < fine.width + 2; ++x) {
      blended[x] = top[x] + top[3 * stride + x] + 3 * (top[stride + x] + top[2 * stride + x]);
    }
    float* out = coarse.at(0, y);
    for (int x = 0; x < coarse.width; ++x) {
      out[x] = (blended[2 * x] + blended[2 * x + 3] + 3 * (blended[2 * x + 1] + blended[2 * x + 2])) * (1.f / 64);
    }
  }
}

class Pyramid {
 public:
  explicit Pyramid(const Thumbnail& picture) {
    int floats = 0;
    do {
      levels[count] = {nullptr, picture.width >> count, picture.height >> count};
      floats += levels[count++].size();
    } while (count < kMaxLevels && std::min(picture.width, picture.height) >> count >= kWindow);
    memory_.reset(new float[floats + picture.width + 2]);

    levels[0].memory = memory_.get();
    for (int y = 0; y < picture.height; ++y) {
      std::copy_n(picture.levels + y * picture.width, picture.width, levels[0].at(0, y));
    }
    levels[0].fill_border();
    for (int k = 1; k < count; ++k) {
      levels[k].memory = levels[k - 1].memory + levels[k - 1].size();
      halve(levels[k - 1], levels[k], &memory_[floats]);
      levels[k].fill_border();
    }
  }

  Level levels[kMaxLevels];
  int count = 0;

 private:
  std::unique_ptr<float[]> memory_;
};

// Of a window, times its pixels.
float variance(const Row (&rows)[kWindow]) {
  Row sums{}, squares{};
  for (const Row& row : rows) sums += row, squares += row * row;
  return sum(squares) - sum(sums) * sum(sums) / (kWindow * kWindow);
}

// Refines the flow of the window nearest to `point`. False if the point is lost, which leaves the flow as it was.
bool refine(const Level& before, const Level& after, Point point, float min_texture, bool is_finest, Point& flow) {
  const int stride = before.stride();
  const int left = std::clamp(static_cast<int>(point.real() + 0.5f) - kWindow / 2, 0, before.width - kWindow);
  const int top = std::clamp(static_cast<int>(point.imag() + 0.5f) - kWindow / 2, 0, before.height - kWindow);
  const float* window = before.at(left, top);

  // Scharr's gradients.
  Row differences[kWindow + 2], means[kWindow + 2], across[kWindow], down[kWindow], xx{}, xy{}, yy{};
  for (int y = 0; y < kWindow + 2; ++y) {
    const float* row = window + (y - 1) * stride;
    differences[y] = load(row + 1) - load(row - 1);
    means[y] = (3.f / 32) * (load(row + 1) + load(row - 1)) + (10.f / 32) * load(row);
  }
  for (int y = 0; y < kWindow; ++y) {
    across[y] = (3.f / 32) * (differences[y] + differences[y + 2]) + (10.f / 32) * differences[y + 1];
    down[y] = means[y + 2] - means[y];
    xx += across[y] * across[y], xy += across[y] * down[y], yy += down[y] * down[y];
  }
  const float a = sum(xx), b = sum(xy), c = sum(yy);
  if (a + c - sqrtf((a - c) * (a - c) + 4 * b * b) <= 2 * min_texture * kWindow * kWindow) return false;
  const float inverse = 1 / (a * c - b * b);

  Row levels[kWindow], errors[kWindow];
  for (int y = 0; y < kWindow; ++y) levels[y] = load(window + y * stride);
  const float last_step = is_finest ? kFineStep : kCoarseStep;
  Point found = flow, previous = 0;
  for (int steps = 0; steps < kMaxSteps; ++steps) {
    // From the corner of the border, so that truncation rounds down.
    const float x = found.real() + (left + kBorder), y = found.imag() + (top + kBorder);
    constexpr int kRoom = 2 * kBorder - kWindow;
    if (!(x >= 0 && y >= 0 && x < after.width + kRoom && y < after.height + kRoom)) return false;
    const int column = x, row = y;
    const float right = x - column, lower = y - row;
    const float* first = after.memory + row * stride + column;
    const auto blended = [&](int k) {
      return (1 - right) * load(first + k * stride) + right * load(first + k * stride + 1);
    };
    Row above = blended(0), error_x{}, error_y{};
    for (int k = 0; k < kWindow; ++k) {
      const Row below = blended(k + 1);
      errors[k] = levels[k] - above - lower * (below - above);
      error_x += errors[k] * across[k], error_y += errors[k] * down[k], above = below;
    }
    const float ex = sum(error_x), ey = sum(error_y);
    const Point step((c * ex - b * ey) * inverse, (a * ey - b * ex) * inverse);
    // A step that undoes the last has overshot, and the answer lies between the two.
    found += step.real() * previous.real() + step.imag() * previous.imag() < 0 ? 0.5f * step : step;
    if (std::norm(step) < last_step * last_step) break;
    previous = step;
  }
  // In noise the flow settles near where it began, and the points would agree that nothing has moved.
  if (is_finest && variance(errors) > kMaxUnexplained * variance(levels)) return false;
  flow = found;
  return true;
}

// Points as planes, in whole rows. The padding is far from any fit.
struct Matches {
  std::vector<float> x, y, moved_x, moved_y;
  int count = 0;

  Point point(int k) const { return {x[k], y[k]}; }
  Point moved(int k) const { return {moved_x[k], moved_y[k]}; }

  Row squared_errors(int first, Point linear, Point shift) const {
    const Row xs = load(&x[first]), ys = load(&y[first]);
    const Row across = linear.real() * xs - linear.imag() * ys + shift.real() - load(&moved_x[first]);
    const Row down = linear.imag() * xs + linear.real() * ys + shift.imag() - load(&moved_y[first]);
    return across * across + down * down;
  }
};

SimilarityFit fit_inliers(const Matches& matches, const SimilarityFit& rough, float limit) {
  std::complex<double> points = 0, moved = 0, products = 0;
  double squares = 0;
  int count = 0;
  for (int k = 0; k < matches.count; ++k) {
    const std::complex<double> from = matches.point(k), to = matches.moved(k);
    if (std::norm(rough.linear * from + rough.shift - to) > limit) continue;
    points += from, moved += to, products += to * std::conj(from), squares += std::norm(from), ++count;
  }
  const double inliers = count, spread = squares - std::norm(points) / inliers;
  if (count < 2 || !(spread > 0)) return {};
  const auto linear = (products - moved * std::conj(points) / inliers) / spread;
  return {count, linear, (moved - linear * points) / inliers, points / inliers};
}

// An affine map is a * point + b * conj(point) + shift, and the shear is the imaginary part of b.
double fit_shear(const Matches& matches, const SimilarityFit& fit, float limit) {
  std::complex<double> points = 0, errors = 0, squares = 0, products = 0, conjugate_products = 0;
  double spread = 0, count = 0;
  for (int k = 0; k < matches.count; ++k) {
    const std::complex<double> from = matches.point(k), to = matches.moved(k);
    const std::complex<double> error = to - fit.linear * from - fit.shift;
    if (std::norm(error) > limit) continue;
    points += from, errors += error, squares += from * from, spread += std::norm(from), ++count;
    products += error * from, conjugate_products += error * std::conj(from);
  }
  spread -= std::norm(points) / count, squares -= points * points / count;
  products -= errors * points / count, conjugate_products -= errors * std::conj(points) / count;
  const double determinant = spread * spread - std::norm(squares);
  return determinant > 0 ? (spread * products - squares * conjugate_products).imag() / determinant : 0;
}

}  // namespace

MOETRACK_VECTORISED void optical_flow(const Thumbnail& before, const Thumbnail& after, const Point* points, int count,
                                      float min_texture, Point* moved) {
  const Pyramid old_levels(before), new_levels(after);
  Point* flows = moved;
  std::fill_n(flows, count, 0);
  for (int level = old_levels.count - 1; level >= 0; --level) {
    const float scale = 1.f / (1 << level);
    for (int k = 0; k < count; ++k) {
      flows[k] *= 2;
      const bool is_followed = refine(old_levels.levels[level], new_levels.levels[level], scale * points[k],
                                      min_texture, level == 0, flows[k]);
      if (level == 0) moved[k] = is_followed ? points[k] + flows[k] : Point(NAN, NAN);
    }
  }
}

MOETRACK_VECTORISED SimilarityFit fit_similarity(const Point* points, const Point* moved, int count, float tolerance) {
  const std::vector<float> zeros(count + kWindow, 0), far(count + kWindow, 1e9f);
  Matches matches{zeros, zeros, far, far};
  for (int k = 0; k < count; ++k) {
    if (std::isnan(moved[k].real())) continue;
    const int at = matches.count++;
    matches.x[at] = points[k].real(), matches.y[at] = points[k].imag();
    matches.moved_x[at] = moved[k].real(), matches.moved_y[at] = moved[k].imag();
  }
  if (matches.count < 2) return {};

  const float limit = tolerance * tolerance;
  SimilarityFit best;
  float least_cost = INFINITY;
  std::minstd_rand random;
  for (int trial = 0; trial < kTrials; ++trial) {
    const int one = random() % matches.count, other = random() % matches.count;
    const Point span = matches.point(other) - matches.point(one);
    if (std::norm(span) == 0) continue;
    const Point linear = (matches.moved(other) - matches.moved(one)) * std::conj(span) / std::norm(span);
    const Point shift = matches.moved(one) - linear * matches.point(one);
    Row costs{};
    for (int first = 0; first < matches.count; first += kWindow) {
      const Row errors = matches.squared_errors(first, linear, shift);
      costs += errors < limit ? errors : Row{} + limit;
    }
    if (const float cost = sum(costs); cost < least_cost) least_cost = cost, best = {0, linear, shift};
  }
  best = fit_inliers(matches, fit_inliers(matches, best, limit), limit);
  // Shear is what puts points beyond the tolerance, so it gets twice as much.
  if (best.inliers) best.shear = fit_shear(matches, best, 4 * limit);
  return best;
}

}  // namespace moetrack::cpu
