#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "learnsweep/models/examples.hpp"
#include "numerics/matrix.hpp"

namespace learnsweep {

/// The most students or teachers that the reduced engine and the flows follow.
inline constexpr std::size_t kMaxUnits = 32;

/// Calls `body(k, l)` for each entry of a lower triangle, by rows.
template <class Body>
void for_each_pair(std::size_t size, const Body& body) {
  for (std::size_t k = 0; k < size; ++k) {
    for (std::size_t l = 0; l <= k; ++l) body(k, l);
  }
}

/// The matrices Q and R. As one list they are Q's lower triangle and then R, both by rows.
struct OrderParameters {
  Matrix q;  ///< K × K
  Matrix r;  ///< K × M

  static OrderParameters from_list(std::span<const double> list, std::size_t students,
                                   std::size_t teachers);
  [[nodiscard]] std::vector<double> list() const;
  /// With `sign`·R Rᵀ added to Q.
  [[nodiscard]] OrderParameters shifted(double sign) const;

  /// Whether the two students have the same overlaps with everything, and so are one vector.
  [[nodiscard]] bool twins(std::size_t k, std::size_t l) const;
};

/// The students' place relative to the teachers: w_k = Σ R_km B_m + Σ L_kj e_j, with orthonormal
/// e_j across the teachers. Unlike Q = R Rᵀ + L Lᵀ, this keeps its digits near the teachers.
struct Overlaps {
  Matrix along;   ///< R
  Matrix across;  ///< L, lower triangular unless it comes from `in_components`

  static Overlaps zero(std::size_t students, std::size_t teachers) {
    return {Matrix(students, teachers), Matrix(students, students)};
  }
  /// Empty unless Q − R Rᵀ is positive semidefinite, to rounding.
  static std::optional<Overlaps> with(const OrderParameters& order);
  /// The nearest to those whose L Lᵀ is `gram`.
  static Overlaps nearest(const Matrix& along, const Matrix& gram);
  /// For students whose parts across the teachers are the rows of any matrix.
  static Overlaps from_rows(const Matrix& along, const Matrix& rows);
  /// With a triangle, if `has_triangle`.
  static Overlaps of(std::span<const Vector> weights, const World& world);
  /// L has a column for each component of the inputs, which keeps the work linear in K.
  static Overlaps in_components(std::span<const Vector> weights, const World& world);
  /// Whether a triangle is worth its work, for so many students.
  static bool has_triangle(std::size_t students, std::size_t size) {
    return students <= kMaxUnits || 2 * students <= size;
  }

  [[nodiscard]] std::size_t students() const { return along.rows(); }
  [[nodiscard]] std::size_t teachers() const { return along.columns(); }
  /// The trace of Q.
  [[nodiscard]] double squared_length() const;
  /// Q_kk
  [[nodiscard]] double squared_length(std::size_t k) const {
    return along.gram(k, k) + across.gram(k, k);
  }
  void scale_student(std::size_t k, double factor);
  /// The lower triangle that makes the teachers' and the students' fields from independent ones.
  [[nodiscard]] Matrix loadings() const;
  /// R, with L Lᵀ in the place of Q.
  [[nodiscard]] OrderParameters split() const;
  [[nodiscard]] OrderParameters order_parameters() const { return split().shifted(1); }
  /// Vectors with these overlaps, in directions that the world's key decides.
  [[nodiscard]] std::vector<Vector> weights(const World& world) const;
};

}  // namespace learnsweep
