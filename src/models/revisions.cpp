#include "models/revisions.hpp"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "models/data/shelf.hpp"
#include "models/likelihoods/formula_likelihood.hpp"
#include "numerics/input_block.hpp"

namespace learnsweep {
namespace {

using Subject = Revision::Subject;

bool is_one_of(const Subject& subject, std::string_view key,
               std::initializer_list<std::string_view> names) {
  const auto* text = std::get_if<std::string>(subject.point.find(key));
  return text != nullptr && std::ranges::count(names, *text) > 0;
}

double number_of(const Subject& subject, std::string_view key) {
  const auto* number = std::get_if<double>(subject.point.find(key));
  return number != nullptr ? *number : 0;
}

/// A task from a user's likelihood. It is told by its keys, so that any program can tell it.
bool has_own_labels(const Subject& subject) {
  const auto has = [&](const char* key) { return subject.point.find(key) != nullptr; };
  return has("noise") && has("inputs") && has("learner") &&
         !is_one_of(subject, "task", {"perceptron", "logistic", "linear", "committee", "formula"});
}

bool took_inputs_for_normal(const Subject& subject) {
  if (subject.point.find("noise") == nullptr || subject.point.find("inputs") == nullptr ||
      is_one_of(subject, "inputs", {"gaussian"}))
    return false;
  if (subject.has_means || !is_one_of(subject, "inputs", {"sphere", "binary", "student-t"}))
    return true;
  const bool is_linear =
      is_one_of(subject, "task", {"linear"}) ||
      (is_one_of(subject, "task", {"committee"}) && is_one_of(subject, "activation", {"linear"}) &&
       (subject.point.find("teacher_activation") == nullptr ||
        is_one_of(subject, "teacher_activation", {"linear"})));
  const bool is_angle = subject.point.find("flip") != nullptr;
  return !is_linear && !(is_angle && is_one_of(subject, "inputs", {"sphere"}));
}

bool took_labels_for_linear(const Subject& subject) {
  return has_own_labels(subject) && subject.point.find("flip") == nullptr;
}

bool missed_rare_mistakes(const Subject& subject) {
  return is_one_of(subject, "task", {"mixture"}) && is_one_of(subject, "learner", {"network"}) &&
         (number_of(subject, "K") > 2 || number_of(subject, "signal") > 5);
}

/// Only the data can tell. A run has examined them before it adds to the point.
bool tested_on_training_rows(const Subject& subject) {
  const Value* checksum = subject.point.find(shelf::kChecksumKey);
  if (checksum == nullptr || number_of(subject, "test_share") == 0) return false;
  const std::optional<DataFacts> facts = shelf::facts_of(to_text(*checksum));
  return facts && facts->has_equal_rows;
}

bool missed_typed_bends(const Subject& subject) {
  if (!is_one_of(subject, "model", {"formula"}) ||
      !is_one_of(subject, "learner", {"bayes", "bayes-diagonal", "bayes-scalar", "batch-bayes"}))
    return false;
  static const Catalog catalog = standard_catalog();
  try {
    Keys keys(catalog, subject.point);
    const FormulaLikelihood of_classes(keys, true);
    // The other tasks may have either kind of label.
    const bool is_real = is_one_of(subject, "task", {"linear", "committee"}) ||
                         sees_only_residual(of_classes.expression());
    return is_real ? FormulaLikelihood(keys, false).bends_off_centre()
                   : of_classes.bends_off_centre();
  } catch (const Refusal&) {
    // Its formula names the keys of another program.
    return true;
  }
}

/// Its `eg` or its means may come from quasi-random points.
bool may_be_sampled(const Subject& subject) {
  if (subject.point.find("activation") == nullptr || is_one_of(subject, "task", {"data"}))
    return false;
  const auto is_named = [&](const char* key) {
    return subject.point.find(key) == nullptr ||
           is_one_of(subject, key, {"erf", "relu", "linear", "tanh"});
  };
  return subject.has_means || is_one_of(subject, "task", {"formula"}) || !is_named("activation") ||
         !is_named("teacher_activation");
}

bool starts_committee_from_matrices(const Subject& subject) {
  const Value* start = subject.point.find("start");
  return is_one_of(subject, "task", {"committee"}) && start != nullptr && is_matrices(*start);
}

/// Opper's learner for one field, with the full covariance.
bool is_one_field_bayes(const Subject& subject) {
  return is_one_of(subject, "learner", {"bayes", "bayes-plugin"}) &&
         !is_one_of(subject, "task", {"committee", "axis"});
}

bool is_taken_in_eights(const Subject& subject) {
  const double size = number_of(subject, "N");
  return is_one_field_bayes(subject) && size >= 65 && size <= 256;
}

/// A network whose steps, or whose errors on stored examples, are products of matrices.
bool is_taken_in_blocks(const Subject& subject) {
  const auto number = [&](const char* key) { return number_of(subject, key); };
  const auto count = [&](const char* key) { return static_cast<std::size_t>(number(key)); };
  const bool is_stored = number("pool") > 0 || is_one_of(subject, "task", {"data"});
  const bool is_plain = number("batch") <= 1 && number("momentum") == 0 &&
                        !is_one_of(subject, "constraint", {"projected", "spherical"});
  return is_one_of(subject, "engine", {"full"}) &&
         InputBlock::is_worthwhile(count("K"), count("N")) &&
         (is_stored || is_plain || number("batch") >= 8);
}

/// The parts of an update that had several copies, which rounded in different ways.
bool rounds_as_one_step(const Subject& subject) {
  const bool is_constrained = is_one_of(subject, "constraint", {"projected", "spherical"});
  const bool normalises = is_one_of(subject, "learner", {"bayes-scalar"}) ||
                          (is_one_of(subject, "task", {"axis"}) && number_of(subject, "eta") != 0);
  const bool is_reduced = is_one_of(subject, "engine", {"reduced"});
  const bool is_reduced_network = number_of(subject, "K") > 0 && is_reduced;
  const bool has_one_unit = number_of(subject, "K") == 1 && number_of(subject, "M") <= 1;
  const double r0 = number_of(subject, "r0");
  const double across = number_of(subject, "q0") - r0 * r0;
  const bool has_shells = subject.point.find("shells") != nullptr;
  // One field had a start of its own.
  const bool starts_anew =
      (across > 0 && across < 1e-15 * r0 * r0) ||
      (number_of(subject, "K") == 0 &&
       (is_reduced && !has_shells ? is_one_of(subject, "start", {"random"}) : r0 != 0));
  return is_constrained || normalises || starts_anew || number_of(subject, "momentum") > 0 ||
         (is_reduced_network && (has_one_unit || number_of(subject, "weight_decay") != 0));
}

/// The models came to share their numerical kernels, in place of having copies of their own.
bool rounds_as_shared_kernels(const Subject& subject) {
  const bool averages_its_model = subject.point.find("model") != nullptr &&
                                  !is_one_of(subject, "model", {"perceptron", "linear"}) &&
                                  !is_one_of(subject, "learner", {"sgd", "batch-ml", "batch-map"});
  const bool averages_its_labels =
      has_own_labels(subject) && (subject.has_means || subject.point.find("flip") == nullptr);
  const double size = number_of(subject, "N");
  const bool has_new_recursion = (is_one_field_bayes(subject) && size > 256) ||
                                 (is_one_of(subject, "learner", {"batch-bayes"}) &&
                                  !is_one_of(subject, "model", {"linear"}) && size >= 65);
  return averages_its_model || averages_its_labels || has_new_recursion ||
         is_one_of(subject, "learner", {"natural-gradient"}) || rounds_as_one_step(subject);
}

/// The matrices came to have the same bits on every processor, in place of Eigen's.
bool rounds_as_own_matrices(const Subject& subject) {
  const bool solves_offline =
      is_one_of(subject, "learner", {"batch-map"}) ||
      (is_one_of(subject, "learner", {"batch-ml"}) && !is_one_of(subject, "task", {"data"})) ||
      (is_one_of(subject, "learner", {"batch-bayes"}) && is_one_of(subject, "model", {"linear"}));
  const bool factorises_online =
      is_one_of(subject, "learner", {"bayes"}) &&
      (is_one_of(subject, "potential", {"clusters"}) || number_of(subject, "K") > 2);
  // Only then is Q − R T⁻¹ Rᵀ not diagonal.
  const Value* overlap = subject.point.find("teacher_overlap");
  const bool starts_from_root = overlap != nullptr && *overlap != Value(0.0) &&
                                number_of(subject, "r0") != 0 && number_of(subject, "K") > 1;
  return solves_offline || factorises_online || starts_from_root;
}

}  // namespace

void add_revisions(Catalog& catalog) {
  // Eigen factorises the matrices of a start, and rounds differently from the first release.
  catalog.add(Revision{starts_committee_from_matrices});
  // Faster generators.
  for (const char* law : {"binary", "student-t"}) catalog.revise(Point{{"inputs", law}});
  catalog.add(Revision{is_taken_in_eights});
  catalog.add(Revision{is_taken_in_blocks});
  // A table in place of a quadrature at each step.
  for (const char* model : {"logistic", "formula"})
    catalog.revise(Point{{"learner", "bayes-scalar"}, {"model", model}});
  // As many quasi-random points as are needed, in place of a fixed number.
  catalog.add(Revision{may_be_sampled});
  // The shortest solution, where features are linearly dependent.
  catalog.revise(Point{{"learner", "batch-ml"}, {"task", "data"}});
  catalog.add(Revision{rounds_as_shared_kernels});
  catalog.add(Revision{rounds_as_own_matrices});
  // Boost's erfc in place of the C library's.
  catalog.revise(Point{{"learner", "bayes"}, {"activation", "relu"}});

  catalog.add(Revision{took_inputs_for_normal,
                       "eg or mean(...) was that of Gaussian inputs, and not of the point's own"});
  catalog.add(Revision{took_labels_for_linear, "eg was that of the task linear"});
  catalog.add(Revision{missed_rare_mistakes, "eg missed rare mistakes"});
  catalog.add(Revision{tested_on_training_rows, "eg was tested on rows that equal training rows"});
  catalog.add(Revision{missed_typed_bends, "the learner missed jumps or kinks of log_likelihood"});
}

}  // namespace learnsweep
