#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "learnsweep/models/archive.hpp"
#include "learnsweep/models/likelihood.hpp"
#include "models/posterior/opper_update.hpp"
#include "numerics/matrix.hpp"

namespace learnsweep {

struct FieldProblem;
struct Moments;

/// A model without noise shrinks C without end on examples that contradict it. A step likelihood
/// is no longer evaluated exactly far below this variance.
inline constexpr double kLeastVariance = 1e-150;

/// Throws a Breakdown unless C is positive along x, where v = xᵀCx, both before and after `gain`.
void check_gain(const Gain& gain, double variance);

/// Throws the Breakdown of a covariance that is not positive definite.
[[noreturn]] void lose_positivity();

/// Saves or restores the lower triangle.
void archive_symmetric(Matrix& symmetric, Archive& archive);

/// A normal distribution over the weights of one or more units, with a full covariance that is
/// symmetric to the last bit. A vector over all weights holds a padded block for each unit, and C
/// has such a vector for each weight.
class Belief {
 public:
  /// The gain of example `index`, from h = w·x and v = xᵀCx as the earlier ones left them.
  using Rule = std::function<Gain(std::size_t index, double field, double variance)>;

  /// Below this N the matrix fits the first cache, and plain loops over both of its triangles beat
  /// matrix products.
  static constexpr std::size_t kSmallestBatched = 65;

  /// Of one unit.
  Belief(Vector mean, Matrix covariance);
  /// A prior, in which all weights are independent and have the same variance.
  Belief(std::span<const Vector> means, std::size_t size, double variance);

  /// How many examples `absorb` should get at once.
  static std::size_t batch_size(std::size_t size);

  /// For one unit: takes the columns of `inputs` in order, as if one by one, to rounding. Throws a
  /// Breakdown if C does not stay positive along them.
  void absorb(MatrixView inputs, const Rule& rule, const Forgetting& forgetting = {});
  /// For up to three units. `posterior` gets the fields' prior, and adds the label.
  void absorb(std::span<const double> input, const std::function<Moments(FieldProblem&)>& posterior,
              const Fading& fading = {});
  /// For an example that teaches nothing.
  void fade(const Fading& fading) { move_along(directions_[0], {}, fading); }
  /// Throws a Breakdown unless one unit's C is positive definite. It takes N³/3 operations.
  void check_positive() const;

  [[nodiscard]] const Vector& mean() const { return mean_; }
  [[nodiscard]] const Matrix& covariance() const { return covariance_; }
  /// The mean, unit by unit.
  [[nodiscard]] std::vector<Vector> means() const;
  /// An entry of C, for weights that are counted through all units.
  [[nodiscard]] double covariance(std::size_t i, std::size_t j) const {
    return covariance_(place(i), j);
  }

  /// One unit's state, with one triangle of C.
  void archive(Archive& archive);
  void archive_with_both_triangles(Archive& archive);

 private:
  class PlainKernel;

  /// Where a weight stands in a vector over all of them.
  [[nodiscard]] std::size_t place(std::size_t weight) const {
    return weight / size_ * padded(size_) + weight % size_;
  }
  /// w += g1·direction and C += g2·direction directionᵀ, in both triangles, and then both fade.
  /// Scales `direction`.
  void move_along(Vector& direction, const Gain& gain, const Fading& fading = {});

  std::size_t size_;  ///< N
  Vector mean_;
  Matrix covariance_;
  std::vector<Vector> directions_;  ///< scratch for Cx, with x shown to each unit in turn
};

/// The rule's gain for one input, after `check_gain`.
Gain checked_gain(const Belief::Rule& rule, std::span<const double> input, std::size_t index,
                  double field, double variance);

}  // namespace learnsweep
