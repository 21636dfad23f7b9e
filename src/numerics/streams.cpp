#include "learnsweep/numerics/streams.hpp"

#include <cmath>
#include <numbers>

#include <Random123/threefry.h>

#include "numerics/gamma_proposal.hpp"

namespace learnsweep {

std::array<std::uint64_t, 4> random_block(const StreamKey& key, Purpose purpose,
                                          std::uint64_t position, std::uint64_t index) {
  const auto block = r123::Threefry4x64()(
      {{position, index, 0, 0}},
      {{key.seed, key.size, key.replica, static_cast<std::uint64_t>(purpose)}});
  return {block[0], block[1], block[2], block[3]};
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
    if (proposal.accepts(x, uniform())) return shrink * proposal.chi_squared(x);
  }
}

}  // namespace learnsweep
