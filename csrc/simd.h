// Vectors as wide as the instruction set that this file is compiled for.
// All of it is private to the including file, so that the linker cannot choose another instruction set's copy.
#pragma once

#include <immintrin.h>

#include <cstdint>
#include <cstring>

namespace moetrack::network {
namespace {

#ifdef __AVX512VNNI__
constexpr int kLanes = 16;
#else
constexpr int kLanes = 8;
#endif

using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));

template <typename Value = Floats>
Value load(const void* source) {
  Value value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

void store(float* out, Floats values) { std::memcpy(out, &values, sizeof values); }

Floats splat(float value) { return value - Floats{}; }

// `multiply_add` on Ints adds to each lane the dot product of its four unsigned bytes and its four signed ones.
#ifdef __AVX512VNNI__
Floats max(Floats a, Floats b) { return _mm512_maskz_max_ps(0xffff, a, b); }
Floats min(Floats a, Floats b) { return _mm512_maskz_min_ps(0xffff, a, b); }
Ints nearest(Floats values) { return Ints(_mm512_maskz_cvtps_epi32(0xffff, values)); }
void store(uint8_t* out, Ints bytes) { _mm512_mask_cvtepi32_storeu_epi8(out, 0xffff, __m512i(bytes)); }
Ints multiply_add(Ints sums, Ints a, Ints b) {
  return Ints(_mm512_dpbusd_epi32(__m512i(sums), __m512i(a), __m512i(b)));
}
#else
Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
Ints nearest(Floats values) { return Ints(_mm256_cvtps_epi32(values)); }

void store(uint8_t* out, Ints bytes) {
  const __m128i words =
      _mm_packs_epi32(_mm256_castsi256_si128(__m256i(bytes)), _mm256_extracti128_si256(__m256i(bytes), 1));
  _mm_storel_epi64(reinterpret_cast<__m128i*>(out), _mm_packus_epi16(words, words));
}

Ints multiply_add(Ints sums, Ints a, Ints b) {
#ifdef __AVXVNNI__
  return Ints(_mm256_dpbusd_avx_epi32(__m256i(sums), __m256i(a), __m256i(b)));
#else  // Pairs are added in 16 bits, which calibration's weights of at most 64 cannot overflow.
  return sums + Ints(_mm256_madd_epi16(_mm256_maddubs_epi16(__m256i(a), __m256i(b)), _mm256_set1_epi16(1)));
#endif
}
#endif

Floats multiply_add(Floats sums, Floats a, Floats b) { return sums + a * b; }

Floats as_floats(Ints values) { return __builtin_convertvector(values, Floats); }

Floats clamp(Floats values, float low, float high) { return min(splat(high), max(splat(low), values)); }

float sum(Floats values) {
  __m128 quarters[kLanes / 4];
  std::memcpy(quarters, &values, sizeof values);
  for (int index = 1; index < kLanes / 4; ++index) quarters[0] += quarters[index];
  return (quarters[0][0] + quarters[0][2]) + (quarters[0][1] + quarters[0][3]);
}

template <int kCount>
Floats polynomial(Floats x, const float (&highest_first)[kCount]) {
  Floats value = splat(highest_first[0]);
#pragma GCC unroll 16
  for (int index = 1; index < kCount; ++index) value = value * x + highest_first[index];
  return value;
}

// Within 4e-6 of the value, for x from -60 to 0. Stopping there keeps slow denormal numbers out of later products.
Floats exp(Floats x) {
  x = max(splat(-60), x);
  const Ints twos = nearest(x * 1.44269504f);
  const Floats rest = x - as_floats(twos) * 0.693147181f;
  return polynomial(rest, {1 / 120.f, 1 / 24.f, 1 / 6.f, 1 / 2.f, 1.f, 1.f}) * Floats((twos + 127) << 23);
}

// Within 7e-5. The polynomial is a minimax fit of the normal distribution function that reaches 0 and 1 at the limits.
Floats gelu(Floats x) {
  constexpr float kLimit = 4.25f;
  x = max(splat(-kLimit), x);
  const Floats near = min(splat(kLimit), x);
  const Floats slope =
      polynomial(near * near, {2.74077375e-11f, -3.09351122e-9f, 1.52466882e-7f, -4.3512955e-6f, 8.06498574e-5f,
                               -1.03522511e-3f, 9.58889816e-3f, -6.60207197e-2f, 0.398762882f});
  return x * (0.5f + near * slope);
}

// Writes the transpose of [rows, columns].
void transpose(const float* in, int in_stride, int rows, int columns, float* out, int out_stride) {
  int row = 0;
  for (; row + 4 <= rows && columns % 4 == 0; row += 4) {
    for (int column = 0; column < columns; column += 4) {
      __m128 block[4];
      for (int k = 0; k < 4; ++k) block[k] = _mm_loadu_ps(in + (row + k) * in_stride + column);
      _MM_TRANSPOSE4_PS(block[0], block[1], block[2], block[3]);
      for (int k = 0; k < 4; ++k) _mm_storeu_ps(out + (column + k) * out_stride + row, block[k]);
    }
  }
  for (; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) out[column * out_stride + row] = in[row * in_stride + column];
  }
}

}  // namespace
}  // namespace moetrack::network
