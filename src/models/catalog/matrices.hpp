#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// The value of a key that is a mapping from names to matrices: {"Q":[[1,0],[0,1]],"R":[[0],[0]]}.
// One matrix on its own is only its rows, and has an empty name.

namespace learnsweep {

using Rows = std::vector<std::vector<double>>;
using Matrices = std::vector<std::pair<std::string, Rows>>;

/// The one spelling that results files hold.
std::string text_of_matrix(const Rows& rows);
std::string text_of_matrices(const Matrices& matrices);
/// In the order of their names. None, unless `value` is such a mapping or one matrix.
Matrices matrices_in(std::string_view value);

/// Empty unless `value` is such a mapping, with rows of numbers under `name`.
std::optional<Rows> matrix_named(std::string_view name, std::string_view value);

/// The number that a square matrix has everywhere off its diagonal, if there is one.
std::optional<double> common_off_diagonal(const Rows& rows);

}  // namespace learnsweep
