#pragma once

#include <algorithm>
#include <array>

#include "learnsweep/numerics/simd.hpp"

namespace learnsweep {

/// A sum in four parts, by the index modulo 4, so that its bits do not depend on a Pack's width.
/// `first` is the index of a Pack's first term.
class FourSums {
 public:
  [[gnu::always_inline]] void add(std::size_t first, const Pack& terms) {
    update(first, [&](const Pack& sums) { return sums + terms; });
  }
  [[gnu::always_inline]] void add_products(std::size_t first, const Pack& a, const Pack& b) {
    update(first, [&](const Pack& sums) { return fma(a, b, sums); });
  }

  [[nodiscard, gnu::always_inline]] std::array<double, 4> parts() const {
    std::array<double, kPacks * kPackSize> all;
    for (std::size_t n = 0; n < kPacks; ++n) store(&all[n * kPackSize], sums_[n]);
    return {all[0], all[1], all[2], all[3]};
  }
  [[nodiscard, gnu::always_inline]] double total() const {
    const auto [a, b, c, d] = parts();
    return (a + c) + (b + d);
  }

 private:
  static constexpr std::size_t kPacks = std::max<std::size_t>(4 / kPackSize, 1);

  template <class Step>
  [[gnu::always_inline]] void update(std::size_t first, const Step& step) {
    Pack& sums = sums_[first / kPackSize % kPacks];
    sums = step(sums);
#ifdef __AVX512F__
    // The four sums visit the upper half for its terms, and come back.
    const auto swapped = [](const Pack& x) { return Pack(_mm512_shuffle_f64x2(x, x, 0x4e)); };
    sums = swapped(step(swapped(sums)));
#else
    static_assert(kPackSize <= 4);
#endif
  }

  std::array<Pack, kPacks> sums_ = zero_packs<kPacks>();
};

}  // namespace learnsweep
