#include "models/spaces/dense_mixing.hpp"

#include <utility>

namespace learnsweep {
namespace {

template <std::size_t Sets>
void mix_sets(const Move& move, double keep, const std::array<double*, kMaxMemories + 1> sets,
              double factor, std::span<const double> input) {
  std::array<std::array<double, Sets + 1>, Sets> shares{};
  for (std::size_t row = 0; row < Sets; ++row) {
    for (std::size_t column = 0; column <= Sets; ++column)
      shares[row][column] = move.share(row, column) * (column == Sets ? factor : 1);
  }
  shares[Sets - 1][Sets - 1] += keep;
  for (std::size_t i = 0; i < input.size(); i += kPackSize) {
    const Pack x = load(&input[i]);
    std::array<Pack, Sets> old;
#pragma GCC unroll 4
    for (std::size_t row = 0; row < Sets; ++row) old[row] = load(sets[row] + i);
#pragma GCC unroll 4
    for (std::size_t row = 0; row < Sets; ++row) {
      Pack sum = shares[row][Sets] * x;
#pragma GCC unroll 4
      for (std::size_t column = 0; column < Sets; ++column)
        sum = fma(Pack(shares[row][column]), old[column], sum);
      store(sets[row] + i, sum);
    }
  }
}

template <std::size_t... Memories>
constexpr auto mixers(std::index_sequence<Memories...> /*counts*/) {
  return std::array{mix_sets<Memories + 1>...};
}

}  // namespace

void mix_vectors(const Move& move, double keep, const std::array<double*, kMaxMemories + 1>& sets,
                 double factor, std::span<const double> input) {
  static constexpr auto kMixers = mixers(std::make_index_sequence<kMaxMemories + 1>());
  kMixers[move.mixing.memories](move, keep, sets, factor, input);
}

}  // namespace learnsweep
