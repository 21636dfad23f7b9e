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

/// The key M, as a number of classes with orthonormal teachers.
std::size_t read_class_count(Keys& keys);

/// A formula's mean over the clusters' labels, given the teachers' fields. Those are its first
/// variables, and `label` is the number of another.
Expression given_fields(const Expression& of, std::size_t label, std::span<const Cluster> clusters);

/// The task `mixture`.
struct ClusterTask {
  static ClusterTask read(Keys& keys);

  [[nodiscard]] std::size_t teachers() const { return clusters.back().teacher + 1; }
  /// The clusters again, with the labels that a learner is shown.
  [[nodiscard]] std::vector<Cluster> with_flips() const;
  /// These draw the label given the teachers' fields, which is the same as knowing the cluster.
  [[nodiscard]] double label(const Example& example) const;
  void labels(const LaneExample& example, bool flips, Lanes& labels) const;

  double signal;
  double flip;
  std::vector<Cluster> clusters;
  std::shared_ptr<const InputLaw> inputs;
  std::size_t classes = 0;  ///< if each cluster is one, counted from 0; otherwise labels are ±1
};

}  // namespace learnsweep
