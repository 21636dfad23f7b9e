// Input components that are not normal.
#include "learnsweep/numerics/aligned.hpp"
#include "numerics/generator.hpp"
#include "numerics/partial_sums.hpp"
#include "numerics/student_t.hpp"

namespace learnsweep {

using namespace generation;

// Each word gives 16 components from its upper half, since the lowest bits are weak.
VectorStream::Dots VectorStream::bit_signs(std::span<double> out, std::size_t size,
                                           const Along& along) {
  // The compiler's own vectors, since xsimd shifts each lane of AVX-512 by way of memory.
  using Bits [[gnu::vector_size(sizeof(Pack))]] = std::uint64_t;
  // A word that is repeated in both halves of a double's bits has its highest bit at the sign.
  alignas(64) static constexpr std::array<std::uint64_t, kPadding> kShifts{
      0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  alignas(64) std::array<std::uint32_t, kPadding> words;
  std::array<PartialSums, 2> sums;
  double* to = out.data();
  auto [first, second] = along;
  for (std::size_t left = out.size() / kPadding; left > 0;) {
    for (std::size_t lane = 0; lane < kPadding; lane += kWidth)
      Generator(states_, lane).next().store_aligned(&words[lane]);
    const std::size_t count = std::min(words.size(), left);
    for (std::size_t n = 0; n < count; ++n, to += kPadding, first += kPadding, second += kPadding) {
      const auto bits = std::bit_cast<Bits>(Words(words[n]));
#pragma GCC unroll 8
      for (std::size_t k = 0; k < kPadding; k += kPackSize) {
        const auto shifts =
            std::bit_cast<Bits>(xsimd::batch<std::uint64_t>::load_aligned(&kShifts[k]));
        const Pack signs = (std::bit_cast<Pack>(bits << shifts) & Pack(-0.0)) | Pack(1.0);
        store(to + k, signs);
        sums[0].add(k / kPackSize, load(first + k), signs);
        sums[1].add(k / kPackSize, load(second + k), signs);
      }
    }
    left -= count;
  }
  std::ranges::fill(out.subspan(size), 0.0);
  return {{sums[0].total(), sums[1].total()}, static_cast<double>(size)};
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
