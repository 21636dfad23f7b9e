#include "models/core/start.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include "learnsweep/models/errors.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/catalog/matrices.hpp"
#include "models/core/features.hpp"

namespace learnsweep {
namespace {

constexpr double kInputRounding = 1e-12;

Matrix shaped(std::string_view text, std::string_view name, std::size_t height, std::size_t width) {
  const auto refuse = [&](const std::string& problem) {
    throw Refusal("start", problem,
                  "Q must be K by K and R must be K by M: change the matrices, or set K and M.");
  };
  const Rows rows = matrix_named(name, text).value_or(Rows());
  if (rows.empty()) refuse("this is not a pair of matrices of finite numbers");
  if (rows.size() != height) {
    refuse(fmt::format("K is {}, but the number of rows in {} is {}", height, name, rows.size()));
  }
  Matrix matrix(height, width);
  for (std::size_t k = 0; k < height; ++k) {
    if (rows[k].size() != width) {
      refuse(fmt::format("{} is {}, but row {} of {} has length {}", name == "Q" ? "K" : "M", width,
                         k + 1, name, rows[k].size()));
    }
    for (std::size_t j = 0; j < width; ++j) matrix(k, j) = rows[k][j];
  }
  return matrix;
}

void check_lengths(const OrderParameters& order) {
  const Matrix& q = order.q;
  for (std::size_t k = 0; k < q.rows(); ++k) {
    if (order.r.gram(k, k) > q(k, k) * (1 + kInputRounding)) {
      throw Refusal("start",
                    fmt::format("the squares of row {} of R add up to {}, more than that unit's "
                                "squared length {} in Q",
                                k + 1, order.r.gram(k, k), q(k, k)),
                    "Lower that row of R, or raise the diagonal of Q.");
    }
  }
}

void check_symmetry(const Matrix& q) {
  for (std::size_t k = 0; k < q.rows(); ++k) {
    for (std::size_t l = 0; l < k; ++l) {
      if (std::abs(q(k, l) - q(l, k)) > kInputRounding * std::sqrt(q(k, k) * q(l, l))) {
        throw Refusal("start",
                      fmt::format("Q is not symmetric: row {0} has {2} in column {1}, and row {1} "
                                  "has {3} in column {0}",
                                  l + 1, k + 1, q(l, k), q(k, l)),
                      "Make the two equal.");
      }
    }
  }
}

/// From overlaps with the teachers of `basis` to those with orthonormal ones.
Matrix in_orthonormal_basis(Matrix r, const std::optional<Matrix>& basis) {
  for (std::size_t m = 0; basis && m < r.columns(); ++m) {
    for (std::size_t n = 0; n < m; ++n) scale_and_add(1, r.column(m), -(*basis)(m, n), r.column(n));
    scale(r.column(m), 1 / (*basis)(m, m));
  }
  return r;
}

Overlaps from_matrices(std::string_view text, std::size_t students, std::size_t teachers,
                       const std::optional<Matrix>& basis) {
  const OrderParameters order{shaped(text, "Q", students, students),
                              in_orthonormal_basis(shaped(text, "R", students, teachers), basis)};
  if (!basis) check_lengths(order);
  check_symmetry(order.q);
  // The list holds one triangle of Q, so this makes it exactly symmetric.
  auto overlaps = Overlaps::with(OrderParameters::from_list(order.list(), students, teachers));
  if (!overlaps) {
    throw Refusal(
        "start",
        fmt::format("no vectors have these overlaps: Q - R {}R^T is not positive semidefinite",
                    basis ? "T^-1 " : ""),
        "Raise the diagonal of Q, or give a singular start to 13 digits.");
  }
  return std::move(*overlaps);
}

Overlaps diagonal(double q0, double r0, std::size_t students, std::size_t teachers) {
  if (r0 * r0 > q0 * (1 + kInputRounding)) {
    throw Refusal("r0",
                  fmt::format("no vector has overlap r0 = {} and squared length q0 = {}", r0, q0),
                  "Keep the square of r0 at or below q0.");
  }
  Overlaps overlaps = Overlaps::zero(students, teachers);
  for (std::size_t k = 0; k < students; ++k) {
    if (k < teachers) overlaps.along(k, k) = r0;
    // What rounding leaves of a start on the teacher's line counts as 0.
    const double rest = q0 - overlaps.along.gram(k, k);
    overlaps.across(k, k) =
        rest > 4 * std::numeric_limits<double>::epsilon() * q0 ? std::sqrt(rest) : 0;
  }
  return overlaps;
}

Overlaps diagonal_in(const Matrix& basis, double q0, double r0, std::size_t students) {
  OrderParameters order{Matrix::scaled_identity(students, q0), Matrix(students, basis.rows())};
  for (std::size_t k = 0; k < std::min(students, basis.rows()); ++k) order.r(k, k) = r0;
  order.r = in_orthonormal_basis(order.r, basis);
  if (auto overlaps = Overlaps::with(order)) return std::move(*overlaps);
  throw Refusal(
      "r0",
      fmt::format("no vectors of squared length q0 = {} have overlaps r0 = {} with these teachers",
                  q0, r0),
      "Lower r0, or raise q0.");
}

}  // namespace

Start Start::at_random(double q0, std::size_t students, std::size_t teachers, bool is_wide) {
  return {true,
          is_wide ? Overlaps{Matrix(students, 0), Matrix(students, 0)}
                  : diagonal(q0, 0, students, teachers),
          std::sqrt(q0)};
}

Start Start::read(Keys& keys, std::size_t students, std::size_t teachers, double default_q0,
                  const std::optional<Matrix>& basis) {
  const std::string kind = keys.choice("start");
  if (kind != "exact") return {false, from_matrices(kind, students, teachers, basis)};
  const double q0 = keys.number("q0", default_q0);
  const double r0 = keys.number("r0");
  return {false,
          basis ? diagonal_in(*basis, q0, r0, students) : diagonal(q0, r0, students, teachers)};
}

std::vector<Vector> Start::weights(const World& world) const {
  if (world.features) return start_on_features(*this, world);
  if (!random) return limit.weights(world);
  std::vector<Vector> weights;
  for (std::size_t k = 0; k < limit.students(); ++k) {
    weights.push_back(world.random_direction(Purpose::start, k));
    scale(weights[k], random_length);
  }
  return weights;
}

Overlaps Start::overlaps(const StreamKey& key) const {
  Overlaps overlaps = limit;
  if (!random) return overlaps;
  // A normal vector, in the basis of the teachers and the earlier students, and then scaled.
  for (std::size_t k = 0; k < limit.students(); ++k) {
    ScalarStream stream(key, Purpose::start, k);
    for (std::size_t m = 0; m < limit.teachers(); ++m) overlaps.along(k, m) = stream.normal();
    for (std::size_t j = 0; j < k; ++j) overlaps.across(k, j) = stream.normal();
    const auto other_directions = static_cast<double>(key.size - limit.teachers() - k);
    overlaps.across(k, k) = std::sqrt(stream.chi_squared(other_directions));
    const double factor =
        random_length / std::sqrt(overlaps.along.gram(k, k) + overlaps.across.gram(k, k));
    for (std::size_t m = 0; m < limit.teachers(); ++m) overlaps.along(k, m) *= factor;
    for (std::size_t j = 0; j <= k; ++j) overlaps.across(k, j) *= factor;
  }
  return overlaps;
}

}  // namespace learnsweep
