#include "models/targets/field_target.hpp"

#include <algorithm>
#include <cmath>

#include "models/averages/evidence_table.hpp"
#include "models/averages/evidence_time.hpp"
#include "models/averages/formula_nodes.hpp"
#include "models/bounds/best_curves.hpp"
#include "models/likelihoods/tail_caveat.hpp"
#include "models/observables/overlap.hpp"

namespace learnsweep {
namespace {

/// For a formula that does not name b, in the variables of FormulaNodes.
Expression of_field_and_label(const Expression& of) {
  Expression result;
  result.root = result.graph.copy(of.graph, of.root,
                                  [&](std::size_t n) { return result.graph.variable(n - 1); });
  return result;
}

}  // namespace

std::shared_ptr<const Network> make_target(Setting setting) {
  if (setting.has_field_theory()) return std::make_shared<FieldTarget>(std::move(setting));
  if (setting.mixture) return make_cluster_network(std::move(setting));
  if (!setting.class_biases.empty()) return make_argmax_network(std::move(setting));
  return std::make_shared<Network>(std::move(setting));
}

FieldTarget::FieldTarget(Setting given) : Network(std::move(given)) {
  // Opper's errors are distances from a teacher among the weights.
  if (shape().teaches && shape().inputs->features() == nullptr)
    errors_.emplace(setting(), setting().student.covariance);
  if (setting().has_bent_labels) bent_error_ = std::make_unique<BentError>(setting());
}

// Unlike the general way it seldom copies a vector, and finds a student on the teacher's line
// exactly.
Overlaps FieldTarget::measure(std::span<const Vector> weights, const World& world) const {
  if (world.features) return Network::measure(weights, world);
  const auto [r, p] = overlap_of(weights[0], world);
  return {Matrix::scaled_identity(1, r), Matrix::scaled_identity(1, p)};
}

bool FieldTarget::provides(std::string_view quantity) const {
  if (errors_ && (quantity == "theory_eg_online" || quantity == "theory_eg_batch"))
    return setting().inputs->closes_flow() && !setting().clusters && !bent_error_;
  return Network::provides(quantity) || (errors_ && errors_->provides(quantity));
}

void FieldTarget::observe(const Observation& observation, std::span<const Vector> weights,
                          std::span<const double> covariance) const {
  Network::observe(observation, weights, covariance);
  if (weights.empty() || !errors_) return;
  errors_->observe(observation.world, observation.step, {weights[0], covariance},
                   observation.recorder, observation.interruption);
}

void FieldTarget::observe_lane(const StreamKey& key, std::int64_t step, const Overlaps& overlaps,
                               std::optional<double> trace, const Recorder& recorder) const {
  if (errors_) errors_->observe(key, step, only_overlap(overlaps), trace, recorder);
}

double FieldTarget::quantity_seconds(std::string_view name) const {
  if (name == "eg" && shape().teaches && !has_closed_error())
    return (bent_error_ ? 1e-4 : 0) + real_input_seconds([&] { return error_of_fields(); });
  return stored_error_seconds(name) + (errors_ ? errors_->seconds(name) : 0);
}

void FieldTarget::predict(std::span<const std::int64_t> steps, std::span<const Recorder> recorders,
                          const Interruption& interruption) const {
  if (steps.empty() || !errors_) return;
  if (setting().teacher_drift == 0) errors_->predict(steps, recorders, interruption);
  if (!recorders[0].wants("theory_eg_online") && !recorders[0].wants("theory_eg_batch")) return;
  std::vector<double> alphas;
  for (const std::int64_t step : steps) {
    alphas.push_back(setting().inputs->activity() * static_cast<double>(step) /
                     static_cast<double>(setting().size));
  }
  const Overlap start = only_overlap(setting().start.limit);
  const BestCurves curves = best_curves(setting(), start, alphas, interruption);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    recorders[i].set("theory_eg_online", with_atom(curves.online[i], steps[i] > 0));
    recorders[i].set("theory_eg_batch", with_atom(curves.batch[i], steps[i] > 0));
  }
}

double FieldTarget::prediction_seconds() const {
  if (!provides("theory_eg_online")) return 0;
  // The best curves take a table of some 60 averages over the field and the label.
  const Likelihood& truth = *setting().truth;
  const std::size_t nodes = setting().kind != FieldSetting::Kind::regression
                                ? 400
                                : (is_additive(truth) ? 2 : 8) * truth.outcomes(0, 0).size();
  return 60 * static_cast<double>(nodes) * evidence_seconds(truth, true);
}

std::string FieldTarget::theory_caveat() const {
  std::string caveat = tail_caveat(setting());
  if (setting().teacher_drift == 0) return caveat;
  return caveat + (caveat.empty() ? "" : " ") + kDriftEndsAsymptotes;
}

double FieldTarget::normal_mean(const Expression& of, const Overlaps& overlaps) const {
  if (of.depends_on(0)) return Network::normal_mean(of, overlaps);
  FormulaNodes quadrature(setting(), of_field_and_label(of), 2);
  const auto [nodes, error, ignored] = quadrature.at(only_overlap(overlaps), std::array{0.0, 0.0});
  const std::vector<double> values = quadrature.values_at(nodes);
  double sum = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i) sum += nodes[i].weight * values[i];
  const bool is_remote = std::abs(sum) < formula::kRemote &&
                         of.graph.degree(of.root, formula::Variables().set(), true) == 0;
  // That estimate is for the square, so the general way may still serve.
  return error < 1e-6 && !is_remote ? sum : Network::normal_mean(of, overlaps);
}

formula::MeanEffort FieldTarget::normal_effort(const Expression& of) const {
  if (of.depends_on(0)) return Network::normal_effort(of);
  return {1e-5 + FormulaNodes::seconds(setting(), of_field_and_label(of))};
}

}  // namespace learnsweep
