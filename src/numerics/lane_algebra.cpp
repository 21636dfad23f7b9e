#include "numerics/lane_algebra.hpp"

#include <array>
#include <utility>

#include "learnsweep/numerics/aligned.hpp"
#include "learnsweep/numerics/simd.hpp"

namespace learnsweep {
namespace {

/// `dot` keeps kPadding partial sums, and adds them by halves. This is the sum of those that begin
/// at the components First, First + Stride, …
template <std::size_t Rows, std::size_t First, std::size_t Stride>
[[gnu::always_inline]] inline Pack part_of_dot(const Lanes* u, const Lanes* v, std::size_t i) {
  if constexpr (Stride == kPadding) {
    Pack sum(0.0);
    for (std::size_t j = First; j < Rows; j += kPadding)
      sum = fma(load(&u[j][i]), load(&v[j][i]), sum);
    return sum;
  } else if constexpr (First + Stride >= Rows) {
    return part_of_dot<Rows, First, 2 * Stride>(u, v, i);
  } else {
    return part_of_dot<Rows, First, 2 * Stride>(u, v, i) +
           part_of_dot<Rows, First + Stride, 2 * Stride>(u, v, i);
  }
}

template <std::size_t Rows>
void dot_of_rows(const Lanes* u, const Lanes* v, std::size_t lanes, Lanes& out) {
  for (std::size_t i = 0; i < lanes; i += kPackSize) {
    // A square needs half the loads.
    store(&out[i], u == v ? part_of_dot<Rows, 0, 1>(v, v, i) : part_of_dot<Rows, 0, 1>(u, v, i));
  }
}

template <std::size_t... Fours>
constexpr auto dots_by_size(std::index_sequence<Fours...> /*sizes*/) {
  return std::array{&dot_of_rows<4 * (Fours + 1)>...};
}

}  // namespace

void lane_dot(std::span<const Lanes> u, std::span<const Lanes> v, std::size_t lanes, Lanes& out) {
  static constexpr auto kDots = dots_by_size(std::make_index_sequence<kLargestInLanes / 4>());
  kDots[v.size() / 4 - 1](u.data(), v.data(), lanes, out);
}

void add_combination(std::span<const double> weights, const Lanes* rows, Lanes& sum) {
  auto sums = zero_packs<kMaxLanes / kPackSize>();
  for_each_pack(kMaxLanes, [&](std::size_t i) { sums[i / kPackSize] = load(&sum[i]); });
  for (const double weight : weights) {
    for_each_pack(kMaxLanes,
                  [&](std::size_t i) { sums[i / kPackSize] += weight * load(&(*rows)[i]); });
    ++rows;
  }
  for_each_pack(kMaxLanes, [&](std::size_t i) { store(&sum[i], sums[i / kPackSize]); });
}

}  // namespace learnsweep
