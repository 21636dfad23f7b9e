#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "learnsweep/numerics/quadrature.hpp"
#include "models/posterior/scalar_eigen.hpp"

// Integrals over up to three normal variables, for the Bayesian step. They carry their scale as a
// logarithm, since a surprising label puts all the weight far in the tails.

namespace learnsweep {

inline constexpr Eigen::Index kMaxFields = 3;

/// Entries past the number of fields in use are zero.
using Triple = Eigen::Vector3d;
/// By rows, so that a product with a Triple sums in the order of a dot product.
using Triples = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>;

/// The unit vector along the part of `v` that is orthogonal to the first `count` rows of `axes`.
Triple orthonormal(Triple v, const Triples& axes, Eigen::Index count);

/// The integrals of 1, ξ and ξξᵀ against a density, all divided by exp(`log_scale`).
struct Moments {
  double log_scale = -std::numeric_limits<double>::infinity();
  double mass = 0;
  Triple first = Triple::Zero();
  Triples second = Triples::Zero();

  void add(const Moments& other, double weight = 1);
  /// Gives a coordinate that was not integrated over, and so far zero, this value.
  void fix(Eigen::Index axis, double value);
  /// The moments of shift + matrix·ξ.
  [[nodiscard]] Moments mapped(const Triple& shift, const Triples& matrix) const;

  [[nodiscard]] double log_mass() const;
  [[nodiscard]] Triple mean() const { return 1 / mass * first; }
  [[nodiscard]] Triples covariance() const {
    return 1 / mass * second - mean() * mean().transpose();
  }
};

/// The nodes of one panel: Kronrod's 15.
inline constexpr std::size_t kPanelNodes = 15;
using PanelValues = std::array<double, kPanelNodes + 1>;

/// Where a coordinate is integrated against the standard normal density.
struct Range {
  Eigen::Index axis = 0;
  std::vector<double> edges;  ///< of the first panels, ascending
  double tolerance = 1e-5;    ///< for the embedded Gauss rule; the result is far better

  /// Panels that resolve the normal density and the features.
  static Range between(Eigen::Index axis, double from, double to,
                       std::span<const Feature> features);
};

/// Halves panels until the integral settles. `slice` integrates over the remaining coordinates.
Moments integrate(const Range& range, const std::function<Moments(double)>& slice);

/// The same for the last coordinate. `log_density` takes a panel's nodes at once.
Moments integrate_last(const Range& range,
                       const std::function<PanelValues(const PanelValues&)>& log_density);

}  // namespace learnsweep
