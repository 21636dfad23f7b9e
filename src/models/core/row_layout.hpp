#pragma once

#include <algorithm>
#include <cstddef>

#include "numerics/matrix.hpp"

namespace learnsweep {

/// The variances of a flow with more coordinates would take too long.
inline constexpr std::size_t kMostFluctuating = 64;

/// The coordinates of a theory that follows several sets of K vectors, its *rows*. They are S and ρ
/// for each shell in turn, listed as OrderParameters, and then the scalars that learn, for each
/// set in turn.
struct RowLayout {
  RowLayout(std::size_t student_count, std::size_t teacher_count, std::size_t set_count,
            std::size_t shell_count, std::size_t scalar_count)
      : students(student_count),
        teachers(teacher_count),
        sets(set_count),
        rows(students * sets),
        shells(shell_count),
        triangle(rows * (rows + 1) / 2),
        block(triangle + rows * teachers),
        scalars(scalar_count),
        size(shells * block + sets * scalars) {}

  [[nodiscard]] std::size_t across(std::size_t shell, std::size_t i, std::size_t j) const {
    return shell * block + std::max(i, j) * (std::max(i, j) + 1) / 2 + std::min(i, j);
  }
  [[nodiscard]] std::size_t along(std::size_t shell, std::size_t i, std::size_t m) const {
    return shell * block + triangle + i * teachers + m;
  }
  [[nodiscard]] std::size_t scalar(std::size_t set, std::size_t n) const {
    return shells * block + set * scalars + n;
  }

  /// Calls `body(set, n)` for each scalar.
  template <class Body>
  void for_each_scalar(const Body& body) const {
    for (std::size_t n = 0; n < sets * scalars; ++n) body(n / scalars, n % scalars);
  }

  /// Calls `body(i, m)` for the `count` first rows and each teacher.
  template <class Body>
  void for_each_overlap(std::size_t count, const Body& body) const {
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t m = 0; m < teachers; ++m) body(i, m);
    }
  }

  std::size_t students;
  std::size_t teachers;
  std::size_t sets;
  std::size_t rows;
  std::size_t shells;
  std::size_t triangle;
  std::size_t block;    ///< the coordinates of one shell
  std::size_t scalars;  ///< those of one set
  std::size_t size;
};

}  // namespace learnsweep
