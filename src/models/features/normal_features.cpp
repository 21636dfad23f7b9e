#include "models/features/normal_features.hpp"

#include <algorithm>
#include <cmath>

#include "learnsweep/numerics/simd.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "learnsweep/numerics/vector_stream.hpp"
#include "models/core/overlaps.hpp"
#include "models/features/missed_parts.hpp"

namespace learnsweep {
namespace {

/// A variance this far below the largest is rounding.
constexpr double kRoundedVariance = 3e-14;

}  // namespace

NormalFeatures::NormalFeatures(const StreamKey& key, World latent_world, bool is_diagonal)
    : Features(key, std::move(latent_world)), is_diagonal_(is_diagonal) {
  Matrix with_teachers(latent().teachers.size(), size());
  variances_ = diagonalise(covariance(with_teachers), with_teachers);
  const double least = kRoundedVariance * std::ranges::max(variances_);
  for (double& variance : variances_) {
    if (variance <= least) variance = 0;
    spreads_.push_back(std::sqrt(variance));
  }
  place_teachers(with_teachers);
}

// F is drawn part by part, so that the memory does not grow with N·D.
Matrix NormalFeatures::covariance(Matrix& with_teachers) const {
  const World& own = latent();
  const auto length = static_cast<double>(own.size());
  const auto variance = [&](std::size_t j) { return own.variances.empty() ? 1 : own.variances[j]; };
  Matrix sum(size(), size());
  std::vector cross(with_teachers.rows(), Vector(padded(size())));
  for (std::size_t first = 0; first < own.size(); first += kColumnsInPart) {
    const Matrix part = columns_from(first);
    std::vector<double> shares;
    for (std::size_t j = first; j < first + part.columns(); ++j) {
      shares.push_back(variance(j) / length);
      for (std::size_t m = 0; m < cross.size(); ++m)
        scale_and_add(1, cross[m], variance(j) * own.teachers[m][j], part.column(j - first));
    }
    add_outer_products(sum, part.view(), shares);
  }
  for (std::size_t m = 0; m < cross.size(); ++m) {
    for (std::size_t i = 0; i < size(); ++i) with_teachers(m, i) += cross[m][i] / std::sqrt(length);
  }
  return sum;
}

void NormalFeatures::place_teachers(const Matrix& with_teachers) {
  const std::size_t count = with_teachers.rows();
  std::vector teachers(count, Vector(padded(size())));
  std::size_t rank = 0;
  for (std::size_t i = 0; i < size(); ++i) {
    if (spreads_[i] == 0) continue;
    ++rank;
    for (std::size_t m = 0; m < count; ++m) teachers[m][i] = with_teachers(m, i) / spreads_[i];
  }
  // Features that span the latent space miss nothing, which a difference would show only roughly.
  white_ = world_with_missed_parts(size(), std::move(teachers), rank >= latent().size());
}

const PrincipalAxes& NormalFeatures::axes() const {
  return axes_.get([&] {
    Matrix none(0, size());
    return PrincipalAxes(covariance(none));
  });
}

void NormalFeatures::draw(VectorStream& stream, Matrix& inputs, Matrix& fields) const {
  Vector normals(padded(white_.size()));
  for (std::size_t n = 0; n < inputs.columns(); ++n) {
    stream.normals(normals);
    project(white_.teachers, normals, fields.column(n).data());
    const std::span x = inputs.column(n);
    for (std::size_t i = 0; i < x.size(); i += kPackSize)
      store(&x[i], load(&spreads_[i]) * load(&normals[i]));
  }
  if (!is_diagonal_) inputs = matrix_product(axes().directions(), inputs.view());
}

Overlaps NormalFeatures::overlaps(std::span<const Vector> weights) const {
  std::vector<Vector> white;
  for (const Vector& student : weights) {
    Vector& own = white.emplace_back(is_diagonal_ ? student : axes().components_of(student));
    for (std::size_t i = 0; i < own.size(); ++i) own[i] *= spreads_[i];
    own.resize(padded(white_.size()));
  }
  return Overlaps::of(white, white_);
}

Matrix NormalFeatures::second_moments() const {
  Matrix none(0, size());
  if (!is_diagonal_) return covariance(none);
  Matrix moments(size(), size());
  for (std::size_t i = 0; i < size(); ++i) moments(i, i) = variances_[i];
  return moments;
}

std::vector<Vector> NormalFeatures::scaled_teachers(int power) const {
  std::vector<Vector> vectors;
  for (const Vector& teacher : white_.teachers) {
    Vector own(padded(size()));
    for (std::size_t i = 0; i < size(); ++i)
      own[i] = spreads_[i] > 0 ? teacher[i] * std::pow(spreads_[i], power) : 0;
    vectors.push_back(is_diagonal_ ? own : axes().vector_with(own));
  }
  return vectors;
}

// The same vector in either basis, so that all learners of a replica have the same start.
Vector NormalFeatures::normal_weights(Purpose purpose, std::uint64_t index) const {
  const Vector components = Features::normal_weights(purpose, index);
  return is_diagonal_ ? components : axes().vector_with(components);
}

void NormalFeatures::restore(double* vector, std::size_t stride) const {
  if (!is_diagonal_) return;
  Vector own(size());
  for (std::size_t i = 0; i < size(); ++i) own[i] = vector[i * stride];
  own = axes().vector_with(own);
  for (std::size_t i = 0; i < size(); ++i) vector[i * stride] = own[i];
}

}  // namespace learnsweep
