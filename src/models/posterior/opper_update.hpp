#pragma once

#include <array>
#include <cstddef>

#include "models/posterior/forgetting.hpp"

// Opper's equations (4) and (5). An example x has the field h = w·x and the variance v = xᵀCx.
// Its label decides two gains, and then
//
//     w += g1 Cx        C += g2 (Cx)(Cx)ᵀ
//
// The examples of a block affect each other only through their fields and the products
// G_ij = x_iᵀ C x_j, so the recursion runs on those few numbers. The direction of example j, which
// is C x_j with the C of its own time, is k_j = C x_j + Σ_{i<j} g2_i G_ij k_i.
//
// A kernel does all that takes N² operations, for a whole block at once:
//
//     project(inputs)   finds each C x_j, and returns the block with its fields and products
//     move()            finds each k_j, and adds Σ g1_j k_j to w and Σ g2_j k_j k_jᵀ to C
//
// A belief that forgets still takes blocks. `project` then gives example j the w and C that j
// fadings would leave, `move` fades both by the whole block, and each gain fades from its own turn.

namespace learnsweep {

/// g1 and g2. `Number` is double, or Lanes for replicas side by side.
template <class Number>
struct Gains {
  Number mean{};
  Number covariance{};
};
using Gain = Gains<double>;

inline Gain faded(const Gain& gain, const Fading& fading) {
  return {fading.mean * gain.mean, fading.covariance * gain.covariance};
}

template <class Number, std::size_t Capacity>
struct ExampleBlock {
  static constexpr std::size_t kCapacity = Capacity;

  std::size_t count = Capacity;
  std::array<Number, Capacity> fields;
  /// G_ij for i ≤ j. The update leaves g2_i G_ij for i < j, as they were in example i's turn.
  std::array<std::array<Number, Capacity>, Capacity> products;
  std::array<Gains<Number>, Capacity> gains;
};

/// Shows the later examples of a block what example `i` has taught.
template <bool Forgets, std::size_t Capacity>
void pass_on_gain(ExampleBlock<double, Capacity>& block, std::size_t i,
                  const Forgetting& forgetting) {
  static_assert(Capacity <= Forgetting::kMostExamples);
  const Gain own_gain = block.gains[i];
  std::array<double, Capacity>& own = block.products[i];
  for (std::size_t j = i + 1; j < block.count; ++j) {
    const Gain gain = Forgets ? faded(own_gain, forgetting.after(j - i)) : own_gain;
    block.fields[j] += gain.mean * own[j];
    const double share = gain.covariance * own[j];
    for (std::size_t l = j; l < block.count; ++l) block.products[j][l] += share * own[l];
    own[j] = share;
  }
  if (Forgets) block.gains[i] = faded(own_gain, forgetting.after(block.count - i));
}

/// Takes one block of examples, as if one by one. `find_gain(i, field, variance, gain)` sets the
/// gain of example i. A kernel for single examples fades its gain itself.
template <class Kernel, class Inputs, class FindGain>
void opper_update(Kernel& kernel, const Inputs& inputs, const FindGain& find_gain) {
  typename Kernel::Block& block = kernel.project(inputs);
  for (std::size_t i = 0; i < block.count; ++i) {
    find_gain(i, block.fields[i], block.products[i][i], block.gains[i]);
    if constexpr (Kernel::Block::kCapacity > 1) {
      const Forgetting& forgetting = kernel.forgetting();
      forgetting ? pass_on_gain<true>(block, i, forgetting)
                 : pass_on_gain<false>(block, i, forgetting);
    }
  }
  kernel.move();
}

}  // namespace learnsweep
