#pragma once

#include <array>

#include "learnsweep/numerics/aligned.hpp"
#include "learnsweep/numerics/simd.hpp"

namespace learnsweep {

inline constexpr std::size_t kPartialPacks = kPadding / kPackSize;

/// A sum in kPadding interleaved parts, on every instruction set.
class PartialSums {
 public:
  void add(std::size_t pack, const Pack& first, const Pack& second) {
    sums_[pack] = fma(first, second, sums_[pack]);
  }

  [[nodiscard, gnu::always_inline]] double total() {
#pragma GCC unroll 4
    for (std::size_t half = kPartialPacks / 2; half > 0; half /= 2) {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < half; ++k) sums_[k] += sums_[k + half];
    }
    return lane_sum(sums_[0]);
  }

 private:
  std::array<Pack, kPartialPacks> sums_ = zero_packs<kPartialPacks>();
};

}  // namespace learnsweep
