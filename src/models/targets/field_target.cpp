#include "models/targets/field_target.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "learnsweep/numerics/simd.hpp"
#include "models/bounds/best_curves.hpp"
#include "models/likelihoods/tail_caveat.hpp"

namespace learnsweep {
namespace {

Overlaps as_matrices(const Overlap& overlap) {
  Overlaps overlaps = Overlaps::zero(1, 1);
  overlaps.along(0, 0) = overlap.r;
  overlaps.across(0, 0) = overlap.p;
  return overlaps;
}

}  // namespace

FieldTarget::FieldTarget(const FieldSetting& setting, CovarianceShape covariance)
    : Target({.size = setting.size,
              .inputs = setting.inputs,
              .one_field = true,
              .teaches = setting.kind != FieldSetting::Kind::no_teacher && !setting.is_data,
              .classifies = setting.kind == FieldSetting::Kind::classification}),
      setting_(setting),
      covariance_(covariance) {
  if (shape().teaches) errors_.emplace(setting, covariance);
  if (setting.has_bent_labels) bent_error_ = std::make_unique<BentError>(setting);
}

Start FieldTarget::start() const {
  const auto& [random, q0, r0, vanishes] = setting_.start;
  return {random, as_matrices({r0, vanishes ? 0 : std::sqrt(std::max(q0 - r0 * r0, 0.0))})};
}

std::vector<Vector> FieldTarget::start_weights(const World& world) const {
  std::vector<Vector> weights;
  weights.push_back(setting_.start.weights(world));
  return weights;
}

Overlaps FieldTarget::start_overlaps(const StreamKey& key) const {
  return as_matrices(setting_.start.overlap(key));
}

Overlaps FieldTarget::measure(std::span<const Vector> weights, const World& world) const {
  return as_matrices(overlap_of(weights[0], world));
}

std::vector<std::string> FieldTarget::order_names() const {
  if (!shape().teaches) return {"q"};
  return {"q", "r"};
}

bool FieldTarget::provides(std::string_view quantity) const {
  if (quantity == "q" || quantity == "w") return true;
  if (quantity == "C") return covariance_ != CovarianceShape::none;
  if (quantity == "eg_train") {
    return setting_.inputs->reuse() != nullptr &&
           (shape().classifies || setting_.kind == FieldSetting::Kind::regression);
  }
  if (!errors_) return setting_.is_data && quantity == "eg";
  if (quantity == "theory_eg_online" || quantity == "theory_eg_batch")
    return setting_.inputs->closes_flow() && !setting_.clusters && !bent_error_;
  return quantity == "r" || quantity == "eg" || quantity == "teacher" ||
         errors_->provides(quantity);
}

void FieldTarget::observe(const Observation& observation, std::span<const Vector> weights,
                          std::span<const double> covariance) const {
  record_vectors(observation, weights);
  record_stored_errors(observation, weights);
  if (weights.empty()) return;
  const World& world = observation.world;
  const Recorder& recorder = observation.recorder;
  if (errors_) {
    errors_->observe(world, observation.step, {weights[0], covariance}, recorder,
                     observation.interruption);
  }

  const std::span<double> matrix = recorder.slot("C");
  if (matrix.empty()) return;
  if (covariance_ == CovarianceShape::full) {
    std::ranges::copy(covariance, matrix.begin());
    return;
  }
  std::ranges::fill(matrix, 0.0);
  for (std::size_t i = 0; i < world.size(); ++i) {
    matrix[i * (world.size() + 1)] = covariance_ == CovarianceShape::diagonal
                                         ? covariance[i]
                                         : covariance[0] / static_cast<double>(world.size());
  }
}

void FieldTarget::observe_lane(const StreamKey& key, std::int64_t step, const Overlaps& overlaps,
                               std::optional<double> trace, const Recorder& recorder) const {
  if (errors_) errors_->observe(key, step, only_overlap(overlaps), trace, recorder);
}

double FieldTarget::observation_seconds(Engine engine, std::span<const Quantity> quantities) const {
  double seconds =
      2e-7 + (engine == Engine::full ? 0.3e-9 * static_cast<double>(setting_.size) : 0);
  for (const Quantity& quantity : quantities) {
    seconds += 1e-9 * static_cast<double>(quantity.size()) +
               (errors_ ? errors_->seconds(quantity.name) : 0);
  }
  if (shape().teaches && !setting_.has_normal_error())
    seconds += (bent_error_ ? 1e-4 : 0) + real_input_seconds([&] { return error_function(); });
  return seconds + stored_error_seconds(quantities);
}

void FieldTarget::predict(std::span<const std::int64_t> steps, std::span<const Recorder> recorders,
                          const Interruption& interruption) const {
  if (steps.empty() || !errors_) return;
  errors_->predict(steps, recorders, interruption);
  if (!recorders[0].wants("theory_eg_online") && !recorders[0].wants("theory_eg_batch")) return;
  std::vector<double> alphas;
  for (const std::int64_t step : steps) {
    alphas.push_back(setting_.inputs->activity() * static_cast<double>(step) /
                     static_cast<double>(setting_.size));
  }
  const BestCurves curves = best_curves(setting_, alphas, interruption);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    recorders[i].set("theory_eg_online", with_atom(curves.online[i], steps[i] > 0));
    recorders[i].set("theory_eg_batch", with_atom(curves.batch[i], steps[i] > 0));
  }
}

double FieldTarget::prediction_seconds() const {
  return provides("theory_eg_online") ? best_curves_seconds(setting_) : 0;
}

std::string FieldTarget::theory_caveat() const {
  return tail_caveat(setting_);
}

Target::LaneError FieldTarget::lane_error() const {
  if (setting_.clusters || !shape().teaches || !setting_.has_normal_error()) return nullptr;
  const bool is_angle = setting_.kind != FieldSetting::Kind::regression;
  const bool either_sign = setting_.potential() != nullptr && setting_.potential()->even();
  return [=](std::size_t lanes, const Lanes& along, const Lanes& across, Lanes& errors) {
    for (std::size_t i = 0; i < lanes; i += kPackSize) {
      const Pack r = either_sign ? abs(load(&along[i])) : load(&along[i]);
      const Pack p = load(&across[i]);
      if (!is_angle) {
        store(&errors[i], 0.5 * ((1.0 - r) * (1.0 - r) + p * p));
        continue;
      }
      const Pack acute =
          select(r == Pack(0.0), Pack(0.5), xsimd::atan(p / abs(r)) / std::numbers::pi);
      store(&errors[i], select(r < Pack(0.0), 1.0 - acute, acute));
    }
  };
}

}  // namespace learnsweep
