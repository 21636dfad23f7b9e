#pragma once

#include <memory>

#include "learnsweep/models/input_law.hpp"
#include "learnsweep/models/keys.hpp"
#include "learnsweep/models/likelihood.hpp"

namespace learnsweep {

/// The unsupervised task `axis`: the teacher's field b has the density φ(b) exp(−U(b)). As a
/// likelihood it is exp(−U(h)), whatever the label, with U's constant chosen to normalise that
/// density.
class Potential : public Likelihood {
 public:
  explicit Potential(double signal) : signal_(signal) {}

  [[nodiscard]] double signal() const { return signal_; }
  /// Whether B and −B give the same inputs.
  [[nodiscard]] virtual bool even() const = 0;
  /// A draw of b, from a standard normal and a uniform variate.
  [[nodiscard]] virtual double field(double normal, double uniform) const = 0;

  /// The density of b, as a mixture of normal distributions with a common variance.
  struct Mixture {
    std::vector<Node> means;
    double variance;
  };
  [[nodiscard]] virtual Mixture mixture() const = 0;

  [[nodiscard]] double label(double /*field*/, const LabelNoise& /*noise*/) const final {
    return 0;
  }
  void labels(const LaneExample& /*example*/, Lanes& /*labels*/) const final {}
  [[nodiscard]] NoiseNeeds noise_needs() const final { return {}; }

 private:
  double signal_;
};

}  // namespace learnsweep
