// Input components that are not normal.
#include "learnsweep/numerics/aligned.hpp"
#include "numerics/generator.hpp"
#include "numerics/student_t.hpp"

namespace learnsweep {

using namespace generation;

// Each word gives 16 components from its upper half, since the lowest bits are weak.
void VectorStream::bit_signs(std::span<double> out) {
  using Nibble = std::array<double, 4>;
  alignas(64) static constexpr auto kNibbles = [] {
    std::array<Nibble, 16> table{};
    for (std::size_t i = 0; i < 64; ++i) table[i / 4][i % 4] = (i / 4 >> i % 4 & 1U) != 0 ? 1 : -1;
    return table;
  }();
  alignas(64) std::array<std::uint32_t, kPadding> words;
  for (std::size_t first = 0; first < out.size(); first += kPadding * words.size()) {
    for (std::size_t lane = 0; lane < kPadding; lane += kWidth)
      Generator(states_, lane).next().store_aligned(&words[lane]);
    const std::size_t count = std::min(words.size(), (out.size() - first) / kPadding);
    double* to = &out[first];
    for (std::size_t n = 0; n < count; ++n, to += kPadding) {
      const std::uint32_t word = words[n];
#pragma GCC unroll 4
      for (std::size_t k = 0; k < kPadding; k += 4) {
        const double* const signs = kNibbles[word >> (16 + k) & 15U].data();
        if constexpr (kPackSize == 4) {
          store(to + k, load(signs));
        } else {
          std::copy_n(signs, 4, to + k);
        }
      }
    }
  }
}

void VectorStream::student_t(double dof, std::span<double> out) {
  const std::size_t rows = out.size() / kPadding;
  for (std::size_t lane = 0; lane < kPadding; lane += kWidth) {
    Generator generator(states_, lane);
    for (std::size_t first = 0; first < rows; first += kGroupSize) {
      FloatGroup uniforms;
      WordGroup for_angle;
#pragma GCC unroll 4
      for (std::size_t n = 0; n < kGroupSize; ++n) {
        const Words high = generator.next();
        uniforms.parts[n] = fine_uniform(high, generator.next());
        for_angle.parts[n] = generator.next();
      }
      const FloatGroup variates = student_variates(dof, uniforms, for_angle);
#pragma GCC unroll 4
      for (std::size_t n = 0; n < kGroupSize; ++n) {
        if (first + n < rows) store_widened(&out[(first + n) * kPadding + lane], variates.parts[n]);
      }
    }
  }
}

}  // namespace learnsweep
