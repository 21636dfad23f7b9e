#pragma once

#include <memory>
#include <optional>

#include "models/averages/field_setting.hpp"
#include "models/core/start.hpp"
#include "models/inputs/mixture.hpp"
#include "models/observables/variance_sample.hpp"
#include "models/units/teacher.hpp"

namespace learnsweep {

/// It answers f = Σ_k v_k g(h_k + bias_k), or has such an output for each class. One field is K =
/// 1, g(u) = u and v = 1.
struct StudentForm {
  /// Which of those the sweep may choose.
  enum class Kind : std::uint8_t {
    one_field,  ///< none
    committee,  ///< K and g. A committee that teaches it has the same g, and no other keys.
    network,    ///< all
    field_for_each_class,  ///< the biases. The outputs are h_k + bias_k.
  };

  Kind kind = Kind::one_field;
  std::size_t units = 1;
  UnitFunction::Pointer activation = UnitFunction::identity();
  std::optional<Expression> outputs;  ///< v at the start, of kOutputVariables; empty for 1
  bool has_outputs = false;           ///< whether v is part of the results
  std::optional<Expression> biases;   ///< at the start, of unit and z; empty for 0
  bool has_biases = false;
  std::size_t classes = 0;  ///< 0 for one output
  /// What a learner with one field keeps of its uncertainty.
  CovarianceShape covariance = CovarianceShape::none;
};

/// All of a point but the way in which it learns: the task, the student and its start.
struct Setting : FieldSetting {
  enum class Smoothness : std::uint8_t { any, required };

  StudentForm student;
  Start start{false, Overlaps::zero(1, 1)};
  /// It gives the noiseless label, against which the student is judged.
  std::shared_ptr<const Teacher> teacher = Teacher::absent(1);
  /// Whether the sweep describes that, as on `committee` and `formula`.
  bool has_network_teacher = false;
  /// The size of the normal noise that is added to it.
  double noise = 0;
  /// If the error is squared but the point classifies: the answer that parts the classes.
  std::optional<double> threshold;
  /// For a student with units on the task `mixture`.
  std::optional<ClusterTask> mixture;
  /// On the task `argmax`: those of the teachers.
  std::vector<double> class_biases;
  /// As in Target::Shape.
  bool is_wide = false;
  /// The rate at which a learner with one variance forgets.
  double model_drift = 0;

  /// Reads the keys of all three. Throws a Refusal if the learner cannot use the task's labels.
  static Setting read(Keys& keys, double default_q0,
                      StudentForm::Kind student = StudentForm::Kind::one_field);
  /// Reads `model`, `model_noise` and `model_flip`, for a learner with a likelihood.
  void read_model(Keys& keys, Smoothness smoothness);
  /// For a Bayesian on-line learner.
  double read_model_drift(Keys& keys) const { return keys.number("model_drift", teacher_drift); }

  /// Whether a formula of the user's makes the labels, which may then be NaN.
  [[nodiscard]] bool has_typed_teacher() const {
    return has_network_teacher && teacher->is_typed();
  }
  /// Whether the student and the task each have one field by definition. Much is then known in
  /// closed form, or by exact quadrature.
  [[nodiscard]] bool has_field_theory() const {
    return student.kind == StudentForm::Kind::one_field && !has_network_teacher;
  }
};

}  // namespace learnsweep
