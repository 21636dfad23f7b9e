#pragma once

#include <algorithm>
#include <functional>
#include <type_traits>
#include <utility>

#include "learnsweep/numerics/vector_stream.hpp"
#include "numerics/box_muller.hpp"

// What the vector streams share.

namespace learnsweep::generation {

inline constexpr std::size_t kWidth = Words::size;

template <int Bits>
[[gnu::always_inline]] inline Words rotate_left(const Words& x) {
  return (x << Bits) | (x >> (32 - Bits));
}

/// Blackman and Vigna's xoshiro128+, for one register of lanes. Its lowest bits are weak, so they
/// serve only as the last digits of a variate. It holds the state in registers while it lives.
template <std::size_t Count>
class Generator {
 public:
  Generator(detail::GeneratorStates<Count>& states, std::size_t lane)
      : states_(states), lane_(lane) {
    for (std::size_t k = 0; k < 4; ++k) s_[k] = Words::load_aligned(&states.words[k][lane]);
  }
  ~Generator() {
    for (std::size_t k = 0; k < 4; ++k) s_[k].store_aligned(&states_.words[k][lane_]);
  }
  Generator(const Generator&) = delete;
  Generator& operator=(const Generator&) = delete;

  [[gnu::always_inline]] Words next() {
    const Words result = s_[0] + s_[3];
    const Words shifted = s_[1] << 9;
    s_[2] ^= s_[0];
    s_[3] ^= s_[1];
    s_[1] ^= s_[2];
    s_[0] ^= s_[3];
    s_[2] ^= shifted;
    s_[3] = rotate_left<11>(s_[3]);
    return result;
  }

 private:
  detail::GeneratorStates<Count>& states_;
  std::size_t lane_;
  std::array<Words, 4> s_;
};

template <std::size_t Count>
void seed_lane(detail::GeneratorStates<Count>& states, std::size_t lane, std::uint64_t low,
               std::uint64_t high) {
  states.words[0][lane] = static_cast<std::uint32_t>(low);
  states.words[1][lane] = static_cast<std::uint32_t>(low >> 32);
  states.words[2][lane] = static_cast<std::uint32_t>(high);
  states.words[3][lane] = static_cast<std::uint32_t>(high >> 32);
}

/// A register of 32-bit numbers as two of doubles.
template <class Batch>
[[gnu::always_inline]] inline std::array<Pack, 2> widened(const Batch& values) {
  // Left to itself GCC converts in halves, and the next full load then waits for both stores.
#if defined(__AVX512DQ__)
  if constexpr (std::is_same_v<Batch, Floats>) {
    return {Pack(_mm512_cvtps_pd(_mm512_castps512_ps256(values))),
            Pack(_mm512_cvtps_pd(_mm512_extractf32x8_ps(values, 1)))};
  } else {
    return {Pack(_mm512_cvtepi32_pd(_mm512_castsi512_si256(values))),
            Pack(_mm512_cvtepi32_pd(_mm512_extracti32x8_epi32(values, 1)))};
  }
#elif defined(__aarch64__)
  if constexpr (std::is_same_v<Batch, Floats>) {
    return {Pack(vcvt_f64_f32(vget_low_f32(values))), Pack(vcvt_high_f64_f32(values))};
  } else {
    return {Pack(vcvtq_f64_s64(vmovl_s32(vget_low_s32(values)))),
            Pack(vcvtq_f64_s64(vmovl_high_s32(values)))};
  }
#else
  alignas(64) std::array<typename Batch::value_type, kWidth> narrow;
  values.store_aligned(narrow.data());
#if defined(__AVX2__) && !defined(__AVX512F__)
  if constexpr (std::is_same_v<Batch, Floats>) {
    return {Pack(_mm256_cvtps_pd(_mm_load_ps(narrow.data()))),
            Pack(_mm256_cvtps_pd(_mm_load_ps(&narrow[4])))};
  } else {
    const auto* halves = reinterpret_cast<const __m128i*>(narrow.data());
    return {Pack(_mm256_cvtepi32_pd(_mm_load_si128(halves))),
            Pack(_mm256_cvtepi32_pd(_mm_load_si128(halves + 1)))};
  }
#else
  alignas(64) std::array<double, kWidth> wide;
  std::ranges::copy(narrow, wide.begin());
  return {load(wide.data()), load(&wide[kPackSize])};
#endif
#endif
}

template <class Batch, class Transform = std::identity>
[[gnu::always_inline]] inline void store_widened(double* to, const Batch& values,
                                                 const Transform& transform = {}) {
  const std::array<Pack, 2> halves = widened(values);
  store(to, transform(halves[0]));
  store(to + kPackSize, transform(halves[1]));
}

inline constexpr std::size_t kRowsPerGroup = 2 * kGroupSize;

/// The first half of the work on a group of normals.
struct PolarGroup {
  FloatGroup radius;
  WordGroup for_angle;

  /// For the next `rows`, or for kRowsPerGroup if there are more.
  template <std::size_t Count>
  [[gnu::always_inline]] PolarGroup(Generator<Count>& generator, std::size_t rows) : for_angle(1U) {
    WordGroup for_radius(1U);
#pragma GCC unroll 4
    for (std::size_t n = 0; n < kGroupSize; ++n) {
      if (2 * n >= rows) break;
      for_radius.parts[n] = generator.next();
      for_angle.parts[n] = generator.next();
    }
    radius = signed_radius(for_radius);
  }

  /// Calls `take(row, normals)` for each of those rows.
  template <class Take>
  [[gnu::always_inline]] void finish(std::size_t rows, const Take& take) const {
    const auto pairs = on_circle(radius, for_angle);
#pragma GCC unroll 4
    for (std::size_t n = 0; n < kGroupSize; ++n) {
      if (2 * n < rows) take(2 * n, pairs.first.parts[n]);
      if (2 * n + 1 < rows) take(2 * n + 1, pairs.second.parts[n]);
    }
  }
};

template <std::size_t Count, class Take>
[[gnu::always_inline]] inline void draw_group(Generator<Count>& generator, std::size_t rows,
                                              const Take& take) {
  PolarGroup(generator, rows).finish(rows, take);
}

/// Calls `take(row, normals, in_last_group)` for any number of rows. Each group is begun before
/// the one ahead of it is finished, so that the processor never waits for a square root.
template <std::size_t Count, class Take>
[[gnu::always_inline]] inline void draw_rows(Generator<Count>& generator, std::size_t rows,
                                             const Take& take) {
  std::size_t first = 0;
  const auto put = [&](std::size_t row, const Floats& normals) __attribute__((always_inline)) {
    take(first + row, normals, std::false_type());
  };
  PolarGroup group(generator, rows);
  for (; first + 2 * kRowsPerGroup <= rows; first += kRowsPerGroup)
    std::exchange(group, PolarGroup(generator, kRowsPerGroup)).finish(kRowsPerGroup, put);
  if (first + kRowsPerGroup < rows) {
    std::exchange(group, PolarGroup(generator, rows - first - kRowsPerGroup))
        .finish(kRowsPerGroup, put);
    first += kRowsPerGroup;
  }
  group.finish(
      rows - first, [&](std::size_t row, const Floats& normals) __attribute__((always_inline)) {
        take(first + row, normals, std::true_type());
      });
}

}  // namespace learnsweep::generation
