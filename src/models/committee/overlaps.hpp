#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "learnsweep/models/examples.hpp"
#include "models/committee/matrix.hpp"

namespace learnsweep::committee {

/// The matrices Q and R. As one list they are Q's lower triangle and then R, both by rows.
struct OrderParameters {
  Matrix q;  ///< K × K
  Matrix r;  ///< K × M

  static OrderParameters from_list(std::span<const double> list, std::size_t students,
                                   std::size_t teachers);
  [[nodiscard]] std::vector<double> list() const;
  static std::vector<std::string> names(std::size_t students, std::size_t teachers);

  /// Whether the two students have the same overlaps with everything, and so are one vector.
  [[nodiscard]] bool twins(std::size_t k, std::size_t l) const;
};

/// The students' place relative to the teachers: w_k = Σ R_km B_m + Σ L_kj e_j, with orthonormal
/// e_j across the teachers. Unlike Q = R Rᵀ + L Lᵀ, this keeps its digits near the teachers.
struct Overlaps {
  Matrix along;   ///< R
  Matrix across;  ///< L, lower triangular

  /// Empty unless Q − R Rᵀ is positive semidefinite, to rounding.
  static std::optional<Overlaps> with(const OrderParameters& order);
  static Overlaps of(std::span<const Vector> weights, const World& world);

  [[nodiscard]] std::size_t students() const { return along.rows(); }
  [[nodiscard]] std::size_t teachers() const { return along.columns(); }
  [[nodiscard]] OrderParameters order_parameters() const;
  /// Vectors with these overlaps, in directions that the world's key decides.
  [[nodiscard]] std::vector<Vector> weights(const World& world) const;
};

}  // namespace learnsweep::committee
