#include "models/averages/real_inputs.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "formula/sampled_mean.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/averages/methods.hpp"

namespace learnsweep {
namespace {

using Kind = Components::Kind;

/// The sizes up to which all inputs of signs are taken: first while that is the fastest way, and
/// then if there is no other exact one.
struct Enumerable {
  std::uint64_t cheaply;
  std::uint64_t at_need;
};

Enumerable enumerable(const FieldFunction& function) {
  if (function.compares_signs) return {32, 42};
  return {16, function.noise_mean ? 16U : 24U};
}

bool covariance_decides(const Components& components, const FieldFunction& function) {
  if (components.kind == Kind::sphere && function.compares_signs) return true;
  return function.is_low_polynomial && components.kind != Kind::unknown;
}

}  // namespace

double aim_for(std::uint64_t size) {
  return std::min(formula::kUsualError, 0.1 / std::sqrt(static_cast<double>(size)));
}

bool RealInputs::are_normal(const InputLaw& law) {
  return law.fresh().components().kind == Kind::normal && law.activity() == 1;
}

bool RealInputs::follow_from_overlaps(const InputLaw& law) {
  return law.fresh().components().kind == Kind::normal || law.fresh().reducible();
}

RealInputs::RealInputs(const InputLaw& law, const StreamKey& key, Matrix loadings)
    : law_(&law.fresh()),
      components_(law_->components()),
      key_(key),
      loadings_(std::move(loadings)) {}

RealInputs::RealInputs(const InputLaw& law, const World& world, std::span<const Vector> weights,
                       Interruption interruption)
    : RealInputs(law, world.key,
                 Matrix::scaled_identity(world.teachers.size() + weights.size(), 1)) {
  world_ = &world;
  interruption_ = std::move(interruption);
  directions_ = world.teachers;
  for (Vector rest : weights) {
    const std::size_t row = directions_.size();
    const double whole = std::sqrt(world.overlap(rest, rest));
    // The second pass removes what rounding left of the first.
    for (std::size_t n = 0; n < 2 * row; ++n) {
      const double along = world.overlap(rest, directions_[n % row]);
      loadings_(row, n % row) += along;
      scale_and_add(1, rest, -along, directions_[n % row]);
    }
    const double length = std::sqrt(world.overlap(rest, rest));
    const bool is_new = length > 1e-15 * whole;
    loadings_(row, row) = is_new ? length : 0;
    scale(rest, is_new ? 1 / length : 0);
    directions_.push_back(std::move(rest));
  }
}

RealInputs::RealInputs(const InputLaw& law, const StreamKey& key, Matrix loadings, Method method,
                       Interruption interruption)
    : RealInputs(law, key, std::move(loadings)) {
  method_ = std::move(method);
  interruption_ = std::move(interruption);
}

RealInputs RealInputs::limit(const InputLaw& law, std::uint64_t size, Matrix loadings) {
  RealInputs inputs(law, {.size = size}, std::move(loadings));
  inputs.components_.kind = Kind::normal;
  return inputs;
}

double RealInputs::atom_value(const FieldFunction& function) const {
  Evaluator evaluator(function, loadings_.rows(), key_);
  evaluator.coordinates()[0][0] = components_.atom / static_cast<double>(key_.size);
  if (!function.noise_mean) return evaluator.values(loadings_)[0];
  evaluator.find_fields(loadings_);
  std::vector<double> fields;
  for (const Lanes& field : evaluator.fields()) fields.push_back(field[0]);
  return function.noise_mean(fields);
}

Average RealInputs::mean(const FieldFunction& function, double normal_mean) const {
  if (method_) return method_(*this, function, normal_mean);
  if (components_.kind == Kind::normal)
    return {std::lerp(atom_value(function), normal_mean, law_->activity())};
  if (covariance_decides(components_, function)) return {normal_mean};
  const Averaging averaging(*this, function, normal_mean);
  if (components_.kind == Kind::sphere) {
    if (const std::optional<Average> fitted = by_radius(averaging)) return *fitted;
  }
  // Only the fields of features can outnumber the dimensions, and those come with their vectors.
  if (follow_from_overlaps(*law_) && averaging.fields() <= key_.size)
    return over_reshaped_fields(averaging);
  if (components_.kind == Kind::student_t) return over_scales(averaging);
  const bool has_signs = components_.kind == Kind::signs;
  const auto [cheaply, at_need] = enumerable(function);
  if (has_signs && key_.size <= cheaply) return over_all_signs(averaging);
  if (has_signs || components_.kind == Kind::independent) {
    if (const std::optional<Average> expanded = by_kurtosis(averaging)) return *expanded;
  }
  return has_signs && key_.size <= at_need ? over_all_signs(averaging)
                                           : over_drawn_inputs(averaging);
}

double RealInputs::seconds(const InputLaw& law, std::uint64_t size, std::size_t fields,
                           const FieldFunction& function) {
  const Components components = law.fresh().components();
  if (components.kind == Kind::normal || covariance_decides(components, function)) return 1e-6;
  const auto n = static_cast<double>(size);
  const auto d = static_cast<double>(fields);
  const double value = function.nanoseconds + 0.2 * d * d;
  const double normal = function.is_cheap ? 150 * d : 256 * (value + d);
  double nanoseconds = 1e6 * (60 + value + n * (2 * law.nanoseconds_per_component() + 0.2 * d));
  if (components.kind == Kind::sphere && function.closed_form) {
    nanoseconds = 8 * d * (function.is_cheap ? 150 : 1e4);
  } else if (follow_from_overlaps(law)) {
    nanoseconds = (2e3 + (function.jumps ? 4e6 / std::sqrt(n) : 1.5e6 / n)) * (2 * value + 3 * d);
  } else if (components.kind == Kind::student_t) {
    const double draws = 32 + 4e4 / std::pow(n, std::min(components.dof / 2 - 1, 1.0));
    nanoseconds = draws * (4 * normal + n * (2 + 0.1 * d * d));
  } else if (components.kind == Kind::signs && size <= enumerable(function).cheaply) {
    nanoseconds = function.compares_signs ? 150 * std::exp2(n / 2) : std::exp2(n) * value;
  } else if (components.kind != Kind::unknown) {
    nanoseconds = (32 + 1e6 / (n * n)) * (n < 70 ? 10 : 3) * normal + n * d * (d + 2);
  }
  return 2e-6 + 1e-9 * nanoseconds;
}

}  // namespace learnsweep
