#include "correlation_filter.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "cpu_gather.h"
#include "fourier.h"

namespace moetrack::cpu {
namespace {

using Features = Planes<kLanes>;
using Lanes = float __attribute__((vector_size(kLanes * sizeof(float)), may_alias));

constexpr int kCount = kCells * kCells, kDirections = kLanes - 1;
constexpr float kPi = static_cast<float>(M_PI);
constexpr float kFlat = 0.05f;            // of the window's mean gradient energy, added to each cell's
constexpr float kClip = 0.3f;             // of a normalised gradient, so that one strong edge does not rule
constexpr float kGreyWeight = 0.09f;      // of a standard deviation of brightness, beside the gradients
constexpr float kResponseSpread = 1;      // in cells
constexpr float kRegularisation = 0.01f;  // of the mean energy
constexpr float kLearntPart = 1.4f;       // of the box
constexpr float kSizedPart = 1.2f;        // likewise: the part whose features tell the size

Lanes* lanes(float* plane) { return reinterpret_cast<Lanes*>(plane); }
const Lanes* lanes(const float* plane) { return reinterpret_cast<const Lanes*>(plane); }

float total(const Lanes& values) {
  return ((values[0] + values[4]) + (values[2] + values[6])) + ((values[1] + values[5]) + (values[3] + values[7]));
}

// The window and a border of two samples, by bilinear interpolation, with no mean and a standard deviation of 1.
constexpr int kBorder = 2, kWide = kPatch + 2 * kBorder;
using Levels = float[kWide][kWide];

// The largest floats mark missing data as NaN does. Their sums would overflow, and spoil the filter for good.
bool is_alive(float level) { return std::abs(level) < 1e16f; }

void resample(const GreyPatch& patch, Levels& levels) {
  struct Taps {
    int before[kWide], after[kWide];
    float share[kWide];
  };
  const auto taps = [](float start, float length, int count) {
    Taps found;
    for (int k = 0; k < kWide; ++k) {
      const float at = std::clamp(start + (k - kBorder + 0.5f) * length / kPatch - 0.5f, 0.f, count - 1.f);
      found.before[k] = static_cast<int>(at), found.after[k] = std::min(found.before[k] + 1, count - 1);
      found.share[k] = at - found.before[k];
    }
    return found;
  };
  const Taps xs = taps(patch.left, patch.width, patch.columns), ys = taps(patch.top, patch.height, patch.rows);
  float sums[kWide] = {}, counts[kWide] = {}, squares[kWide] = {}, row[kWide];
  for (int y = 0; y < kWide; ++y) {
    const float* upper = patch.samples + ys.before[y] * patch.columns;
    const float* lower = patch.samples + ys.after[y] * patch.columns;
    for (int x = 0; x < patch.columns; ++x) row[x] = upper[x] + ys.share[y] * (lower[x] - upper[x]);
    for (int x = 0; x < kWide; ++x) {
      levels[y][x] = row[xs.before[x]] + xs.share[x] * (row[xs.after[x]] - row[xs.before[x]]);
    }
    for (int x = 0; x < kWide; ++x) {
      sums[x] += is_alive(levels[y][x]) ? levels[y][x] : 0, counts[x] += is_alive(levels[y][x]);
    }
  }
  const auto sum = [](const float (&values)[kWide]) { return std::accumulate(values, values + kWide, 0.f); };
  const float mean = sum(sums) / std::max(sum(counts), 1.f);
  for (auto& line : levels) {
    for (int x = 0; x < kWide; ++x) line[x] = is_alive(line[x]) ? line[x] - mean : 0, squares[x] += line[x] * line[x];
  }
  const float deviation = std::sqrt(sum(squares)) / kWide, scale = deviation > 0 ? 1 / deviation : 0;
  for (auto& line : levels) {
    for (float& level : line) level *= scale;
  }
}

// Histograms of oriented gradients: a direction in each lane's real part, and its opposite in the imaginary part.
void pool_gradients(const Levels& levels, Features& features) {
  Lanes cosines{}, sines{};
  for (int k = 0; k < kDirections; ++k)
    cosines[k] = std::cos(kPi * k / kDirections), sines[k] = std::sin(kPi * k / kDirections);
  const Lanes none{};
  Lanes* const planes[] = {lanes(features.real), lanes(features.imaginary)};
  std::memset(&features, 0, sizeof features);
  constexpr int kPooled = kPatch + 2;
  for (int y = 0; y < kPooled; ++y) {
    float across[kPooled], down[kPooled], least[kPooled];
    for (int x = 0; x < kPooled; ++x) {
      across[x] = levels[y + 1][x + 2] - levels[y + 1][x], down[x] = levels[y + 2][x + 1] - levels[y][x + 1];
      // A gradient gives nothing to a direction that is a whole step from its own.
      least[x] = cosines[1] * std::sqrt(across[x] * across[x] + down[x] * down[x]);
    }
    Lanes votes[2][kPooled];
    for (int x = 0; x < kPooled; ++x) {
      const Lanes along = across[x] * cosines + down[x] * sines, ahead = along - least[x], behind = -along - least[x];
      votes[0][x] = ahead > none ? ahead : none, votes[1][x] = behind > none ? behind : none;
    }
    // A cell weighs four samples each way by 1, 3, 3, 1, so each row falls in two rows of cells.
    for (int part = 0; part < 2; ++part) {
      for (int x = 0; x < kCells; ++x) {
        const Lanes* four = votes[part] + 2 * x;
        const Lanes pooled = four[0] + four[3] + 3 * (four[1] + four[2]);
        if (y / 2 < kCells) planes[part][y / 2 * kCells + x] += (y % 2 ? 3.f : 1.f) * pooled;
        if (y / 2 > 0) planes[part][(y / 2 - 1) * kCells + x] += (y % 2 ? 1.f : 3.f) * pooled;
      }
    }
  }
}

// The gradients, each over the energy about its cell, and brightness in the last lane. No channel has a mean.
void describe(const GreyPatch& patch, Features& features) {
  Levels levels;
  resample(patch, levels);
  pool_gradients(levels, features);
  Lanes *real = lanes(features.real), *imaginary = lanes(features.imaginary);
  float energy[kCells + 2][kCells + 2] = {}, mean_energy = 0;
  for (int at = 0; at < kCount; ++at) {
    const Lanes both = real[at] + imaginary[at];
    mean_energy += (energy[at / kCells + 1][at % kCells + 1] = total(both * both)) / kCount;
  }
  const Lanes clip = Lanes{} + kClip;
  Lanes brightness{}, mean_real{}, mean_imaginary{};
  brightness[kDirections] = kGreyWeight / 4;
  for (int y = 0; y < kCells; ++y) {
    float columns[kCells + 2], scales[kCells], greys[kCells];
    for (int x = 0; x < kCells + 2; ++x) columns[x] = energy[y][x] + 2 * energy[y + 1][x] + energy[y + 2][x];
    for (int x = 0; x < kCells; ++x) {
      scales[x] = 1 / std::sqrt((columns[x] + 2 * columns[x + 1] + columns[x + 2]) / 4 + kFlat * mean_energy + 1e-12f);
      const float *upper = levels[2 * y + kBorder] + kBorder, *lower = levels[2 * y + kBorder + 1] + kBorder;
      greys[x] = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1];
    }
    for (int x = 0, at = y * kCells; x < kCells; ++x, ++at) {
      const Lanes ahead = real[at] * scales[x], behind = imaginary[at] * scales[x];
      mean_real += real[at] = (ahead < clip ? ahead : clip) + greys[x] * brightness;
      mean_imaginary += imaginary[at] = behind < clip ? behind : clip;
    }
  }
  for (int at = 0; at < kCount; ++at) real[at] -= mean_real / kCount, imaginary[at] -= mean_imaginary / kCount;
}

// Of the features under a Hann window.
void find_spectrum(const Features& features, Features& spectrum) {
  float hann[kCells];
  for (int k = 0; k < kCells; ++k) hann[k] = (1 - std::cos(2 * kPi * (k + 1) / (kCells + 1))) / 2;
  for (int at = 0; at < kCount; ++at) {
    const float weight = hann[at / kCells] * hann[at % kCells];
    lanes(spectrum.real)[at] = weight * lanes(features.real)[at];
    lanes(spectrum.imaginary)[at] = weight * lanes(features.imaginary)[at];
  }
  transform<kCells, kLanes>(spectrum.real, spectrum.imaginary);
}

void blend(Features& mean, const Features& latest, float rate) {
  for (int at = 0; at < kCount * kLanes; ++at) {
    mean.real[at] += rate * (latest.real[at] - mean.real[at]);
    mean.imaginary[at] += rate * (latest.imaginary[at] - mean.imaginary[at]);
  }
}

int wrapped(int x, int y) { return (y + kCells) % kCells * kCells + (x + kCells) % kCells; }
int signed_index(int k) { return (k + kCells / 2) % kCells - kCells / 2; }

// From the middle of the window, in cells.
float place(int k) { return k - (kCells - 1) / 2.f; }

// A soft mask over the middle of the window, which covers that share of it.
float inside(int k, float share) {
  const float away = place(k) / (share * kCells / 2);
  return std::clamp(2 - 2 * away * away, 0.f, 1.f);
}

// The vertex of the parabola through three samples, from the middle one.
float vertex(float before, float peak, float after) {
  const float curvature = before - 2 * peak + after;
  return curvature < 0 ? (before - after) / (2 * curvature) : 0;
}

}  // namespace

MOETRACK_VECTORISED void CorrelationFilter::learn(const GreyPatch& patch, float width, float height, float rate) {
  Features features, spectrum;
  describe(patch, features);
  blend(features_, features, rate);
  // The ground would hold the filter back as the target moves, and hide from it that the target has gone.
  for (int at = 0; at < kCount; ++at) {
    const float weight = inside(at % kCells, kLearntPart * width) * inside(at / kCells, kLearntPart * height);
    lanes(features.real)[at] *= weight, lanes(features.imaginary)[at] *= weight;
  }
  find_spectrum(features, spectrum);
  blend(spectrum_, spectrum, rate);
  width_ = width, height_ = height;

  float mean = 0, wanted[kCells];
  for (int at = 0; at < kCount; ++at) {
    const Lanes &real = lanes(spectrum.real)[at], &imaginary = lanes(spectrum.imaginary)[at];
    mean += (energy_[at] += rate * (total(real * real + imaginary * imaginary) - energy_[at])) / kCount;
  }
  for (int k = 0; k < kCells; ++k) {  // The transform of a Gaussian whose peak is 1.
    const float turns = 2 * kPi * kResponseSpread * signed_index(k) / kCells;
    wanted[k] = std::sqrt(2 * kPi) * kResponseSpread * std::exp(-turns * turns / 2) / kCells;
  }
  for (int y = 0; y < kCells; ++y) {
    for (int x = 0; x < kCells; ++x) {
      // The two channels of a lane have between them the mean of its energies at opposite frequencies.
      const float energy = (energy_[wrapped(x, y)] + energy_[wrapped(-x, -y)]) / 2;
      gain_[wrapped(x, y)] = mean > 0 ? wanted[x] * wanted[y] / (energy + kRegularisation * mean) : 0;
    }
  }
}

MOETRACK_VECTORISED Location CorrelationFilter::locate(const GreyPatch& patch) const {
  Features features, spectrum;
  describe(patch, features);
  find_spectrum(features, spectrum);
  Planes<1> response;
  for (int at = 0; at < kCount; ++at) {
    const Lanes &a = lanes(spectrum.real)[at], &b = lanes(spectrum.imaginary)[at];
    const Lanes &c = lanes(spectrum_.real)[at], &d = lanes(spectrum_.imaginary)[at];
    response.real[at] = gain_[at] * total(a * c + b * d), response.imaginary[at] = gain_[at] * total(b * c - a * d);
  }
  transform<kCells, 1>(response.imaginary, response.real);

  const int best = std::max_element(response.real, response.real + kCount) - response.real;
  const int x = signed_index(best % kCells), y = signed_index(best / kCells);
  const auto score = [&](int right, int down) { return response.real[wrapped(x + right, y + down)]; };
  return {score(0, 0), (x + vertex(score(-1, 0), score(0, 0), score(1, 0))) / kCells,
          (y + vertex(score(0, -1), score(0, 0), score(0, 1))) / kCells, growth(features, x, y)};
}

// One Gauss-Newton step, as in Lucas and Kanade, for the zoom and shift that take the mean features to these.
float CorrelationFilter::growth(const Features& features, int right, int down) const {
  struct Moments {
    float errors = 0, placed_errors = 0, weights = 1e-9f, places = 0, squares = 0;
    void add(float place, float error, float weight) {
      errors += error, placed_errors += place * error;
      weights += weight, places += place * weight, squares += place * place * weight;
    }
    float covariance() const { return placed_errors - places * errors / weights; }
    float variance() const { return squares - places * places / weights; }
  } across, downwards;
  for (int y = 1; y < kCells - 1; ++y) {
    for (int x = 1; x < kCells - 1 && inside(y, kSizedPart * height_) > 0; ++x) {
      const float weight = inside(x, kSizedPart * width_) * inside(y, kSizedPart * height_);
      if (weight == 0) continue;
      Lanes errors[2] = {}, slopes[2] = {};
      for (const auto plane : {&Features::real, &Features::imaginary}) {
        const Lanes* mean = lanes(features_.*plane) + wrapped(x, y);
        const Lanes error = *mean - lanes(features.*plane)[wrapped(x + right, y + down)];
        for (int axis = 0, step = 1; axis < 2; ++axis, step = kCells) {
          const Lanes slope = (mean[step] - mean[-step]) / 2;
          errors[axis] += slope * error, slopes[axis] += slope * slope;
        }
      }
      across.add(place(x), weight * total(errors[0]), weight * total(slopes[0]));
      downwards.add(place(y), weight * total(errors[1]), weight * total(slopes[1]));
    }
  }
  return (across.covariance() + downwards.covariance()) / (across.variance() + downwards.variance() + 1e-9f);
}

}  // namespace moetrack::cpu
