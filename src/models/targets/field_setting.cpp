#include "learnsweep/models/field_setting.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include <fmt/format.h>

#include "learnsweep/models/catalog.hpp"
#include "learnsweep/numerics/special.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/averages/evidence_table.hpp"
#include "models/inputs/entries.hpp"
#include "models/inputs/mixture.hpp"
#include "models/likelihoods/axis.hpp"
#include "models/likelihoods/entries.hpp"
#include "models/likelihoods/formula_likelihood.hpp"

namespace learnsweep {
namespace {

constexpr double kRoundoff = std::numeric_limits<double>::epsilon();

/// q0 − r0², with what rounding leaves of a start on the teacher's line taken as 0.
double square_across(double q0, double r0) {
  const double square = q0 - r0 * r0;
  return std::abs(square) <= 4 * kRoundoff * q0 ? 0 : square;
}

Overlap exact_overlap(const FieldStart& start) {
  return {start.r0, std::sqrt(square_across(start.q0, start.r0))};
}

void read_clusters(Keys& keys, FieldSetting& setting) {
  const ClusterTask task = ClusterTask::read(keys);
  if (task.teachers() > 1) {
    throw Refusal("centres", "one field cannot tell the clusters of xor apart",
                  "Use the learner network, or centres: pair.");
  }
  setting.kind = FieldSetting::Kind::classification;
  setting.inputs = task.inputs;
  setting.clusters = {task.signal, task.flip};
  setting.truth = make_logistic(1 / (2 * task.signal), task.flip);
  setting.realizable = false;
}

void read_data(Keys& keys, FieldSetting& setting) {
  setting.inputs = read_data_inputs(keys);
  setting.kind = keys.choice("labels") == "real" ? FieldSetting::Kind::regression
                                                 : FieldSetting::Kind::classification;
  setting.is_data = true;
  setting.realizable = false;
}

/// What a student assumes where the sweep is silent.
struct NaturalModel {
  std::string name;
  double noise;
  double flip;
};

NaturalModel natural_model(Keys& keys, const FieldSetting& setting) {
  const bool classifies = setting.kind == FieldSetting::Kind::classification;
  if (setting.is_data) return {classifies ? "logistic" : "linear", 1, 0};
  if (setting.clusters)
    return {"logistic", 1 / (2 * setting.clusters->signal), setting.clusters->flip};
  return {keys.choice("task"), keys.number("noise"), classifies ? keys.number("flip") : 0};
}

}  // namespace

FieldStart FieldStart::read(Keys& keys, double default_q0) {
  const std::string kind = keys.choice("start");
  if (kind != "exact" && kind != "random") {
    throw Refusal("start", "only a committee starts from matrices",
                  "Use start: exact with q0 and r0, or start: random.");
  }
  FieldStart start{.random = kind == "random", .q0 = keys.number("q0", default_q0)};
  if (!start.random) start.r0 = keys.number("r0");
  if (square_across(start.q0, start.r0) < 0) {
    throw Refusal("r0",
                  fmt::format("no student has r0 = {} and q0 = {}, since r0^2 exceeds q0", start.r0,
                              start.q0),
                  fmt::format("Keep r0 within +-{}, or raise q0.", std::sqrt(start.q0)));
  }
  return start;
}

Vector FieldStart::weights(const World& world) const {
  if (!random) return weights_with(exact_overlap(*this), world);
  Vector weights = world.random_direction(Purpose::start, 0);
  scale(weights, std::sqrt(q0));
  return weights;
}

Overlap FieldStart::overlap(const StreamKey& key) const {
  if (!random) return exact_overlap(*this);
  ScalarStream stream(key, Purpose::start);
  const double along = stream.normal();
  const double across = std::sqrt(stream.chi_squared(static_cast<double>(key.size - 1)));
  const double factor = std::sqrt(q0) / std::hypot(along, across);
  return {factor * along, factor * across};
}

Vector weights_with(const Overlap& overlap, const World& world) {
  Vector weights = world.orthogonal_direction(Purpose::start, 0);
  scale_and_add(overlap.p, weights, overlap.r, world.teachers[0]);
  return weights;
}

Overlap overlap_of(std::span<const double> weights, const World& world) {
  const Vector& teacher = world.teachers[0];
  const double r = world.overlap(weights, teacher);
  const double q = world.overlap(weights, weights);
  if (!(q - r * r < 1e-3 * q)) return {r, std::sqrt(q - r * r)};

  // Near the teacher q − r² cancels, so take the part across it as a vector.
  Vector across(weights.begin(), weights.end());
  scale_and_add(1, across, -r, teacher);
  const double left_along = world.overlap(across, teacher);
  const double square = world.overlap(across, across) - left_along * left_along;
  // Rounding alone leaves a multiple of the teacher this far from its line.
  const bool on_line = square <= 16 * kRoundoff * kRoundoff * q;
  return {r, on_line ? 0 : std::sqrt(square)};
}

std::unique_ptr<InputLaw> read_inputs(Keys& keys) {
  const auto& laws = keys.catalog().input_laws();
  return with_pool(keys,
                   std::ranges::find(laws, keys.choice("inputs"), &InputEntry::name)->build(keys));
}

FieldSetting FieldSetting::read(Keys& keys, double default_q0) {
  FieldSetting setting{.size = static_cast<std::uint64_t>(keys.number("N"))};
  if (const LikelihoodEntry* task = keys.catalog().find_likelihood(keys.choice("task"))) {
    setting.kind = task->classifies ? Kind::classification : Kind::regression;
    const double noise = keys.number("noise");
    setting.truth = task->build(noise, task->classifies ? keys.number("flip") : 0);
    setting.inputs = read_inputs(keys);
    setting.has_bent_labels =
        !task->classifies && keys.choice("task") != "linear" && !is_additive(*setting.truth);
  } else if (keys.choice("task") == "mixture") {
    read_clusters(keys, setting);
  } else if (keys.choice("task") == "data") {
    read_data(keys, setting);
    setting.start = {.random = true, .q0 = keys.number("q0", default_q0)};
    return setting;
  } else {
    setting.kind = Kind::axis;
    auto potential = read_potential(keys);
    setting.truth = potential;
    setting.inputs = with_pool(keys, axis_inputs(keys, std::move(potential)));
  }
  setting.start = FieldStart::read(keys, default_q0);
  return setting;
}

void FieldSetting::read_model(Keys& keys, Smoothness smoothness) {
  if (kind == Kind::axis) {
    model = truth;
    return;
  }
  const std::string task = keys.choice("task");
  const NaturalModel natural = natural_model(keys, *this);
  const LikelihoodEntry* named = keys.catalog().find_likelihood(keys.choice("model", natural.name));
  const bool classifies = kind == Kind::classification;
  if (named == nullptr) {
    model = std::make_shared<FormulaLikelihood>(keys, classifies);
    realizable = false;
    if (model->width() > 0 || (classifies && smoothness == Smoothness::any)) return;
    throw Refusal("log_likelihood", "it jumps, and " + keys.choice("learner") + " needs its slope",
                  "Round the jump off, for example with sigmoid.");
  }
  const LikelihoodEntry& entry = *named;
  const double noise = keys.number("model_noise", natural.noise);
  const double flip = classifies ? keys.number("model_flip", natural.flip) : 0;
  if (entry.classifies != classifies) {
    throw Refusal(
        "model",
        fmt::format("the model {} cannot describe the labels of the task {}", entry.name, task),
        "Use a model whose labels are of the same kind, or leave model out.");
  }
  if (noise == 0 && (smoothness == Smoothness::required || !entry.has_noise_free_limit)) {
    throw Refusal(
        natural.noise == 0 ? "noise" : "model_noise",
        fmt::format("{} needs a model with noise on the task {}", keys.choice("learner"), task),
        natural.name == task
            ? "Set noise above 0, or keep the teacher as it is and set model_noise above 0."
            : "Set model_noise above 0.");
  }
  realizable = entry.name == task && noise == natural.noise && flip == natural.flip;
  model = realizable ? truth : entry.build(noise, flip);
}

const Potential* FieldSetting::potential() const {
  return kind == Kind::axis ? static_cast<const Potential*>(truth.get()) : nullptr;
}

Potential::Mixture FieldSetting::teacher_field() const {
  if (clusters) return {{{clusters->signal, 0.5}, {-clusters->signal, 0.5}}, 1};
  return potential() != nullptr ? potential()->mixture() : Potential::Mixture{{{0, 1}}, 1};
}

double FieldSetting::label(const Example& example) const {
  if (is_data) return example.label;
  return truth ? truth->label(example.teacher_fields[0], example.noise) : 0;
}

double FieldSetting::generalisation_error(const Overlap& overlap) const {
  const auto [r, p] = overlap;
  if (kind == Kind::regression) return 0.5 * ((1 - r) * (1 - r) + p * p);
  if (r == 0 && p == 0) return 0.5;
  if (clusters) return normal_cdf(-clusters->signal * r / std::hypot(r, p));
  const bool either_sign = kind == Kind::axis && potential()->even();
  return std::atan2(p, either_sign ? std::abs(r) : r) / std::numbers::pi;
}

bool FieldSetting::has_normal_error() const {
  using enum Components::Kind;
  if (has_bent_labels || inputs->activity() < 1) return false;
  const Components::Kind law = inputs->fresh().components().kind;
  return law == normal || law == sphere || (kind == Kind::regression && law != unknown);
}

}  // namespace learnsweep
