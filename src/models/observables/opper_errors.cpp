#include "models/observables/opper_errors.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/averages/evidence_time.hpp"
#include "models/inputs/shells.hpp"
#include "models/observables/overlap.hpp"
#include "numerics/matrix.hpp"

namespace learnsweep {
namespace {

/// The mean squared lengths of unit errors: Euclidean lengths of vectors that are unit under Σ.
struct ErrorLengths {
  double along = 1;   ///< E|B|²
  double across = 0;  ///< Tr Σ⁻¹ − E|B|²
};

ErrorLengths error_lengths(const FieldSetting& setting, const Interruption& interruption) {
  const InputLaw& inputs = *setting.inputs;
  if (!inputs.has_variances()) return {1, static_cast<double>(setting.size) - 1};
  const std::vector<Shell> shells = shells_or_components(inputs, setting.size);
  const std::vector<double> shares = mean_shares(shells, true, interruption);
  ErrorLengths lengths{0, 0};
  for (std::size_t i = 0; i < shells.size(); ++i) {
    lengths.along += shares[i] / shells[i].variance;
    lengths.across += (static_cast<double>(shells[i].size) - shares[i]) / shells[i].variance;
  }
  return lengths;
}

}  // namespace

OpperErrors::OpperErrors(FieldSetting setting, CovarianceShape shape)
    : setting_(std::move(setting)), shape_(shape), law_(FieldLaw::of(setting_)) {
  if (!setting_.model) setting_.model = setting_.truth;
}

bool OpperErrors::provides(std::string_view quantity) const {
  if (quantity == "error" && setting_.realizable) return true;
  // Opper's matrices must exist and be known.
  if (!law_ || setting_.model->width() == 0 || !setting_.model->is_regular()) return false;
  constexpr std::string_view kTheory = "theory_";
  if (quantity.starts_with(kTheory)) quantity.remove_prefix(kTheory.size());
  if (quantity == "kl_predictive") {
    // On `axis` only a full covariance comes with a normalised predictive distribution.
    return setting_.potential() != nullptr ? shape_ == CovarianceShape::full
                                           : shape_ != CovarianceShape::none;
  }
  return quantity == "error" || quantity == "fisher_error" || quantity == "kl_plugin";
}

double OpperErrors::seconds(std::string_view quantity) const {
  constexpr double kTypicalNodes = 4000;
  if (quantity == "kl_plugin") return kTypicalNodes * evidence_seconds(*setting_.model, false);
  if (quantity != "kl_predictive") return 0;
  const auto size = static_cast<double>(setting_.size);
  // Sixteen sampled inputs each meet the covariance.
  const double rows = shape_ == CovarianceShape::full ? size : 0;
  const double sampling = shape_ == CovarianceShape::scalar ? 0 : 16 * size * (50 + 0.25 * rows);
  return 2 * kTypicalNodes * evidence_seconds(*setting_.model, true) +
         1e-9 * (sampling + (setting_.potential() != nullptr ? 0.3 * size * size * size : 0));
}

const Information& OpperErrors::matrices() const {
  return matrices_.get([&] { return information(setting_, law_.value()); });
}

EntropicError OpperErrors::entropic_error() const {
  return {setting_, law_.value(), matrices().best_length};
}

double OpperErrors::target(const Overlap& overlap) const {
  const Potential* potential = setting_.potential();
  if (potential != nullptr && potential->even() && overlap.r < 0) return -1;
  return setting_.realizable ? 1 : matrices().best_length;
}

void OpperErrors::observe(const Overlap& overlap, const Recorder& recorder) const {
  if (recorder.wants("fisher_error")) {
    const Eigenvalues& curvature = matrices().curvature;
    recorder.set("fisher_error", curvature.across * overlap.p * overlap.p +
                                     curvature.along * std::pow(overlap.r - target(overlap), 2));
  }
  if (recorder.wants("kl_plugin") && measurable(overlap)) {
    const double log_normaliser =
        setting_.potential() != nullptr ? setting_.model->averaged(0, 0, overlap.q()).log : 0;
    recorder.set("kl_plugin", entropic_error().plugin(overlap) + log_normaliser);
  }
}

bool OpperErrors::measurable(const Overlap& overlap) const {
  return overlap.q() <= kDivergenceThreshold && std::isfinite(matrices().best_length);
}

// The factor exp(−s²(|w|² − 1)/2) of the normalised likelihood is absorbed into the posterior.
double OpperErrors::predictive_on_axis(const World& world, std::int64_t step,
                                       const Posterior& posterior,
                                       const Interruption& interruption) const {
  const double strength = std::pow(setting_.potential()->signal(), 2);
  const std::size_t size = world.size();
  Matrix matrix = Matrix::scaled_identity(size, 1);
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t i = j; i < size; ++i) {
      matrix(i, j) += strength * posterior.covariance[j * size + i];
    }
  }
  const Cholesky factor(std::move(matrix));
  Vector mean(posterior.weights.begin(), posterior.weights.end());
  factor.solve(mean);
  std::vector<double> covariance(posterior.covariance.begin(), posterior.covariance.end());
  for (std::size_t j = 0; j < size; ++j) {
    interruption();
    factor.solve(std::span(covariance).subspan(j * size, size));
  }
  const auto sample = VarianceSample::of(world, step, {mean, covariance}, shape_, interruption);
  return entropic_error().predictive(overlap_of(mean, world), sample) +
         (factor.log_determinant() + strength * (dot(posterior.weights, mean) - 1)) / 2;
}

void OpperErrors::predict(std::span<const std::int64_t> steps, std::span<const Recorder> recorders,
                          const Interruption& interruption) const {
  const auto size = static_cast<double>(setting_.size);
  const auto set = [&](std::string_view name, const auto& coefficient) {
    if (!recorders.front().wants(name)) return;
    const double value = coefficient(matrices().curvature, matrices().scatter);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (steps[i] > 0) recorders[i].set(name, value / static_cast<double>(steps[i]));
    }
  };
  const auto trace = [&](const Eigenvalues& a, const Eigenvalues& b) {
    return (size - 1) * b.across / a.across + b.along / a.along;
  };
  set("theory_error", [&](const Eigenvalues& a, const Eigenvalues& b) {
    const ErrorLengths lengths = error_lengths(setting_, interruption);
    return lengths.across * b.across / (a.across * a.across) +
           lengths.along * b.along / (a.along * a.along);
  });
  set("theory_fisher_error", trace);
  set("theory_kl_plugin", [&](const auto& a, const auto& b) { return trace(a, b) / 2; });
  set("theory_kl_predictive",
      [&](const auto& a, const auto& /*b*/) { return std::isnan(a.along) ? a.along : size / 2; });
}

void OpperErrors::observe(const World& world, std::int64_t step, const Posterior& posterior,
                          const Recorder& recorder, const Interruption& interruption) const {
  if (!recorder.wants("error") && !recorder.wants("fisher_error") && !recorder.wants("kl_plugin") &&
      !recorder.wants("kl_predictive")) {
    return;
  }

  const Overlap overlap = overlap_of(posterior.weights, world);
  observe(overlap, recorder);
  if (recorder.wants("error")) {
    Vector error(posterior.weights.begin(), posterior.weights.end());
    scale_and_add(1, error, -target(overlap), world.teachers[0]);
    recorder.set("error", dot(error, error));
  }
  if (!recorder.wants("kl_predictive") || !measurable(overlap)) return;
  if (setting_.potential() != nullptr) {
    recorder.set("kl_predictive", predictive_on_axis(world, step, posterior, interruption));
  } else {
    const auto sample = VarianceSample::of(world, step, posterior, shape_, interruption);
    recorder.set("kl_predictive", entropic_error().predictive(overlap, sample));
  }
}

void OpperErrors::observe(const StreamKey& key, std::int64_t step, const Overlap& overlap,
                          std::optional<double> trace, const Recorder& recorder) const {
  observe(overlap, recorder);
  if (recorder.wants("error")) {
    recorder.set("error", std::pow(overlap.r - target(overlap), 2) + overlap.p * overlap.p);
  }
  if (trace && recorder.wants("kl_predictive") && measurable(overlap)) {
    recorder.set("kl_predictive", entropic_error().predictive(
                                      overlap, VarianceSample::isotropic(key, step, *trace)));
  }
}

}  // namespace learnsweep
