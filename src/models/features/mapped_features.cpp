#include "models/features/mapped_features.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "learnsweep/numerics/vector_stream.hpp"
#include "models/core/overlaps.hpp"
#include "models/features/map_moments.hpp"
#include "models/features/missed_parts.hpp"
#include "models/features/test_features.hpp"

namespace learnsweep {
namespace {

/// A polynomial's terms of the first degree, at the fields' means. The normal mean lacks them.
double odd_part(const FieldFunction& function, std::vector<double> means) {
  const auto value = [&] {
    if (function.noise_mean) return function.noise_mean(means);
    std::vector<Lanes> fields(means.size());
    for (std::size_t n = 0; n < means.size(); ++n) fields[n][0] = means[n];
    Lanes values;
    function.values({.lanes = kMaxLanes, .along = fields}, values);
    return values[0];
  };
  const double ahead = value();
  scale(means, -1);
  return (ahead - value()) / 2;
}

}  // namespace

MappedFeatures::MappedFeatures(const StreamKey& key, World latent_world, const InputLaw& law,
                               const UnitFunction& map, bool teachers_drift)
    : Features(key, std::move(latent_world)),
      law_(law),
      map_(map),
      teachers_drift_(teachers_drift),
      projection_(size(), latent().size()) {
  const double factor = 1 / std::sqrt(static_cast<double>(latent().size()));
  for (std::size_t first = 0; first < latent().size(); first += kColumnsInPart) {
    const Matrix part = columns_from(first);
    for (std::size_t j = 0; j < part.columns(); ++j)
      scale_and_add(0, projection_.column(first + j), factor, part.column(j));
  }
}

void MappedFeatures::draw(VectorStream& stream, Matrix& inputs, Matrix& fields) const {
  std::array<double, kPadding> seed{};
  stream.uniforms(seed);
  const auto word = [&](std::size_t n) { return static_cast<std::uint64_t>(0x1p31 * seed.at(n)); };
  ScalarStream shape(latent().key, Purpose::input_shape, word(0) << 31U | word(1));
  Matrix latents(latent().size(), inputs.columns());
  for (std::size_t n = 0; n < latents.columns(); ++n) {
    law_.draw(latent(), stream, shape, latents.column(n));
    project(latent().teachers, latents.column(n), fields.column(n).data());
  }
  const Matrix projections = matrix_product(projection_, latents.view());
  for (std::size_t n = 0; n < inputs.columns(); ++n) {
    map_.apply(size(), projections.column(n).data(), inputs.column(n).data());
    std::ranges::fill(inputs.column(n).subspan(size()), 0.0);
  }
}

Vector MappedFeatures::projected_teacher(std::size_t m) const {
  const World& own = latent();
  Vector sum(padded(size()));
  for (std::size_t j = 0; j < own.size(); ++j) {
    const double variance = own.variances.empty() ? 1 : own.variances[j];
    scale_and_add(1, sum, variance * own.teachers[m][j], projection_.column(j));
  }
  return sum;
}

Matrix MappedFeatures::covariance_of_projections() const {
  const World& own = latent();
  const std::vector ones(kColumnsInPart, 1.0);
  Matrix sum(size(), size());
  for (std::size_t first = 0; first < own.size(); first += kColumnsInPart) {
    add_outer_products(
        sum, projection_.view(first, std::min(kColumnsInPart, own.size() - first)),
        own.variances.empty() ? std::span(ones) : std::span(own.variances).subspan(first));
  }
  return sum;
}

Matrix MappedFeatures::second_moments() const {
  return MapMoments(map_, covariance_of_projections()).second;
}

// Features may depend on each other. The least ridge that lets them be factorised is added.
const MappedFeatures::Moments& MappedFeatures::moments() const {
  return moments_.get([&] {
    MapMoments found(map_, covariance_of_projections());
    const double typical = found.second.trace() / static_cast<double>(size());
    for (int digits = 14; digits > 2; --digits) {
      const double ridge = std::pow(10.0, -digits);
      Matrix lifted = found.second;
      lifted.add_to_diagonal(ridge * typical);
      if (Cholesky factor(std::move(lifted)); factor.positive()) {
        return Moments{std::move(found.means), std::move(found.slopes), std::move(factor),
                       (ridge + found.error) * typical};
      }
    }
    throw Refusal("feature_map", "its features have no covariance",
                  "Use a function that is not 0 for most u between -2 and 2.");
  });
}

std::vector<Vector> MappedFeatures::correlations() const {
  std::vector<Vector> vectors;
  for (std::size_t m = 0; m < latent().teachers.size(); ++m) {
    Vector& own = vectors.emplace_back(projected_teacher(m));
    if (!is_linear()) std::ranges::transform(own, moments().slopes, own.begin(), std::multiplies());
  }
  return vectors;
}

std::vector<Vector> MappedFeatures::predictors() const {
  std::vector<Vector> vectors = correlations();
  for (Vector& own : vectors) moments().second.solve(own);
  return vectors;
}

std::vector<Vector> MappedFeatures::on_latent(std::span<const Vector> weights) const {
  std::vector vectors(weights.size(), Vector(padded(latent().size())));
  std::vector<double> components(weights.size());
  for (std::size_t j = 0; j < latent().size(); ++j) {
    project(weights, projection_.column(j), components.data());
    for (std::size_t k = 0; k < weights.size(); ++k) vectors[k][j] = components[k];
  }
  return vectors;
}

Vector MappedFeatures::whitened(const Vector& weights) const {
  const Matrix& factor = moments().second.factor();
  Vector white(padded(size() + latent().teachers.size()));
  for (std::size_t j = 0; j < size(); ++j) {
    const std::size_t from = j / kPadding * kPadding;
    white[j] = dot(factor.column(j).subspan(from), std::span(weights).subspan(from));
  }
  return white;
}

World MappedFeatures::white_world() const {
  std::vector<Vector> seen = predictors();
  for (Vector& teacher : seen) teacher = whitened(teacher);
  return world_with_missed_parts(size(), std::move(seen), false);
}

Overlaps MappedFeatures::overlaps(std::span<const Vector> weights) const {
  if (is_linear()) return Overlaps::of(on_latent(weights), latent());
  std::vector<Vector> white;
  for (const Vector& student : weights) {
    const Vector& own = white.emplace_back(whitened(student));
    if (moments().blur * dot(student, student) > 5e-3 * dot(own, own))
      throw Breakdown("the weights are so long that their field is lost in rounding");
  }
  if (teachers_drift_) return Overlaps::of(white, white_world());
  return Overlaps::of(white, white_.get([&] { return white_world(); }));
}

std::shared_ptr<const RealInputs> MappedFeatures::real_inputs(
    std::span<const Vector> weights, const Matrix& loadings,
    const Interruption& interruption) const {
  if (is_linear())
    return std::make_shared<RealInputs>(law_, latent(), on_latent(weights), interruption);
  const auto average = [this, students = std::vector(weights.begin(), weights.end())](
                           const RealInputs& inputs, const FieldFunction& function,
                           double normal_mean) -> Average {
    if (function.is_low_polynomial && law_.family() == InputLaw::Family::normal) {
      std::vector<double> means(latent().teachers.size());
      double blur = 0;
      for (const Vector& student : students) {
        means.push_back(dot(student, moments().means));
        blur += moments().blur * dot(student, student);
      }
      const double exact = normal_mean + odd_part(function, std::move(means));
      if (function.may_be_negative || blur <= 1e-3 * exact) return {exact};
    }
    return over_test_features(*this, students, Averaging(inputs, function, normal_mean));
  };
  return std::make_shared<RealInputs>(law_, key(), loadings, average, interruption);
}

}  // namespace learnsweep
