#include "models/core/overlaps.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/core/features.hpp"

namespace learnsweep {
namespace {

// Both are relative to the units' lengths.
constexpr double kSmallestEigenvalue = 1e-15;
constexpr double kRoundingAllowance = 1e-12;

/// The triangular L for which L Lᵀ is the Gram matrix of `vectors` under the diagonal `metric`.
/// Modified Gram–Schmidt gets L right to rounding even if the vectors are dependent.
Matrix triangular_factor(std::vector<Vector> vectors, std::span<const double> metric) {
  Matrix factor(vectors.size(), vectors.size());
  for (std::size_t j = 0; j < vectors.size(); ++j) {
    const double length = std::sqrt(dot(vectors[j], vectors[j], metric));
    factor(j, j) = length;
    if (length < 1e-150) continue;
    scale(vectors[j], 1 / length);
    for (std::size_t k = j + 1; k < vectors.size(); ++k) {
      factor(k, j) = dot(vectors[k], vectors[j], metric);
      scale_and_add(1, vectors[k], -factor(k, j), vectors[j]);
    }
  }
  return factor;
}

/// The triangular L with L Lᵀ = X Xᵀ.
Matrix triangular_factor(const Matrix& x) {
  std::vector<Vector> rows(x.rows(), Vector(padded(x.columns())));
  for (std::size_t k = 0; k < x.rows(); ++k) {
    for (std::size_t j = 0; j < x.columns(); ++j) rows[k][j] = x(k, j);
  }
  return triangular_factor(std::move(rows), {});
}

/// Leaves the parts across the teachers, and returns R.
Matrix take_teachers_from(std::vector<Vector>& weights, const World& world) {
  Matrix along(weights.size(), world.teachers.size());
  for (std::size_t k = 0; k < along.rows(); ++k) {
    for (std::size_t m = 0; m < along.columns(); ++m)
      along(k, m) = world.overlap(weights[k], world.teachers[m]);
    for (std::size_t m = 0; m < along.columns(); ++m)
      scale_and_add(1, weights[k], -along(k, m), world.teachers[m]);
  }
  return along;
}

}  // namespace

OrderParameters OrderParameters::from_list(std::span<const double> list, std::size_t students,
                                           std::size_t teachers) {
  OrderParameters order{Matrix(students, students), Matrix(students, teachers)};
  auto next = list.begin();
  for_each_pair(students, [&](auto k, auto l) { order.q(k, l) = order.q(l, k) = *next++; });
  for (std::size_t n = 0; n < students * teachers; ++n)
    order.r(n / teachers, n % teachers) = *next++;
  return order;
}

std::vector<double> OrderParameters::list() const {
  std::vector<double> list;
  for_each_pair(q.rows(), [&](auto k, auto l) { list.push_back(q(k, l)); });
  for (const double entry : r.by_rows()) list.push_back(entry);
  return list;
}

OrderParameters OrderParameters::shifted(double sign) const {
  OrderParameters result = *this;
  for_each_pair(q.rows(), [&](auto k, auto l) {
    result.q(k, l) = result.q(l, k) = q(k, l) + sign * r.gram(k, l);
  });
  return result;
}

bool OrderParameters::twins(std::size_t k, std::size_t l) const {
  for (std::size_t m = 0; m < r.columns(); ++m) {
    if (r(k, m) != r(l, m)) return false;
  }
  return std::ranges::equal(q.column(k), q.column(l));
}

std::optional<Overlaps> Overlaps::with(const OrderParameters& order) {
  const std::size_t students = order.q.rows();
  const auto length = [&](std::size_t k) { return std::sqrt(order.q(k, k)); };
  const Matrix rest = order.shifted(-1).q;
  // For vectors of length 1, so that a short one keeps its digits beside a long one.
  Matrix scaled(students, students);
  for_each_pair(students, [&](auto k, auto l) {
    if (length(k) > 0 && length(l) > 0) scaled(k, l) = rest(k, l) / length(k) / length(l);
  });
  Overlaps overlaps{order.r, triangular_factor(semidefinite_root(scaled, kSmallestEigenvalue))};
  for_each_pair(students, [&](auto k, auto j) { overlaps.across(k, j) *= length(k); });

  bool explained = true;
  for_each_pair(students, [&](auto k, auto l) {
    const double allowed = kRoundingAllowance * length(k) * length(l);
    explained &=
        std::isfinite(allowed) && std::abs(rest(k, l) - overlaps.across.gram(k, l)) <= allowed;
  });
  if (!explained) return std::nullopt;
  // Twins stay together for ever, but learning would amplify any rounding error between them.
  for_each_pair(students, [&](auto k, auto l) {
    if (!order.twins(k, l)) return;
    for (std::size_t j = 0; j < students; ++j) overlaps.across(k, j) = overlaps.across(l, j);
  });
  return overlaps;
}

Overlaps Overlaps::nearest(const Matrix& along, const Matrix& gram) {
  // The flows ask at every step, and one student needs no factorisation.
  if (gram.rows() == 1)
    return {along, Matrix::scaled_identity(1, std::sqrt(std::max(gram(0, 0), 0.0)))};
  return {along, triangular_factor(semidefinite_root(gram, 0))};
}

Overlaps Overlaps::from_rows(const Matrix& along, const Matrix& rows) {
  return {along, triangular_factor(rows)};
}

void Overlaps::scale_student(std::size_t k, double factor) {
  for (Matrix* matrix : {&along, &across}) {
    for (std::size_t j = 0; j < matrix->columns(); ++j) (*matrix)(k, j) *= factor;
  }
}

Overlaps Overlaps::of(std::span<const Vector> weights, const World& world) {
  if (world.features) return world.features->overlaps(weights);
  if (!has_triangle(weights.size(), world.size())) return in_components(weights, world);
  std::vector<Vector> rest(weights.begin(), weights.end());
  Matrix along = take_teachers_from(rest, world);
  return {std::move(along), triangular_factor(std::move(rest), world.variances)};
}

Overlaps Overlaps::in_components(std::span<const Vector> weights, const World& world) {
  std::vector<Vector> rest(weights.begin(), weights.end());
  Overlaps overlaps{take_teachers_from(rest, world), Matrix(rest.size(), world.size())};
  for (std::size_t k = 0; k < rest.size(); ++k) {
    world.spread(rest[k]);
    for (std::size_t j = 0; j < world.size(); ++j) overlaps.across(k, j) = rest[k][j];
  }
  return overlaps;
}

double Overlaps::squared_length() const {
  double sum = 0;
  for (std::size_t k = 0; k < students(); ++k) sum += along.gram(k, k) + across.gram(k, k);
  return sum;
}

Matrix Overlaps::loadings() const {
  Matrix rows = Matrix::scaled_identity(teachers() + students(), 1);
  for (std::size_t k = 0; k < students(); ++k) {
    for (std::size_t m = 0; m < teachers(); ++m) rows(teachers() + k, m) = along(k, m);
    for (std::size_t j = 0; j <= k; ++j) rows(teachers() + k, teachers() + j) = across(k, j);
  }
  return rows;
}

OrderParameters Overlaps::split() const {
  OrderParameters parts{Matrix(students(), students()), along};
  for_each_pair(students(),
                [&](auto k, auto l) { parts.q(k, l) = parts.q(l, k) = across.gram(k, l); });
  return parts;
}

std::vector<Vector> Overlaps::weights(const World& world) const {
  std::vector<Vector> directions;
  std::vector<Vector> weights(students(), Vector(padded(world.size())));
  for (std::size_t k = 0; k < students(); ++k) {
    directions.push_back(world.orthogonal_direction(Purpose::start, k, directions));
    for (std::size_t m = 0; m < teachers(); ++m) {
      scale_and_add(1, weights[k], along(k, m), world.teachers[m]);
    }
    for (std::size_t j = 0; j <= k; ++j) scale_and_add(1, weights[k], across(k, j), directions[j]);
  }
  return weights;
}

}  // namespace learnsweep
