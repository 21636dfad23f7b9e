#pragma once

#include <algorithm>
#include <cstddef>

#include "numerics/matrix.hpp"

namespace learnsweep {

/// The variances of a flow with more coordinates would take too long.
inline constexpr std::size_t kMostFluctuating = 64;

/// The coordinates of a theory that follows several sets of K vectors, its *rows*. They are S and ρ
/// for each shell in turn, listed as OrderParameters, and then an output weight for each row, if
/// those learn.
struct RowLayout {
  RowLayout(std::size_t student_count, std::size_t teacher_count, std::size_t sets,
            std::size_t shell_count, bool learns_outputs)
      : students(student_count),
        teachers(teacher_count),
        rows(students * sets),
        shells(shell_count),
        triangle(rows * (rows + 1) / 2),
        block(triangle + rows * teachers),
        size(shells * block + (learns_outputs ? rows : 0)),
        has_outputs(learns_outputs) {}

  [[nodiscard]] std::size_t across(std::size_t shell, std::size_t i, std::size_t j) const {
    return shell * block + std::max(i, j) * (std::max(i, j) + 1) / 2 + std::min(i, j);
  }
  [[nodiscard]] std::size_t along(std::size_t shell, std::size_t i, std::size_t m) const {
    return shell * block + triangle + i * teachers + m;
  }
  [[nodiscard]] std::size_t output(std::size_t i) const { return shells * block + i; }

  /// Calls `body(i, m)` for the `count` first rows and each teacher.
  template <class Body>
  void for_each_overlap(std::size_t count, const Body& body) const {
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t m = 0; m < teachers; ++m) body(i, m);
    }
  }

  std::size_t students;
  std::size_t teachers;
  std::size_t rows;
  std::size_t shells;
  std::size_t triangle;
  std::size_t block;  ///< the coordinates of one shell
  std::size_t size;
  bool has_outputs;
};

}  // namespace learnsweep
