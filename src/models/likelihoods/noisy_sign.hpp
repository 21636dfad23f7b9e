#pragma once

#include "formula/graph.hpp"
#include "learnsweep/models/likelihood.hpp"

namespace learnsweep {

/// y = sign(h + noise·z), inverted with probability `flip`. The operation `rise` is the
/// distribution function of z.
class NoisySign : public Likelihood {
 public:
  NoisySign(formula::Op rise, double noise, double flip)
      : noise_(noise), flip_(flip), rise_(rise) {}

  [[nodiscard]] double width() const final { return noise_; }
  [[nodiscard]] bool is_log_concave() const final { return flip_ == 0; }

  /// P(y = 1) as a formula of the field.
  [[nodiscard]] formula::Id chance_of_positive(formula::Graph& graph, formula::Id field) const {
    const formula::Id clean = noise_ > 0 ? graph.apply(rise_, graph.scaled(1 / noise_, field))
                                         : graph.apply(formula::Op::less, graph.constant(0), field);
    return graph.add(graph.constant(flip_), graph.scaled(1 - 2 * flip_, clean));
  }

 protected:
  double noise_;
  double flip_;

 private:
  formula::Op rise_;
};

}  // namespace learnsweep
