#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "learnsweep/models/input_law.hpp"
#include "learnsweep/models/likelihood.hpp"
#include "learnsweep/models/potential.hpp"

namespace learnsweep {

/// A student's place relative to the teacher: w = r B + p e, with e a unit vector across B.
struct Overlap {
  double r = 0;
  double p = 0;

  [[nodiscard]] double q() const { return r * r + p * p; }
};

/// What the averages over one teacher's and one student's field need to know of a point.
struct FieldSetting {
  enum class Kind : std::uint8_t { classification, regression, axis, no_teacher };

  Kind kind = Kind::no_teacher;
  std::uint64_t size = 0;
  std::shared_ptr<const InputLaw> inputs;
  /// What makes the labels, if one field decides their law. On `axis` it is the potential.
  std::shared_ptr<const Likelihood> truth;
  /// What the student believes; null for a learner without a likelihood.
  std::shared_ptr<const Likelihood> model;
  /// Whether the two are the same.
  bool realizable = true;
  /// On the task `mixture`. `truth` is then the law of the label, given the teacher's field.
  struct TwoClusters {
    double signal;
    double flip;
  };
  std::optional<TwoClusters> clusters;
  /// On the task `data`, where `truth` is null.
  bool is_data = false;
  /// Whether the task is a regression whose labels are not the teacher's field plus a noise.
  bool has_bent_labels = false;
  double teacher_drift = 0;

  /// Null unless the task is `axis`.
  [[nodiscard]] const Potential* potential() const {
    return kind == Kind::axis ? static_cast<const Potential*>(truth.get()) : nullptr;
  }
  /// The law of the teacher's field, for Gaussian inputs.
  [[nodiscard]] Potential::Mixture teacher_field() const {
    if (clusters) return {{{clusters->signal, 0.5}, {-clusters->signal, 0.5}}, 1};
    return potential() != nullptr ? potential()->mixture() : Potential::Mixture{{{0, 1}}, 1};
  }
};

}  // namespace learnsweep
