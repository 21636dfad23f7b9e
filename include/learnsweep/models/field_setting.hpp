#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "learnsweep/models/input_law.hpp"
#include "learnsweep/models/keys.hpp"
#include "learnsweep/models/likelihood.hpp"
#include "learnsweep/models/potential.hpp"

namespace learnsweep {

/// A student's place relative to the teacher: w = r B + p e, with e a unit vector across B.
struct Overlap {
  double r = 0;
  double p = 0;

  [[nodiscard]] double q() const { return r * r + p * p; }
};

/// Where a student with one weight vector starts: the keys `start`, `q0` and `r0`.
struct FieldStart {
  bool random = false;
  double q0 = 1;
  double r0 = 0;
  /// q0 is a seed of order 1/N, and the flow starts from 0.
  bool vanishes = false;

  static FieldStart read(Keys& keys, double default_q0);

  [[nodiscard]] Vector weights(const World& world) const;
  /// The same distribution, for the reduced engine.
  [[nodiscard]] Overlap overlap(const StreamKey& key) const;
};

/// A vector with these overlaps, in a direction that the world's key decides.
Vector weights_with(const Overlap& overlap, const World& world);
Overlap overlap_of(std::span<const double> weights, const World& world);

/// All of a point that has one teacher and one student vector, apart from its learner.
struct FieldSetting {
  enum class Kind : std::uint8_t { classification, regression, axis, no_teacher };

  Kind kind = Kind::no_teacher;
  std::uint64_t size = 0;
  std::shared_ptr<const InputLaw> inputs;
  /// What makes the labels. On `axis` it is the potential.
  std::shared_ptr<const Likelihood> truth;
  /// What the student believes: null until `read_model`.
  std::shared_ptr<const Likelihood> model;
  /// Whether the two are the same.
  bool realizable = true;
  FieldStart start;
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

  /// Reads `task`, `N`, the input law, the task's keys and the start.
  static FieldSetting read(Keys& keys, double default_q0);

  enum class Smoothness : std::uint8_t { any, required };
  /// Reads `model`, `model_noise` and `model_flip`, for a learner with a likelihood.
  void read_model(Keys& keys, Smoothness smoothness);

  /// Null unless the task is `axis`.
  [[nodiscard]] const Potential* potential() const;
  /// The law of the teacher's field, for Gaussian inputs.
  [[nodiscard]] Potential::Mixture teacher_field() const;
  [[nodiscard]] double label(const Example& example) const;
  /// For normal inputs, and on a regression for labels that scatter around the teacher's field.
  [[nodiscard]] double generalisation_error(const Overlap& overlap) const;
  [[nodiscard]] bool has_normal_error() const;
};

/// The law that the key `inputs` names.
std::unique_ptr<InputLaw> read_inputs(Keys& keys);

}  // namespace learnsweep
