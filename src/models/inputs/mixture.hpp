#pragma once

#include <memory>
#include <span>
#include <vector>

#include "learnsweep/models/input_law.hpp"
#include "learnsweep/models/keys.hpp"
#include "models/catalog/formulas.hpp"

namespace learnsweep {

/// A standard normal cloud around `shift` times one teacher.
struct Cluster {
  std::size_t teacher;
  double shift;
  double label;
  double weight;
};

/// A formula's mean over the clusters' labels, given the teachers' fields. Those are its first
/// variables, and `label` is the number of another.
Expression given_fields(const Expression& of, std::size_t label, std::span<const Cluster> clusters);

/// The task `mixture`.
struct ClusterTask {
  static ClusterTask read(Keys& keys);

  [[nodiscard]] std::size_t teachers() const { return clusters.size() / 2; }
  /// The clusters again, with the labels that a learner is shown.
  [[nodiscard]] std::vector<Cluster> with_flips() const;
  /// Draws the label given the teachers' fields, which is the same as knowing the cluster.
  void labels(std::size_t lanes, const double* const* fields, const double* uniform,
              const double* flipping, double* labels) const;

  double signal;
  double flip;
  std::vector<Cluster> clusters;
  std::shared_ptr<const InputLaw> inputs;
};

}  // namespace learnsweep
