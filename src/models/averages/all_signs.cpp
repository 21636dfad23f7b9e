// Averages over all 2^N inputs of ±1. An input's ξ is the sum of those of its two halves.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "learnsweep/numerics/simd.hpp"
#include "models/averages/methods.hpp"
#include "numerics/four_sums.hpp"

namespace learnsweep {
namespace {

/// Σ ±vector[j] over j from `from` to `to` − 1, for each choice of the signs.
std::vector<double> signed_sums(const Vector& vector, std::size_t from, std::size_t to) {
  std::vector<double> sums(std::size_t{1} << (to - from));
  for (std::size_t j = from, known = 1; j < to; ++j, known *= 2) {
    for (std::size_t i = 0; i < known; ++i) {
      sums[known + i] = sums[i] + vector[j];
      sums[i] -= vector[j];
    }
  }
  return sums;
}

/// Counts how many of the places that were added lie below a bound: Fenwick's tree.
class RankCounter {
 public:
  explicit RankCounter(std::size_t places) : counts_(places + 1) {}

  void add(std::size_t place) {
    for (std::size_t i = place + 1; i < counts_.size(); i += i & -i) ++counts_[i];
  }
  [[nodiscard]] std::uint64_t below(std::size_t bound) const {
    std::uint64_t sum = 0;
    for (std::size_t i = bound; i > 0; i &= i - 1) sum += counts_[i];
    return sum;
  }

 private:
  std::vector<std::uint32_t> counts_;
};

/// The fields of half of an input.
struct Half {
  double b;
  double h;
  std::uint32_t rank = 0;
  std::uint32_t rank_with_ties = 0;
};

std::vector<Half> halves_by_field(const RealInputs& inputs, std::size_t from, std::size_t to) {
  const std::vector<double> along = signed_sums(inputs.directions()[0], from, to);
  const std::vector<double> across = signed_sums(inputs.directions()[1], from, to);
  std::vector<Half> halves(along.size());
  for (std::size_t i = 0; i < halves.size(); ++i)
    halves[i] = {along[i],
                 inputs.loadings()(1, 0) * along[i] + inputs.loadings()(1, 1) * across[i]};
  std::ranges::sort(halves, {}, &Half::h);
  return halves;
}

/// Counts the inputs with b > 0 and h < 0 in some 2^(N/2) steps, and ties as halves. As many have
/// the opposite signs.
double share_of_mistakes(const RealInputs& inputs) {
  const std::size_t size = inputs.key().size;
  const double tie = kRoundedField * std::hypot(inputs.loadings()(1, 0), inputs.loadings()(1, 1));
  if (tie == 0) return 0.5;
  std::vector<Half> first = halves_by_field(inputs, 0, size / 2);
  std::vector<Half> second = halves_by_field(inputs, size / 2, size);
  for (std::uint32_t i = 0; i < second.size(); ++i) second[i].rank = i;
  auto wrong = static_cast<std::uint32_t>(second.size());
  std::uint32_t tied = wrong;
  for (Half& half : first) {
    while (wrong > 0 && half.h + second[wrong - 1].h >= -tie) --wrong;
    while (tied > 0 && half.h + second[tied - 1].h > tie) --tied;
    half.rank = wrong;
    half.rank_with_ties = tied;
  }
  inputs.heed();
  std::ranges::sort(first, {}, &Half::b);
  std::ranges::sort(second, {}, &Half::b);
  inputs.heed();
  RankCounter positive(second.size());
  std::uint64_t count = 0;
  auto next = second.rbegin();
  for (const Half& half : first) {
    for (; next != second.rend() && half.b + next->b > 0; ++next) positive.add(next->rank);
    count += positive.below(half.rank) + positive.below(half.rank_with_ties);
  }
  return std::ldexp(static_cast<double>(count), -static_cast<int>(size));
}

}  // namespace

Average over_all_signs(const Averaging& averaging) {
  const RealInputs& inputs = averaging.inputs;
  if (averaging.function.compares_signs) return {share_of_mistakes(inputs)};
  const std::size_t size = inputs.key().size;
  const std::size_t split = std::max(size / 2, std::min<std::size_t>(size, 5));
  std::vector<std::vector<double>> first;
  std::vector<std::vector<double>> second;
  for (const Vector& direction : inputs.directions()) {
    std::vector<double>& sums = first.emplace_back(signed_sums(direction, 0, split));
    // Fewer inputs than lanes come several times.
    for (std::size_t i = 0; sums.size() < kMaxLanes; ++i) sums.push_back(sums[i]);
    second.push_back(signed_sums(direction, split, size));
  }
  Evaluator evaluator = averaging.evaluator();
  const auto count = static_cast<double>(first[0].size() * second[0].size());
  const auto pass = [&] {
    FourSums sum;
    for (std::size_t rest = 0; rest < second[0].size(); ++rest) {
      if (rest % 64 == 63) inputs.heed();
      for (std::size_t start = 0; start < first[0].size(); start += kMaxLanes) {
        for (std::size_t n = 0; n < first.size(); ++n) {
          for_each_pack(kMaxLanes, [&](std::size_t i) {
            store(&evaluator.coordinates()[n][i], load(&first[n][start + i]) + second[n][rest]);
          });
        }
        evaluator.draw_noise();
        const Lanes& values = evaluator.values(inputs.loadings());
        for_each_pack(kMaxLanes, [&](std::size_t i) { sum.add(i, load(&values[i])); });
      }
    }
    return sum.total() / count;
  };
  if (!averaging.function.noise_mean) return {pass()};
  const auto least = static_cast<std::size_t>(std::max(16.0, 0x1p17 / count));
  return averaging.settle(least, count * (averaging.function.nanoseconds + 3),
                          [&](std::vector<Draw>& draws) {
                            draws.push_back({pass(), 0, averaging.normal_mean});
                          });
}

}  // namespace learnsweep
