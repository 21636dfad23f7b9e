#pragma once

#include "models/update/link.hpp"

namespace learnsweep::test {

/// A link that the program lacks: no student's squared length may exceed a cap. It also lowers the
/// cap whenever that binds, so that it has something to remember.
class LengthCap final : public Link {
 public:
  LengthCap(double cap, double lowering) : first_cap_(cap), lowering_(lowering) {
    remembered.emplace_back(1);
  }

  void start(Space& /*space*/, std::size_t lane) override { remembered[0](0, lane) = first_cap_; }

  void finish(Space& space, const Move& /*move*/) override {
    Lanes& cap = remembered[0][0];
    for (std::size_t k = 0; k < space.students(); ++k) {
      space.squared_length(k, factor_);
      space.packs([&](std::size_t i) {
        const Pack ratio = get(cap, i) / get(factor_, i);
        const auto binds = ratio < Pack(1.0);
        put(factor_, i, select(binds, sqrt(ratio), Pack(1.0)));
        put(cap, i, select(binds, lowering_ * get(cap, i), get(cap, i)));
      });
      space.scale(kStudents, k, factor_);
    }
  }

 private:
  Lanes factor_;
  double first_cap_;
  double lowering_;
};

}  // namespace learnsweep::test
