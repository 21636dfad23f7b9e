#include "learnsweep/numerics/streams.hpp"

#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "numerics/gamma_proposal.hpp"

namespace learnsweep {
namespace {

using Block = std::array<std::uint64_t, 4>;

/// Threefry-4x64-20 of Salmon, Moraes, Dror and Shaw (SC11). It is written out here because few
/// package managers carry their library, Random123; the tests hold it to that library's answers.
[[gnu::always_inline]] inline Block threefry(const Block& counter, const Block& key) {
  constexpr std::uint64_t kParity = 0x1BD11BDAA9FC1A22;
  constexpr std::array<std::array<int, 2>, 8> kRotations{
      {{14, 16}, {52, 57}, {23, 40}, {5, 37}, {25, 33}, {46, 12}, {58, 22}, {32, 32}}};
  const std::array words{key[0], key[1], key[2], key[3],
                         kParity ^ key[0] ^ key[1] ^ key[2] ^ key[3]};
  // Named words stay in registers, where an array would be shuffled through vectors.
  auto [a, b, c, d] = counter;
#pragma GCC unroll 21
  for (std::size_t round = 0; round <= 20; ++round) {
    if (round % 4 == 0) {
      const std::size_t turn = round / 4;
      a += words[turn % 5];
      b += words[(turn + 1) % 5];
      c += words[(turn + 2) % 5];
      d += words[(turn + 3) % 5] + turn;
    }
    if (round == 20) break;
    const auto [left, right] = kRotations[round % kRotations.size()];
    a += b;
    c += d;
    b = std::rotl(std::exchange(d, std::rotl(b, left) ^ a), right) ^ c;
  }
  return {a, b, c, d};
}

}  // namespace

std::array<std::uint64_t, 4> random_block(const StreamKey& key, Purpose purpose,
                                          std::uint64_t position, std::uint64_t index) {
  return threefry({position, index, 0, 0},
                  {key.seed, key.size, key.replica, static_cast<std::uint64_t>(purpose)});
}

std::uint64_t ScalarStream::bits() {
  const std::uint64_t word = drawn_ % block_.size();
  if (word == 0) block_ = random_block(key_, purpose_, position_, drawn_ / block_.size());
  ++drawn_;
  return block_[word];
}

double ScalarStream::uniform() {
  return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52;
}

// The standard library's distributions differ between its versions, and results must not.
double ScalarStream::normal() {
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

double ScalarStream::chi_squared(double dof) {
  if (dof <= 0) return 0;
  const GammaProposal proposal(dof < 2 ? dof + 2 : dof);
  const double shrink = dof < 2 ? std::pow(uniform(), 2 / dof) : 1;
  while (true) {
    const double x = normal();
    if (uniform() > proposal.rejection(x)) return shrink * proposal.chi_squared(x);
  }
}

}  // namespace learnsweep
