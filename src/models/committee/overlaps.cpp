#include "models/committee/overlaps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "learnsweep/numerics/vector_algebra.hpp"

namespace learnsweep::committee {
namespace {

// Both are relative to the units' lengths.
constexpr double kSmallestPivot = 2e-15;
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

/// The unit that has the largest share of its squared length left in `rest`, if any has one.
std::optional<std::size_t> best_pivot(const Matrix& rest, const Matrix& q) {
  std::optional<std::size_t> pivot;
  double largest = kSmallestPivot;
  for (std::size_t k = 0; k < q.rows(); ++k) {
    if (q(k, k) > 0 && rest(k, k) > largest * q(k, k)) {
      largest = rest(k, k) / q(k, k);
      pivot = k;
    }
  }
  return pivot;
}

/// Vectors whose Gram matrix is Q − R Rᵀ, by Cholesky's method. Pivoting makes it stable where
/// that matrix is singular.
std::optional<std::vector<Vector>> vectors_across(const OrderParameters& order) {
  const std::size_t students = order.q.rows();
  Matrix rest = order.q;
  for (std::size_t k = 0; k < students; ++k) {
    for (std::size_t l = 0; l < students; ++l) rest(k, l) -= order.r.gram(k, l);
  }
  std::vector<Vector> vectors(students, Vector(padded(students)));
  for (std::size_t j = 0; j < students; ++j) {
    const auto pivot = best_pivot(rest, order.q);
    if (!pivot) break;
    const double length = std::sqrt(rest(*pivot, *pivot));
    for (std::size_t k = 0; k < students; ++k) vectors[k][j] = rest(k, *pivot) / length;
    for (std::size_t k = 0; k < students; ++k) {
      for (std::size_t l = 0; l < students; ++l) rest(k, l) -= vectors[k][j] * vectors[l][j];
    }
  }
  for (std::size_t k = 0; k < students; ++k) {
    for (std::size_t l = 0; l <= k; ++l) {
      const double allowed =
          kRoundingAllowance * std::sqrt(order.q(k, k)) * std::sqrt(order.q(l, l));
      const bool explained = std::isfinite(allowed) && std::abs(rest(k, l)) <= allowed;
      if (!explained) return std::nullopt;
    }
  }
  return vectors;
}

}  // namespace

OrderParameters OrderParameters::from_list(std::span<const double> list, std::size_t students,
                                           std::size_t teachers) {
  OrderParameters order{Matrix(students, students), Matrix(students, teachers)};
  std::size_t next = 0;
  for (std::size_t k = 0; k < students; ++k) {
    for (std::size_t l = 0; l <= k; ++l) order.q(k, l) = order.q(l, k) = list[next++];
  }
  for (double& entry : order.r.values()) entry = list[next++];
  return order;
}

std::vector<double> OrderParameters::list() const {
  std::vector<double> list;
  for (std::size_t k = 0; k < q.rows(); ++k) {
    for (std::size_t l = 0; l <= k; ++l) list.push_back(q(k, l));
  }
  list.insert(list.end(), r.values().begin(), r.values().end());
  return list;
}

std::vector<std::string> OrderParameters::names(std::size_t students, std::size_t teachers) {
  std::vector<std::string> names;
  for (std::size_t k = 0; k < students; ++k) {
    for (std::size_t l = 0; l <= k; ++l) names.push_back(fmt::format("Q[{},{}]", k, l));
  }
  for (std::size_t k = 0; k < students; ++k) {
    for (std::size_t m = 0; m < teachers; ++m) names.push_back(fmt::format("R[{},{}]", k, m));
  }
  return names;
}

bool OrderParameters::twins(std::size_t k, std::size_t l) const {
  return std::ranges::equal(q.row(k), q.row(l)) && std::ranges::equal(r.row(k), r.row(l));
}

std::optional<Overlaps> Overlaps::with(const OrderParameters& order) {
  auto vectors = vectors_across(order);
  if (!vectors) return std::nullopt;
  Overlaps overlaps{order.r, triangular_factor(std::move(*vectors), {})};
  // Twins stay together for ever, but learning would amplify any rounding error between them.
  for (std::size_t k = 0; k < overlaps.students(); ++k) {
    for (std::size_t l = 0; l < k; ++l) {
      if (order.twins(k, l))
        std::ranges::copy(overlaps.across.row(l), overlaps.across.row(k).begin());
    }
  }
  return overlaps;
}

Overlaps Overlaps::of(std::span<const Vector> weights, const World& world) {
  Matrix along(weights.size(), world.teachers.size());
  std::vector<Vector> rest(weights.begin(), weights.end());
  for (std::size_t k = 0; k < along.rows(); ++k) {
    for (std::size_t m = 0; m < along.columns(); ++m) {
      along(k, m) = world.overlap(weights[k], world.teachers[m]);
      scale_and_add(1, rest[k], -along(k, m), world.teachers[m]);
    }
  }
  return {std::move(along), triangular_factor(std::move(rest), world.variances)};
}

OrderParameters Overlaps::order_parameters() const {
  OrderParameters order{Matrix(students(), students()), along};
  for (std::size_t k = 0; k < students(); ++k) {
    for (std::size_t l = 0; l <= k; ++l) {
      order.q(k, l) = order.q(l, k) = along.gram(k, l) + across.gram(k, l);
    }
  }
  return order;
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

}  // namespace learnsweep::committee
